//! Paths on public test data. It has its own licences and is not in this repository, so these run
//! only when asked for, with `WAYSTRIDE_PUBLIC_MAPS` naming its folder.

use std::path::PathBuf;

use waystride::map::{Map, Options};
use waystride::scene::Settings;
use waystride::terrain::{Passage, PathOptions, Surface};

use crate::levels::up;
use crate::piloted::Piloted;
use crate::world::{World, assert_near, at, painted, when};

fn file(name: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("WAYSTRIDE_PUBLIC_MAPS").expect("WAYSTRIDE_PUBLIC_MAPS is not set"),
    )
    .join(name)
}

fn lines(name: &str) -> Vec<String> {
    std::fs::read_to_string(file(name)).unwrap().lines().map(Into::into).collect()
}

fn numbers(line: &str) -> Vec<f64> {
    line.split_whitespace().filter_map(|field| field.parse().ok()).collect()
}

#[test]
#[ignore = "needs the public maps"]
fn no_path_in_the_arena_is_two_percent_over_the_optimum() {
    let (rows, cases) = (lines("movingai/arena.map"), lines("movingai/arena.map.scen"));
    let terrain = painted(49, |col, row| {
        when(rows[4 + row as usize].as_bytes()[col as usize] != b'.', Surface::BLOCKED)
    });
    let ratios = cases[1..].iter().map(|line| {
        let [.., x1, z1, x2, z2, optimum] = numbers(line)[..] else { panic!("{line}") };
        let path = terrain
            .path(at(x1 + 0.5, z1 + 0.5), at(x2 + 0.5, z2 + 0.5), PathOptions::new(Passage::Walk))
            .unwrap();
        assert!(path.points.windows(2).all(|leg| terrain.is_clear(leg[0], leg[1])));
        path.length / optimum
    });
    let ratios: Vec<f64> = ratios.collect();
    let (worst, mean) = (
        ratios.iter().copied().fold(0.0, f64::max),
        ratios.iter().sum::<f64>() / ratios.len() as f64,
    );
    println!(
        "{} paths: {mean:.3} of the optimum on average, and {worst:.4} at worst",
        ratios.len()
    );
    assert!(ratios.len() > 100 && worst <= 1.02);
}

#[test]
#[ignore = "needs the public maps"]
fn a_client_walks_and_is_taken_between_each_pair_of_the_recast_level() {
    let terrain = Map::load(&file("recast/nav_test.obj"), &Options::default()).unwrap().terrain;
    let pairs: Vec<_> = lines("recast/nav_mesh_test.txt")
        .into_iter()
        .filter(|line| line.starts_with("pf"))
        .collect();
    assert_eq!(pairs.len(), 21);
    let mut world = World::new(Settings::new("test"), terrain.clone());
    for line in pairs {
        let [x1, y1, z1, x2, y2, z2] = numbers(&line)[..] else { panic!("{line}") };
        let (from, to) = (up(x1, y1, z1), up(x2, y2, z2));
        let mut player = Piloted::join(&mut world, from, 100);
        let path = terrain.path(from, to, PathOptions::new(Passage::Walk)).unwrap();
        player.pilot.click(&path.points[1..], world.now_ms);
        player.finish(&mut world);
        assert_near(world.place(player.client), to, 0.03);
        player.pilot.go_to(from, false, world.now_ms);
        player.finish(&mut world);
        assert_near(world.place(player.client), from, 0.03);
        assert_eq!(world.clients[player.client].reasons(), []);
    }
}
