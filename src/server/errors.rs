//! The `Status` errors that several parts of the server return.

use tonic::Status;

pub(super) fn stopping() -> Status {
    Status::unavailable(
        "the scene has ended or moved, or cannot run, or the server is stopping; its log says which",
    )
}

pub(super) fn name_is_taken(name: &str) -> Status {
    Status::already_exists(format!("there is a scene {name:?} already"))
}
