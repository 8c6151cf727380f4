//! Recordings of all that a scene was told, which play back to the same bytes. `recording.proto` has the format.

mod archive;
mod digest;
mod file;
mod inputs;
mod replay;
mod start;
mod taped;

pub(crate) use archive::{Archive, Ending};
pub use file::RecordingError;
pub use replay::{Replay, Tick};
pub use taped::LiveScene;
