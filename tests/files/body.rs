//! `[scene.body]`, and the triangles that it needs.

use std::fs;

use prost::Message;
use waystride::config::Config;
use waystride::proto::TerrainData;

use crate::{assert_mentions, waystride};

const KEEP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/maps/keep.obj");
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn scene(ground: &str, body: &str) -> Result<Config, String> {
    let text = format!("[[scene]]\nname = \"a\"\n{ground}\n[scene.body]\n{body}");
    Config::parse(&text, format!("{FIXTURES}/a.toml")).map_err(|error| error.to_string())
}

#[test]
fn each_key_is_read_and_one_that_is_out_of_range_is_named() {
    let keys = "radius = 0.3\nheight = 2\nmax_step = 0.25\nmax_slope = 44.5\ngravity = 9.8\njump_speed = 4.5\n\
        air_jumps = 1\nglide_speed = 3\ntwo_sided = true\ntrails_only = true";
    let config = scene("size = [9, 9]", keys).unwrap();
    let (settings, body) =
        (config.scenes()[0].settings(), config.scenes()[0].settings().body.unwrap());
    assert_eq!(
        [
            body.radius,
            body.height,
            body.max_step,
            body.max_slope,
            body.gravity,
            body.jump_speed,
            body.glide_speed
        ],
        [0.3, 2.0, 0.25, 44.5, 9.8, 4.5, 3.0]
    );
    assert_eq!((body.air_jumps, settings.two_sided, settings.trails_only), (1, true, true));
    // As Unity has it, in centimetres as Unreal has it, and in radians as Godot has it.
    for (key, value, words) in [
        ("gravity", -9.81, "no minus sign"),
        ("radius", 34.0, "10 m"),
        ("max_slope", 0.785, "degrees"),
    ] {
        let error = scene("size = [9, 9]", &format!("{key} = {value}")).unwrap_err();
        assert_mentions(&error, &["line 5", &format!("scene[0].body.{key}"), words]);
    }
}

#[test]
fn ground_with_no_triangles_is_refused_with_what_to_do() {
    assert_mentions(
        &scene("map = \"v1.terrain\"", "").unwrap_err(),
        &["scene[0].body", "bake it again"],
    );
    let folder = tempfile::tempdir().unwrap();
    let raised = "<layer name=\"a\" width=\"3\" height=\"2\"><properties><property name=\"elevation\" value=\"2\"/></properties>\
        <data encoding=\"csv\">1,0,0,0,0,0</data></layer>";
    fs::write(folder.path().join("a.tmx"), crate::tmx(raised)).unwrap();
    let error = scene(&format!("map = {:?}", folder.path().join("a.tmx")), "").unwrap_err();
    assert_mentions(&error, &["scene[0].body", "elevations", "on the grid"]);
}

#[test]
fn a_baked_file_has_the_triangles_and_what_clients_get_does_not() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(KEEP, folder.path().join("keep.obj")).unwrap();
    for arguments in
        ["map bake keep.obj --cell-size 1", "map export keep.terrain --output client.terrain"]
    {
        waystride(folder.path(), arguments).unwrap();
    }
    let [baked, exported] =
        ["keep.terrain", "client.terrain"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let mut data = TerrainData::decode(&baked[..]).unwrap();
    assert!(data.version == 1 && data.mesh.take().unwrap().indices.len() > 900);
    assert_eq!(data.encode_to_vec(), exported);
    let config = scene(&format!("map = {:?}", folder.path().join("keep.terrain")), "").unwrap();
    assert_eq!(config.scenes()[0].terrain().export(), exported);
}

/// It is maps/keep.obj, baked with cells of 1 m.
#[test]
fn the_first_terrain_file_with_triangles_still_opens_and_a_damaged_one_is_refused() {
    let config = scene("map = \"v1-triangles.terrain\"", "").unwrap();
    assert_eq!(config.scenes()[0].terrain().hash(), "7272c91be5306feb");

    let whole =
        TerrainData::decode(&include_bytes!("../fixtures/v1-triangles.terrain")[..]).unwrap();
    let flaws: [fn(&mut waystride::proto::TriangleMesh); 4] = [
        |it| it.indices[0] = u32::MAX,
        |it| it.indices.push(0),
        |it| it.vertices[0] = f32::NAN,
        |it| it.indices.clear(),
    ];
    for flaw in flaws {
        let mut data = whole.clone();
        flaw(data.mesh.as_mut().unwrap());
        let error =
            crate::load(&[("a.terrain", &data.encode_to_vec())], &Default::default()).unwrap_err();
        assert_mentions(&error, &["triangles are damaged", "bake it again"]);
    }
}
