//! What a scene's state depends on, of its settings and its map.

use glam::DVec3;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh64::Xxh64;

use crate::motion::{CharacterBody, Rules};
use crate::scene::{Npcs, Settings};
use crate::terrain::mesh::Mesh;
use crate::terrain::{Terrain, Zone};

/// If any of this changes, a snapshot has to be fitted. All other settings can change under a scene that goes on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Basis {
    name: String,
    terrain_hash: String,
    /// Of the level's triangles, and of the decks' models.
    triangle_hash: u64,
    tick_rate: u32,
    view_range: f64,
    max_visible: Option<usize>,
    byte_budget: Option<u32>,
    far_delay_ms: u64,
    /// Without the referee's settings.
    rules: Rules,
    body: Option<CharacterBody>,
    /// Without their properties.
    zones: Vec<Zone>,
    npcs: Vec<Npcs>,
    spawn: Option<DVec3>,
}

impl Basis {
    pub fn of(settings: &Settings, map: &Terrain) -> Self {
        let (mut rules, mut hasher) = (settings.rules.clone(), Xxh64::new(0));
        rules.retune(&Rules::default());
        let decks = settings.decks.values().filter_map(|shape| shape.mesh());
        for corners in map.mesh().into_iter().chain(decks).flat_map(Mesh::triangles) {
            let numbers = corners.map(|corner| corner.to_array().map(f32::to_le_bytes));
            hasher.update(numbers.as_flattened().as_flattened());
        }
        let bare = |zone: &Zone| Zone { properties: Default::default(), ..zone.clone() };
        Self {
            name: settings.name.clone(),
            terrain_hash: map.hash().into(),
            triangle_hash: hasher.digest(),
            tick_rate: settings.tick_rate,
            view_range: settings.view_range,
            max_visible: settings.max_visible,
            byte_budget: settings.byte_budget,
            far_delay_ms: settings.far_delay_ms,
            rules,
            body: settings.body,
            zones: settings.zones.iter().map(bare).collect(),
            npcs: settings.npcs.clone(),
            spawn: settings.spawn,
        }
    }

    /// As much of the old settings as it takes to describe the old units.
    pub fn settings(&self) -> Settings {
        let Self { name, rules, body, zones, npcs, spawn, .. } = self.clone();
        Settings { rules, body, zones, npcs, spawn, ..Settings::new(name) }
    }
}
