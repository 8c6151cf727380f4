//! OBJ and glTF levels, and the terrain files that they are baked into.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::{Value, json};
use waystride::glam::DVec3;
use waystride::map::{Map, Options};
use waystride::proto::TerrainData;
use waystride::terrain::{Passage, PathOptions, Surface};

use crate::{assert_mentions, floors, load};

const KEEP: &str = include_str!("../../maps/keep.obj");

fn obj(text: &str, options: &Options) -> Result<Map, String> {
    load(&[("level.obj", text.as_bytes())], options)
}

#[test]
fn a_level_has_its_storeys_and_its_water() {
    let map = obj(KEEP, &Options::default()).unwrap();
    // The field, the bridge over the river, the gate under its lintel, and under the gallery.
    let places = [(2.0, 2.0), (29.0, 30.0), (54.5, 30.0), (72.0, 30.0)];
    assert_eq!(
        places.map(|(x, z)| floors(&map, x, z)),
        [vec![0.0], vec![-0.2, 4.0], vec![0.0, 4.0], vec![0.0, 4.0]]
    );
    // A wall is exactly as wide as it was drawn, and has no inside.
    assert_eq!(
        [53.9, 54.1, 54.9, 55.1].map(|x| floors(&map, x, 20.0)),
        [[0.0], [4.0], [4.0], [0.0]]
    );
    for z in (0..240).map(|row| f64::from(row) / 4.0 + 0.1) {
        let surfaces = [21.0, 23.0, 29.0].map(|x| map.terrain.surface_at(DVec3::new(x, -1.5, z)));
        assert_eq!(surfaces, [Surface::DRY, Surface::SHALLOW, Surface::DEEP], "at z {z}");
        assert!(
            map.terrain.is_clear(DVec3::new(20.0, 0.0, z), DVec3::new(38.0, 0.0, z)),
            "at z {z}"
        );
    }
    let gallery = DVec3::new(72.0, 4.0, 40.0);
    let path =
        map.terrain.path(gallery.with_y(0.0), gallery, PathOptions::new(Passage::Walk)).unwrap();
    assert!(path.length > 50.0, "{path:?}");
}

#[test]
fn a_level_saved_another_way_bakes_the_same() {
    let hash =
        |text: &str, options: &Options| obj(text, options).unwrap().terrain.hash().to_owned();
    let usual = hash(KEEP, &Options::default());
    let by_material = KEEP
        .replace("o River_Water", "o 河\nusemtl WATER.001")
        .replace("o Bridge", "o Bridge\nusemtl stone");
    assert_eq!(
        hash(
            &format!("\u{feff}mtllib missing.mtl\n{by_material}").replace('\n', "\r\n"),
            &Options::default()
        ),
        usual
    );

    // In centimetres with z up, which mirrors it, and so with its faces turned over.
    let turned = KEEP.lines().map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
        ["v", x, y, z] => format!("v {x}e2 {z}e2 {y}e2\n"),
        ["f", a, b, c, d] => format!("f {a} {d} {c} {b}\n"),
        _ => format!("{line}\n"),
    });
    let mut options = Options::default();
    (options.level.scale, options.level.axes) = (0.01, "X, z, y".parse().unwrap());
    assert_eq!(hash(&turned.collect::<String>(), &options), usual);

    let mut options = Options::default();
    options.level.skip = vec!["bridge".into()];
    assert_eq!(
        floors(
            &obj(&KEEP.replace("o Bridge", "o Bridge\ng Mesh.001"), &options).unwrap(),
            29.0,
            30.0
        ),
        [-0.2]
    );
    options.level.skip = vec!["brigde".into()];
    assert_mentions(&obj(KEEP, &options).unwrap_err(), &["brigde", "--skip"]);
}

#[test]
fn a_bad_obj_is_refused_with_its_line_or_its_cause() {
    let corners = "v 0 0 0\nv 0 0 1\nv 1 0 0\n";
    for (text, parts) in [
        ("v 0 0 0\nv 1,5 0 0\n".to_owned(), ["line 2", "three numbers"]),
        (format!("{corners}f 1 2 x\n"), ["line 4", "face"]),
        (format!("{corners}f 1 2 9\n"), ["line 4", "not there"]),
        (format!("{corners}f 1 2 -9\n"), ["line 4", "not there"]),
        (format!("{corners}f 3 2 1\n"), ["no faces that point up", "--axes"]),
        (format!("{corners}v nan 0 0\nf 1 2 4\n"), ["NaN", "--scale"]),
        ("v 0 0 0\nv 0 0 9000\nv 9000 0 0\nf 1 2 3\n".into(), ["9000 by 9000 m", "--cell-size"]),
        ("v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\n".into(), ["no faces that point up", "--axes"]),
        (
            "v 0 0 0\nv 0 0 999\nv 999 0 0\n".to_owned() + &"f 1 2 3\n".repeat(5),
            ["999 by 999 m", "floors"],
        ),
        (
            "v 0 0 0\nv 0 0 0.1\nv 9999 0 0\n".to_owned() + &"f 1 2 3\n".repeat(50),
            ["too many triangles", "--cell-size"],
        ),
        (String::new(), ["no faces", "stand on"]),
    ] {
        let error = obj(&text, &Options::default()).unwrap_err();
        assert_mentions(&error, &["level.obj", parts[0], parts[1]]);
    }
}

/// One square metre, placed as a floor 4 m wide and, mirrored, as a shelf 3 m over a part of it.
fn gltf(buffer: Value) -> (Value, Vec<u8>) {
    let corners =
        [0.0_f32, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0].map(f32::to_le_bytes);
    let bytes =
        [corners.as_flattened(), [0_u16, 1, 2, 0, 2, 3].map(u16::to_le_bytes).as_flattened()]
            .concat();
    let mut document = json!({
        "asset": { "version": "2.0" },
        "extensionsRequired": ["KHR_texture_transform"],
        "scenes": [{ "nodes": [0] }],
        "nodes": [
            { "translation": [10, 0, 0], "children": [1, 2] },
            { "mesh": 0, "scale": [4, 1, 4] },
            { "name": "Shelf", "mesh": 0, "translation": [2, 3, 0], "scale": [-1, 1, 1] },
        ],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 }, "indices": 1 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3", "min": [0, 0, 0], "max": [1, 0, 1] },
            { "bufferView": 0, "byteOffset": 48, "componentType": 5123, "count": 6, "type": "SCALAR" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 60 }],
        "buffers": [buffer],
    });
    document["buffers"][0]["byteLength"] = 60.into();
    (document, bytes)
}

fn embedded() -> Value {
    let uri = format!(
        "data:application/octet-stream;base64,{}",
        BASE64_STANDARD.encode(gltf(json!({})).1)
    );
    gltf(json!({ "uri": uri })).0
}

fn glb() -> Vec<u8> {
    let (document, bytes) = gltf(json!({}));
    let text = document.to_string();
    let text = format!("{text:0$}", text.len().next_multiple_of(4));
    let length = |length: usize| (length as u32).to_le_bytes();
    let whole = length(28 + text.len() + bytes.len());
    [
        b"glTF",
        &length(2)[..],
        &whole,
        &length(text.len()),
        b"JSON",
        text.as_bytes(),
        &length(bytes.len()),
        b"BIN\0",
        &bytes,
    ]
    .concat()
}

#[test]
fn gltf_is_read_in_all_three_forms() {
    let (beside, bytes) = gltf(json!({ "uri": "My%20Level.BIN" }));
    let (beside, embedded) = (beside.to_string(), format!("\u{feff}{}", embedded()));
    for files in [
        &[("a.gltf", beside.as_bytes()), ("my level.bin", &bytes)][..],
        &[("a.gltf", embedded.as_bytes())],
        &[("a.GLB", &glb())],
    ] {
        let map = load(files, &Options::default()).unwrap();
        assert_eq!(
            [9.9, 10.5, 11.5, 13.9].map(|x| floors(&map, x, 0.5)),
            [vec![], vec![0.0], vec![0.0, 3.0], vec![0.0]]
        );
    }
}

#[test]
fn bad_gltf_is_refused_with_its_cause() {
    for (pointer, value, cause) in [
        ("/nodes/0/children/0", json!(0), "holds itself"),
        ("/meshes/0/primitives/0/attributes/POSITION", json!(7), "not there"),
        ("/accessors/0/count", json!(0), "not in its buffer"),
        ("/accessors/0/type", json!("VEC2"), "three floats"),
        ("/accessors/1/count", json!(1_u64 << 50), "4194304 triangles"),
        ("/bufferViews/0/byteLength", json!(u64::MAX), "not in its buffer"),
        ("/buffers/0/uri", json!("gone.bin"), "gone.bin"),
        ("/scenes", json!([]), "no scene"),
    ] {
        let mut document = embedded();
        *document.pointer_mut(pointer).unwrap() = value;
        let error =
            load(&[("a.gltf", document.to_string().as_bytes())], &Options::default()).unwrap_err();
        assert_mentions(&error, &["a.gltf", cause]);
    }
    let mut packed = embedded();
    packed["extensionsUsed"] = json!(["KHR_draco_mesh_compression"]);
    assert_mentions(
        &load(&[("a.gltf", packed.to_string().as_bytes())], &Options::default()).unwrap_err(),
        &["draco"],
    );
}

#[test]
fn a_terrain_file_holds_its_level_and_refuses_what_it_cannot() {
    let level = obj(KEEP, &Options::default()).unwrap();
    let baked = |bytes: &[u8], options: &Options| load(&[("keep.terrain", bytes)], options);
    let copy = baked(level.terrain.export(), &Options::default()).unwrap();
    let all = |map: &Map| {
        map.terrain.grid().cells().flat_map(|cell| map.terrain.floors(cell)).collect::<Vec<_>>()
    };
    assert!(all(&copy) == all(&level) && level.terrain.export().len() < all(&level).len());

    let data = TerrainData::decode(level.terrain.export()).unwrap();
    let tower = [vec![1 << 26, 64], [300, 200, 0].repeat(64)].concat();
    for (data, cause) in [
        (TerrainData { version: 2, ..data.clone() }, "version 2"),
        (TerrainData { width: 321, ..data.clone() }, "do not match"),
        (TerrainData { max_step: 100, ..data.clone() }, "half of unit_height"),
        (
            TerrainData { width: 8192, height: 8192, columns: tower, ..data.clone() },
            "33554432 spans",
        ),
        (
            TerrainData {
                width: 1,
                height: 1,
                columns: vec![1, 2, 0, 0, 0, 500, 0, 0],
                ..data.clone()
            },
            "overlap",
        ),
    ] {
        assert_mentions(
            &baked(&data.encode_to_vec(), &Options::default()).unwrap_err(),
            &["keep.terrain", cause],
        );
    }
    let mut options = Options::default();
    options.cell_size = Some(1.0);
    assert_mentions(
        &baked(level.terrain.export(), &options).unwrap_err(),
        &["0.25", "bake it again"],
    );
}

#[test]
fn no_damage_to_a_level_or_a_terrain_file_causes_a_panic() {
    let small: String = KEEP.lines().take(16).map(|line| format!("{line}\n")).collect();
    let mut options = Options::default();
    options.cell_size = Some(4.0);
    let terrain = obj(KEEP, &options).unwrap().terrain.export().to_vec();
    let (mut rng, mut loaded) = (fastrand::Rng::with_seed(1), 0);
    for (name, good) in [("a.obj", small.into_bytes()), ("a.glb", glb()), ("a.terrain", terrain)] {
        for _ in 0..1500 {
            let mut bytes = good.clone();
            for _ in 0..rng.usize(1..4) {
                bytes[rng.usize(..good.len())] =
                    if rng.bool() { rng.u8(..) } else { b"0123456789-"[rng.usize(..11)] };
            }
            loaded += usize::from(
                load(&[(name, &bytes)], &options).inspect(|map| map.terrain.prepare()).is_ok(),
            );
        }
    }
    assert!((100..4000).contains(&loaded), "{loaded} of 4500 loaded");
}

/// It is maps/keep.obj as the first release baked it, with cells of 1 m.
#[test]
fn the_first_terrain_format_still_opens() {
    let map = crate::load(
        &[("a.terrain", include_bytes!("../fixtures/v1.terrain"))],
        &Default::default(),
    )
    .unwrap();
    assert_eq!(map.terrain.hash(), "7272c91be5306feb");
    assert_eq!(crate::floors(&map, 18.0, 30.0), [0.0, 4.0]);
}
