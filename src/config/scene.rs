//! The `[[scene]]` tables.

use std::path::Path;
use std::sync::Arc;

use glam::{DVec2, DVec3};
use serde::Deserialize;

use super::error::{Mistake, WINDOWS_PATHS};
use super::values::{self, Number, Numbers, Place, Span, millis, number, whole};
use crate::grid::Grid;
use crate::map::{self, Map, MapError, Marks};
use crate::motion::Rules;
use crate::scene::{Npcs, Scene, SceneError, Settings, Validation};
use crate::terrain::{Terrain, lift};

const MAX_NAME_BYTES: usize = 64;

/// Loads a map by the path that the config gives.
pub(super) type LoadMap<'a> = &'a dyn Fn(&Path, &map::Options) -> Result<Map, MapError>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    pub name: String,
    size: Option<Numbers<2>>,
    map: Option<String>,
    cell_size: Option<Number>,
    blocked: Option<MarksTable>,
    water: Option<MarksTable>,
    shallows: Option<MarksTable>,
    no_sprint: Option<MarksTable>,
    spawn: Option<Place>,
    view_range: Option<Number>,
    tick_rate: Option<Number>,
    #[serde(default, deserialize_with = "values::validation")]
    validation: Validation,
    grace: Option<Span>,
    max_players: Option<Number>,
    seed: Option<Number>,
    #[serde(default, deserialize_with = "values::tables")]
    npcs: Vec<NpcsTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { layer = \"Walls\" }")]
struct MarksTable {
    layer: Option<String>,
    #[serde(default)]
    except_tiles: Vec<Number>,
    property: Option<String>,
    class: Option<String>,
    #[serde(default)]
    tile_shapes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct NpcsTable {
    kind: String,
    count: Option<Number>,
    area: Option<Numbers<4>>,
    speed: Option<Number>,
    roam: Option<Number>,
    rest: Option<Span>,
}

pub(super) fn build_all(
    tables: Vec<Table>,
    rules: &Rules,
    load_map: LoadMap,
    warnings: &mut Vec<String>,
) -> Result<Vec<Scene>, Mistake> {
    if tables.is_empty() {
        return Err(Mistake::new(
            "scene",
            "there is none; add a [[scene]] with a `name`, and a `size` or a `map`",
        ));
    }
    let mut scenes: Vec<Scene> = Vec::new();
    for (index, table) in tables.into_iter().enumerate() {
        let scene = match scenes.iter().position(|scene| scene.settings().name == table.name) {
            Some(twin) => Err(Mistake::new(
                "name",
                format!("{:?} is also the name of scene[{twin}]; rename one", table.name),
            )),
            None => table.build(rules, load_map, warnings),
        };
        scenes.push(scene.map_err(|mistake| mistake.within(&format!("scene[{index}]")))?);
    }
    Ok(scenes)
}

fn name(key: &str, text: &str) -> Result<String, Mistake> {
    if text.is_empty() || text.len() > MAX_NAME_BYTES || text.contains(char::is_control) {
        return Err(Mistake::new(
            key,
            format!("must be 1 to {MAX_NAME_BYTES} bytes of text with no control characters"),
        ));
    }
    Ok(text.into())
}

impl Table {
    fn build(
        self,
        rules: &Rules,
        load_map: LoadMap,
        warnings: &mut Vec<String>,
    ) -> Result<Scene, Mistake> {
        let usual = Settings::new("");
        let (terrain, spawn) = self.ground(load_map, warnings)?;
        let npcs = self.npcs.iter().enumerate().map(|(index, npcs)| {
            npcs.check().map_err(|mistake| mistake.within(&format!("npcs[{index}]")))
        });
        let settings = Settings {
            name: name("name", &self.name)?,
            tick_rate: whole("tick_rate", self.tick_rate, 1..=200, usual.tick_rate)?,
            view_range: number("view_range", self.view_range, 1.0..=1e6, usual.view_range)?,
            spawn,
            rules: rules.clone(),
            validation: self.validation,
            grace_ms: millis("grace", self.grace, 0..=3_600_000, usual.grace_ms)?,
            max_players: whole(
                "max_players",
                self.max_players,
                1..=10_000_000,
                usual.max_players as u32,
            )? as usize,
            npcs: npcs.collect::<Result<_, _>>()?,
            seed: whole("seed", self.seed, 0..=u32::MAX, 0)?.into(),
        };
        Scene::new(settings, Arc::new(terrain)).map_err(|error| match error {
            SceneError::Towers(_) => Mistake::new("view_range", error.to_string()),
            SceneError::Spawn => Mistake::new(
                "spawn",
                format!("{error}; move it, or leave it out to start near the middle"),
            ),
            SceneError::NoGround => Mistake::new(
                "blocked",
                format!("{error}; name another layer, or list its floor in except_tiles"),
            ),
            SceneError::Npcs(index) => {
                Mistake::new(format!("npcs[{index}].area"), format!("{error}; move or widen it"))
            }
        })
    }

    /// The terrain, and the spawn point if the table or the map has one.
    fn ground(
        &self,
        load_map: LoadMap,
        warnings: &mut Vec<String>,
    ) -> Result<(Terrain, Option<DVec3>), Mistake> {
        let map = self.map.is_some().then(|| self.load_map(load_map)).transpose()?;
        let spawn = match &self.spawn {
            None => map.as_ref().and_then(Map::spawn),
            Some(Place::At(point)) => Some(lift(*point, 0.0)),
            Some(Place::Named(name)) => Some(map.as_ref().and_then(|map| map.place(name)).ok_or_else(|| {
                Mistake::new("spawn", format!("the scene's map has no object called {name:?}; `waystride map info` lists them"))
            })?),
        };
        warnings.extend(
            map.iter()
                .flat_map(Map::warnings)
                .map(|warning| format!("in scene {:?}, {warning}", self.name)),
        );
        Ok((map.map_or_else(|| self.open_ground(), |map| Ok(map.terrain))?, spawn))
    }

    fn marks(&self) -> [(&'static str, &Option<MarksTable>); 4] {
        [
            ("blocked", &self.blocked),
            ("water", &self.water),
            ("shallows", &self.shallows),
            ("no_sprint", &self.no_sprint),
        ]
    }

    fn cell_size(&self) -> Result<f64, Mistake> {
        number("cell_size", self.cell_size, 0.05..=10_000.0, 1.0)
    }

    fn open_ground(&self) -> Result<Terrain, Mistake> {
        let Some(Numbers(size)) = self.size else {
            return Err(Mistake::new(
                "size",
                "the scene has no ground; add `size = [1000, 1000]` or `map = \"file.tmx\"`",
            ));
        };
        if let Some((key, _)) = self.marks().iter().find(|(_, marks)| marks.is_some()) {
            return Err(Mistake::new(
                *key,
                "needs a `map`, and the scene has none; add one or remove this",
            ));
        }
        for side in size {
            number("size", Some(Number(side)), 0.05..=1e6, 0.0)?;
        }
        // 21 / 0.7 is a little over 30.
        let cells = (DVec2::from(size) / self.cell_size()? - 1e-9).ceil().as_uvec2();
        let grid = Grid::new(cells.x, cells.y, self.cell_size()?)
            .map_err(|error| Mistake::new("size", error.to_string()))?;
        Ok(Terrain::open(grid))
    }

    pub fn load_map(&self, load_map: LoadMap) -> Result<Map, Mistake> {
        let file = self
            .map
            .as_ref()
            .ok_or_else(|| Mistake::new("map", "this scene has no map; choose one that has"))?;
        if self.size.is_some() {
            return Err(Mistake::new("size", "a scene has a `size` or a `map`; remove one"));
        }
        if file.contains(char::is_control) {
            return Err(Mistake::new(
                "map",
                format!("{file:?} has a control character in it; {WINDOWS_PATHS}"),
            ));
        }
        let [blocked, water, shallows, no_sprint] = self
            .marks()
            .map(|(key, marks)| marks.as_ref().map(|marks| marks.check(key)).transpose());
        let options = map::Options {
            cell_size: self.cell_size()?,
            blocked: blocked?,
            water: water?,
            shallows: shallows?,
            no_sprint: no_sprint?,
        };
        load_map(Path::new(&file.replace('\\', "/")), &options)
            .map_err(|error| Mistake::new("map", error.to_string()))
    }
}

impl MarksTable {
    fn check(&self, key: &str) -> Result<Marks, Mistake> {
        if self.layer.is_none() && !self.except_tiles.is_empty() {
            return Err(Mistake::new("except_tiles", "applies to a `layer`; add one").within(key));
        }
        let except_tiles =
            self.except_tiles.iter().map(|&id| whole("except_tiles", Some(id), 0..=u32::MAX, 0));
        Ok(Marks {
            layer: self.layer.clone(),
            except_tiles: except_tiles
                .collect::<Result<_, _>>()
                .map_err(|mistake| mistake.within(key))?,
            property: self.property.clone(),
            class: self.class.clone(),
            tile_shapes: self.tile_shapes,
        })
    }
}

impl NpcsTable {
    fn check(&self) -> Result<Npcs, Mistake> {
        let usual = Npcs::new("", 1);
        Ok(Npcs {
            kind: name("kind", &self.kind)?,
            count: whole("count", self.count, 0..=10_000_000, usual.count)?,
            area: self
                .area
                .map(|Numbers([x1, z1, x2, z2])| (DVec2::new(x1, z1), DVec2::new(x2, z2))),
            speed: number("speed", self.speed, 0.1..=1000.0, usual.speed)?,
            roam: number("roam", self.roam, 0.0..=10_000.0, usual.roam)?,
            rest_ms: millis("rest", self.rest, 0..=3_600_000, usual.rest_ms)?,
        })
    }
}
