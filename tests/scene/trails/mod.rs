//! Characters that an engine moves.

mod abilities;
mod cheats;
mod features;
mod honest;
mod requests;
mod rig;
mod simulated;
