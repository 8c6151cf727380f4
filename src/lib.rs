//! The movement layer of an MMO: where every unit is, whether a client may be where it says, and
//! who needs to be told.
//!
//! | To | Start at |
//! |---|---|
//! | Write a client | [`client`], which builds with `default-features = false` |
//! | Run the server inside your own program | `config::Config` and `server::Server` |
//! | Command it, or hear its events | `server::Control` and `server::Hook`, with `proto::control` |
//! | Drive a scene yourself, on any clock | `scene::Scene` |
//! | Play a recording back | `record::Replay` |
//!
//! Lengths are metres here and centimetres in [`proto`]. The ground is the x-z plane, with y up.
//!
//! # What stays
//!
//! A program that uses only what these pages show keeps building with every later release. Hidden items serve
//! this project's own tools and tests, and may change. Messages gain fields, so end a literal of one with
//! `..Default::default()`, and a pattern with `..`. The types of `glam`, `prost` and `tonic` are part of the API.

// The client's share of the rules leaves some of their methods to the server.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

#[cfg(feature = "server")]
pub use tonic;
pub use {glam, prost};

#[doc(hidden)]
pub mod bots;
pub mod client;
pub mod grid;
pub mod motion;
pub mod proto;
mod serial;
mod sharded_map;
pub mod terrain;
#[cfg(test)]
mod testing;
#[doc(hidden)]
pub mod work;

#[cfg(feature = "server")]
#[doc(hidden)]
pub mod aoi;
#[cfg(feature = "server")]
pub mod auth;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "server")]
mod cluster;
#[cfg(feature = "server")]
pub mod config;
#[cfg(feature = "server")]
mod copy_on_write;
#[cfg(feature = "server")]
pub mod map;
#[cfg(feature = "server")]
mod net;
#[cfg(feature = "server")]
mod parallel;
#[cfg(feature = "server")]
mod physics;
#[cfg(feature = "server")]
mod prefetch;
#[cfg(feature = "server")]
pub mod record;
#[cfg(feature = "server")]
mod referee;
#[cfg(feature = "server")]
pub mod scene;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
#[doc(hidden)]
pub mod sim;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod sync;
#[cfg(feature = "server")]
mod table;
#[cfg(feature = "server")]
mod text;

/// Nothing that these locks guard is left half changed by a panic, so one that is poisoned will do.
#[cfg(feature = "server")]
fn lock<T: ?Sized>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// The time of day, in milliseconds since 1970.
#[cfg(feature = "server")]
fn unix_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// Options for a new file that only its owner may read, because it holds the players' resume tokens.
#[cfg(feature = "server")]
fn private_file() -> std::fs::OpenOptions {
    #[allow(unused_mut)]
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// How many cores this process may use.
#[cfg(feature = "server")]
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
