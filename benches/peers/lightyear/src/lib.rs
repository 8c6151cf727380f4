//! What the lightyear server and its swarm share.

pub mod flags;
pub mod load;
pub mod protocol;
