//! What a scene is made from, apart from its terrain.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use crate::motion::{CharacterBody, Rules};
use crate::physics::DeckShape;
use crate::proto::control::MapObject;
use crate::referee::Validation;
use crate::terrain::Zone;

/// A scene's settings. Lengths are metres.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// What clients call the scene.
    pub name: String,
    /// Ticks a second.
    pub tick_rate: u32,
    /// Every unit this close to a hero is in its view.
    pub view_range: f64,
    /// The most units that a client knows, besides buildings and those that it sees from anywhere.
    pub max_visible: Option<usize>,
    /// The bytes of news a second that a client may be sent.
    pub byte_budget: Option<u32>,
    /// The longest that news from afar waits on a server under load.
    pub far_delay_ms: u64,
    /// Where players start. By default, the open cell nearest the middle.
    pub spawn: Option<DVec3>,
    /// Speeds, and the referee's limits.
    pub rules: Rules,
    /// What becomes of a claim that breaks the rules.
    pub validation: Validation,
    /// How long the units of a broken connection stay.
    pub grace_ms: u64,
    /// The most players, counting those in their grace period.
    pub max_players: usize,
    /// The most units, apart from heroes.
    pub max_units: usize,
    /// The NPCs that the scene starts with.
    pub npcs: Vec<Npcs>,
    /// Decides where NPCs start and wander.
    pub seed: u64,
    /// Named areas. The doors among them start shut unless they say otherwise.
    pub zones: Vec<Zone>,
    /// Places that portals and transfers can name, in any letter case.
    pub places: Vec<(String, DVec3)>,
    /// The most work that a tick gives to finding paths. A step is one span looked at.
    pub path_steps: u32,
    /// The most threads that a tick uses for building frames, sending them and searching for paths. It changes no result.
    pub threads: usize,
    /// With a body, trails are judged on the level's triangles, and not on its grid. A 3D level must have
    /// been loaded with [`keep_triangles`](crate::map::Options::keep_triangles).
    pub body: Option<CharacterBody>,
    /// Whether the backs of those triangles stop a body too.
    pub two_sided: bool,
    /// Whether route requests are refused, so that a cheat cannot use them to get round the rules for trails.
    pub trails_only: bool,
    /// The furthest back that a client's message may say that it saw things.
    pub max_rewind_ms: u64,
    /// An instance of this scene ends when it has had no player for this long.
    pub instance_timeout_ms: Option<u64>,
    /// The map's objects, for `DescribeScene`. The scene itself does not use them.
    pub objects: Arc<[MapObject]>,
    /// The models that a deck can be spawned with, by their names.
    pub decks: BTreeMap<String, DeckShape>,
}

impl Settings {
    /// The defaults, under a name.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            tick_rate: 20,
            view_range: 50.0,
            max_visible: None,
            byte_budget: None,
            far_delay_ms: 250,
            spawn: None,
            rules: Rules::default(),
            validation: Validation::default(),
            grace_ms: 10_000,
            max_players: 50_000,
            max_units: 2_000_000,
            npcs: Vec::new(),
            seed: 0,
            zones: Vec::new(),
            places: Vec::new(),
            path_steps: 10_000,
            threads: 1,
            body: None,
            two_sided: false,
            trails_only: false,
            max_rewind_ms: 1000,
            instance_timeout_ms: None,
            objects: Arc::default(),
            decks: BTreeMap::new(),
        }
    }

    /// The first place with a name, in any letter case.
    pub fn place(&self, name: &str) -> Option<DVec3> {
        let name = name.trim().to_lowercase();
        self.places
            .iter()
            .find(|(its, _)| its.to_lowercase() == name)
            .map(|&(_, position)| position)
    }
}

/// A group of NPCs that wander.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Npcs {
    /// What clients are told that they are.
    pub kind: String,
    /// How many there are.
    pub count: u32,
    /// The low and high corners of the ground on which they start. By default, all of it.
    pub area: Option<(DVec2, DVec2)>,
    /// Metres a second on land.
    pub speed: f64,
    /// How far each strays from where it started. At 0 it stands.
    pub roam: f64,
    /// The longest rest between two walks.
    pub rest_ms: u64,
}

impl Npcs {
    /// A group with the default habits, spread over the whole scene.
    pub fn new(kind: impl Into<String>, count: u32) -> Self {
        Self { kind: kind.into(), count, area: None, speed: 2.0, roam: 15.0, rest_ms: 4000 }
    }
}
