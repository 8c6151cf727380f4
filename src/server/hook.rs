//! Lets a program that embeds the server run its own code in each tick.

use crate::proto::control::Event;
use crate::record::LiveScene;

/// An embedding program's logic for one scene. It runs inside each tick, after the clients' requests
/// and before their frames are built, so it must not block. If it panics, its scene restarts with a new hook.
pub trait Hook: Send {
    /// `events` are those since the last call. Commands go to [`LiveScene::execute`].
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]);
}

impl<F: FnMut(&mut LiveScene, &[Event]) + Send> Hook for F {
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]) {
        self(scene, events);
    }
}

/// Makes the hook, if any, for the scene with the given name.
pub(super) type Hooks = dyn Fn(&str) -> Option<Box<dyn Hook>> + Send + Sync;
