//! A copy of a whole scene, from which the scene can go on.

mod basis;
mod fitting;
mod format;
pub(super) mod players;
mod reader;
mod stored;

use std::sync::Arc;

use super::{Scene, SceneError, Settings};
use crate::physics::Level;
use crate::terrain::Terrain;
use basis::Basis;
pub use format::SnapshotError;

/// All of a scene at the end of one tick, apart from its settings and its map.
///
/// ```
/// # use std::sync::Arc;
/// # use waystride::{grid::Grid, scene::*, terrain::Terrain};
/// # let (settings, map) = (Settings::new("field"), Arc::new(Terrain::open(Grid::new(9, 9, 1.0)?)));
/// # let scene = Scene::new(settings.clone(), map.clone())?;
/// let bytes = scene.snapshot().encode();
/// let again = Snapshot::decode(&bytes)?.restore(settings, map)?;
/// assert_eq!(again.now_ms(), scene.now_ms());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Snapshot {
    scene: Box<Scene>,
    /// Set if it has been decoded. The scene then has only the settings that are in this, and no map.
    basis: Option<Basis>,
}

impl Scene {
    /// Copies the scene. Call it between two ticks. Encoding takes much longer, and can be left to another thread.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { scene: Box::new(self.clone()), basis: None }
    }
}

impl Snapshot {
    /// The time on the scene's clock at which it was taken.
    pub fn time_ms(&self) -> u64 {
        self.scene.now_ms()
    }

    /// Its bytes, which later releases can read too. They have the players' resume tokens, so keep them private.
    pub fn encode(&self) -> Vec<u8> {
        format::write(&self.basis(), &self.scene)
    }

    /// Reads what [`encode`](Self::encode) has made.
    pub fn decode(bytes: &[u8]) -> Result<Self, SnapshotError> {
        let (basis, mut scene) = format::read(bytes)?;
        scene.context.attach(basis.settings(), None);
        Ok(Self { scene, basis: Some(basis) })
    }

    /// Leaves out the notes by which walking units avoid each other. They can be most of a snapshot, and each unit writes its
    /// own again within a second.
    pub(crate) fn without_traffic(mut self) -> Self {
        self.scene.orders.forget_traffic();
        self
    }

    /// Makes sure that no new unit gets an id up to `last_id`.
    pub(crate) fn skip_ids(&mut self, last_id: u32) {
        self.scene.units.set_last_id(last_id.max(self.scene.last_id()));
    }

    fn basis(&self) -> Basis {
        let of_scene = || Basis::of(self.scene.settings(), self.scene.terrain());
        self.basis.clone().unwrap_or_else(of_scene)
    }

    /// Whether a scene with these settings and this map would go on exactly where the snapshot was taken.
    pub fn matches(&self, settings: &Settings, map: &Terrain) -> bool {
        self.basis() == Basis::of(settings, map)
    }

    /// Makes the scene again. If it [`matches`](Self::matches), the same calls then give the same bytes as in the original.
    ///
    /// If not, it is fitted to the new map and settings. Units keep their ids and all that commands have set on them, and
    /// start from the nearest open ground. Each client is sent a new Welcome. Projectiles end.
    pub fn restore(self, settings: Settings, map: Arc<Terrain>) -> Result<Scene, SceneError> {
        self.restore_or_fit(settings, map).map(|(scene, _)| scene)
    }

    /// As [`restore`](Self::restore). Also returns whether it had to be fitted.
    pub(crate) fn restore_or_fit(
        self,
        settings: Settings,
        map: Arc<Terrain>,
    ) -> Result<(Scene, bool), SceneError> {
        if self.matches(&settings, &map) {
            Ok((self.restore_exactly(settings, &map)?, false))
        } else {
            Ok((fitting::fit(*self.scene, settings, map)?, true))
        }
    }

    /// For the settings and the map of a recording, whose numbers are rounded. `None` if they are those of another scene.
    pub(crate) fn restore_recorded(self, mut settings: Settings, map: &Terrain) -> Option<Scene> {
        let mut exact = self.basis().settings();
        exact.rules.retune(&settings.rules);
        (settings.rules, settings.body, settings.spawn) = (exact.rules, exact.body, exact.spawn);
        self.matches(&settings, map).then(|| self.restore_exactly(settings, map).ok())?
    }

    fn restore_exactly(self, settings: Settings, map: &Terrain) -> Result<Scene, SceneError> {
        if settings.body.is_some() {
            Level::prepare(map).map_err(SceneError::Body)?;
        }
        map.prepare();
        let mut scene = *self.scene;
        scene.context.attach(settings, Some(map));
        scene.orders.attach(&scene.context);
        Ok(scene)
    }
}
