//! Lets a program that embeds the server run its own code in each tick.

use crate::proto::control::Event;
use crate::record::LiveScene;

/// Game logic for one scene, from a program that embeds the server. It runs inside each tick, after
/// the clients' requests and before their frames are built, so it must not block. If it panics, its
/// scene restarts with a new hook.
pub trait Hook: Send {
    /// Runs once in each tick. `events` are the events since the last call. Use
    /// [`LiveScene::execute`] to run commands.
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]);
}

impl<F: FnMut(&mut LiveScene, &[Event]) + Send> Hook for F {
    fn tick(&mut self, scene: &mut LiveScene, events: &[Event]) {
        self(scene, events);
    }
}

/// Makes the hook, if any, for the scene with the given name.
pub(super) type Hooks = dyn Fn(&str) -> Option<Box<dyn Hook>> + Send + Sync;
