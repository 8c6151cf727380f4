//! A `[[scene]]` table as it is written. `scene.rs` and `ground.rs` check it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::error::InvalidValue;
use super::values::{self, Number, Numbers, Place, Span};
use crate::scene::Validation;

const MAX_NAME_BYTES: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    pub name: String,
    pub size: Option<Numbers<2>>,
    pub map: Option<String>,
    pub cell_size: Option<Number>,
    pub blocked: Option<MarksTable>,
    pub water: Option<MarksTable>,
    pub shallows: Option<MarksTable>,
    pub no_sprint: Option<MarksTable>,
    pub elevation: Option<String>,
    pub heightmap: Option<String>,
    pub height_range: Option<Numbers<2>>,
    pub max_step: Option<Number>,
    pub unit_height: Option<Number>,
    pub large: Option<bool>,
    pub navmesh: Option<bool>,
    pub wall_margin: Option<Number>,
    #[serde(default, deserialize_with = "values::tables")]
    pub zones: Vec<ZoneTable>,
    #[serde(default, deserialize_with = "values::tables")]
    pub links: Vec<LinkTable>,
    pub body: Option<super::body::BodyTable>,
    pub path_steps: Option<Number>,
    pub threads: Option<Number>,
    pub spawn: Option<Place>,
    pub spawn_objects: Option<bool>,
    pub portals: Option<PortalsTable>,
    pub max_rewind: Option<Span>,
    pub instance_timeout: Option<Span>,
    pub view_range: Option<Number>,
    pub max_visible: Option<Number>,
    pub byte_budget: Option<Number>,
    pub far_delay: Option<Span>,
    pub tick_rate: Option<Number>,
    #[serde(default, deserialize_with = "values::validation")]
    pub validation: Validation,
    pub grace: Option<Span>,
    pub max_players: Option<Number>,
    pub max_units: Option<Number>,
    pub seed: Option<Number>,
    #[serde(default, deserialize_with = "values::tables")]
    pub npcs: Vec<NpcsTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct NpcsTable {
    pub kind: String,
    pub count: Option<Number>,
    pub area: Option<Numbers<4>>,
    pub speed: Option<Number>,
    pub roam: Option<Number>,
    pub rest: Option<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { layer = \"Walls\" }")]
pub(super) struct MarksTable {
    pub layer: Option<String>,
    #[serde(default)]
    pub except_tiles: Vec<Number>,
    pub property: Option<String>,
    pub class: Option<String>,
    #[serde(default)]
    pub tile_shapes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct ZoneTable {
    pub name: String,
    pub class: String,
    pub area: Numbers<4>,
    #[serde(default)]
    pub properties: BTreeMap<String, toml::Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct LinkTable {
    pub kind: String,
    pub from: Place,
    pub to: Place,
    pub two_way: Option<bool>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { class = \"warp\", scene = \"dest_map\" }"
)]
pub(super) struct PortalsTable {
    pub class: Option<String>,
    pub scene: Option<String>,
    pub place: Option<String>,
    pub x: Option<String>,
    pub y: Option<String>,
    #[serde(default)]
    pub pixels: bool,
}

pub(super) fn name(key: &str, text: &str) -> Result<String, InvalidValue> {
    if text.is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(InvalidValue::new(
            key,
            format!("must be 1 to {MAX_NAME_BYTES} bytes of text with no control characters"),
        ));
    }
    Ok(text.into())
}
