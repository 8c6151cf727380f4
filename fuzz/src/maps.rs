//! A map either fails with a message, or can be sent to clients and played on.

use std::path::Path;
use std::sync::Arc;

use waystride::map::{Map, Options};
use waystride::scene::{Scene, Settings};
use waystride::terrain::{Passage, PathOptions, Terrain, lift};

/// Larger maps are only loaded, which keeps a run quick.
const MAX_PLAYED_CELLS: u64 = 1 << 14;

pub fn load(bytes: &[u8], extension: &str) {
    let file = Path::new("no such folder/map").with_extension(extension);
    let map = match Map::decode(bytes.into(), &file, &Options::default()) {
        Ok(map) => map,
        Err(error) => return assert!(error.to_string().starts_with("no such folder")),
    };
    let grid = *map.terrain.grid();
    if u64::from(grid.width()) * u64::from(grid.height()) > MAX_PLAYED_CELLS {
        return;
    }
    drop(map.warnings());
    assert_eq!(Terrain::import(map.terrain.export()).unwrap().hash(), map.terrain.hash());

    let mut settings = Settings::new("fuzz");
    (settings.spawn, settings.places, settings.zones) = (map.spawn(), map.places(), map.zones);
    settings.view_range = grid.size().max_element().max(1.0);
    let Ok(scene) = Scene::new(settings, Arc::new(map.terrain)) else { return };
    let (terrain, start) = (scene.terrain(), scene.terrain().default_spawn());
    for (from, cell) in start.into_iter().cycle().zip([grid.first(), grid.last()]) {
        let goal = terrain.on_ground(lift(grid.centre(cell), from.y));
        assert!(terrain.reach(from, goal, Passage::Walk).is_finite());
        if let Ok(path) = terrain.path(from, goal, PathOptions::new(Passage::Walk)) {
            assert!(path.length.is_finite());
        }
    }
}
