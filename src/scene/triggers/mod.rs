//! What causes events as units move: zones of the map, and ranges around units.

pub(super) mod ranges;
pub(super) mod zones;
