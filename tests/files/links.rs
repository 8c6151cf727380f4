//! Links, from a config, a Tiled map and a level.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use waystride::config::Config;
use waystride::map::{Map, Options};
use waystride::terrain::Terrain;

use crate::{assert_mentions, csv, floors, load, tmx, waystride};

const KEEP: &str = include_str!("../../maps/keep.obj");

fn listed(terrain: &Terrain) -> Vec<String> {
    let links = terrain.links().iter().map(|link| {
        format!(
            "{} {} {} {}",
            link.kind.name(),
            link.from,
            if link.two_way { "<>" } else { ">" },
            link.to
        )
    });
    links.collect()
}

fn config(keys: &str) -> Result<Config, String> {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/maps/a.toml");
    Config::parse(&format!("[[scene]]\nname = 'a'\n{keys}"), file).map_err(|it| it.to_string())
}

#[test]
fn a_config_adds_links_to_any_ground() {
    let open = config(
        "size = [20, 20]\nlinks = [{ kind = 'Jump', from = [1, 2], to = [5, 2], two_way = false }, { kind = 'drop', from = [1, 3], to = [5, 9, 3] }]",
    );
    assert_eq!(
        listed(open.unwrap().scenes()[0].terrain()),
        ["jump [1, 0, 2] > [5, 0, 2]", "drop [1, 0, 3] > [5, 0, 3]"]
    );
    // Its foot is just inside the wall.
    let keep = config(
        "map = 'keep.obj'\n[[scene.links]]\nkind = 'ladder'\nfrom = [54.1, 0, 20.1]\nto = [54.1, 4, 20.1]",
    );
    assert_eq!(
        listed(keep.unwrap().scenes()[0].terrain()),
        ["ladder [53.88, 0, 20.13] <> [54.1, 4, 20.1]"]
    );
}

#[test]
fn a_bad_link_in_a_config_is_refused_with_its_key() {
    for (link, parts) in [
        ("kind = 'rope', from = [1, 1], to = [2, 2]", ["links[0].kind", "ladder, jump or drop"]),
        ("kind = 'jump', from = [-5, 1], to = [2, 2]", ["links[0].from", "off the map"]),
        ("kind = 'jump', from = [1, 1], to = [1, 1]", ["links[0].to", "0.1 to 200 m"]),
        ("kind = 'jump', from = [1, 1], to = [290, 1]", ["links[0].to", "0.1 to 200 m"]),
        ("kind = 'jump', from = [1, 1], to = 'roof'", ["links[0].to", "no object called"]),
        ("kind = 'jump', from = [1, 1]", ["links[0]", "`to`"]),
    ] {
        assert_mentions(
            &config(&format!("size = [300, 9]\nlinks = [{{ {link} }}]")).unwrap_err(),
            &parts,
        );
    }
    let many = "{ kind = 'jump', from = [1, 1], to = [2, 2] },".repeat(4097);
    assert_mentions(&config(&format!("size = [9, 9]\nlinks = [{many}]")).unwrap_err(), &["4,096"]);
}

#[test]
fn a_polyline_in_tiled_is_a_link() {
    let objects = r#"<objectgroup name="ways">
        <object id="1" class="Jump" x="4" y="4"><polyline points="0,0 8,8 16,0"/></object>
        <object id="2" type="drop" x="4" y="12"><properties><property name="two_way" type="bool" value="true"/></properties><polyline points="0,0 16,0"/></object>
        <object id="3" class="ladder" x="4" y="4"><polyline points="0,0 8,0"/></object>
        <object id="5" class="ladder" x="0" y="0" width="8" height="8"><properties><property name="max_y" value="5"/></properties></object>
        <object id="4" class="ladder" x="0" y="0" width="8" height="8"/>
        </objectgroup>"#;
    let text = tmx(&(csv("collision", "0,1,0,0,0,0") + objects));
    let map = load(&[("a.tmx", text.as_bytes())], &Options::default()).unwrap();
    assert_eq!(
        listed(&map.terrain),
        ["jump [0.5, 0, 0.5] <> [2.5, 0, 0.5]", "drop [0.5, 0, 1.5] <> [2.5, 0, 1.5]"]
    );
    assert_mentions(
        &map.warnings().concat(),
        &["object 3 is left out", "in a wall", "object 4", "polyline", "max_y"],
    );
}

#[test]
fn a_line_in_an_obj_is_a_link_only_if_its_name_says_so() {
    let keep = |more: &str| {
        load(&[("a.obj", format!("{KEEP}\n{more}").as_bytes())], &Options::default()).unwrap()
    };
    let line = "v 53 0 20\nv 53 2 20\nv 54.5 4 20\nl -3 -2 -1\n";
    let unnamed = keep("o Ladder\nv 53 0 20\nv 54.5 4 20\nl -2 -1\n");
    assert_eq!((unnamed.terrain.hash(), unnamed.warnings()), (keep("").terrain.hash(), vec![]));

    let map = keep(&format!(
        "o Link_Ladder.001\ng Mesh\n{line}o drop link\r\n{line}o LINK-jump-oneway\n{line}"
    ));
    assert_eq!(
        listed(&map.terrain),
        [
            "ladder [53, 0, 20] <> [54.5, 4, 20]",
            "drop [54.5, 4, 20] > [53, 0, 20]",
            "jump [53, 0, 20] > [54.5, 4, 20]"
        ]
    );
    assert_eq!(map.warnings(), [""; 0]);
    assert_eq!(floors(&map, 53.6, 19.9), [0.0]);
    assert_eq!(floors(&map, 53.6, 20.1), [0.0]);

    let stray = keep("o Link_Jump\nv 1 0 1\nv -90 0 1\nl -1 -2\no Link_Drop\n");
    assert_eq!(stray.terrain.links(), []);
    assert_mentions(&stray.warnings().concat(), &["Link_Jump", "no floor", "Link_Drop", "no line"]);
}

/// A floor of 8 m, with more nodes. Mesh 1 is a line along one edge of a square of 1 m.
fn gltf(nodes: &[Value], roots: &[usize]) -> Map {
    let corners = [0.0_f32, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0];
    let data = BASE64_STANDARD.encode(corners.map(f32::to_le_bytes).as_flattened());
    let points =
        |count| json!({ "bufferView": 0, "componentType": 5126, "count": count, "type": "VEC3" });
    let mesh = |list, mode| json!({ "primitives": [{ "attributes": { "POSITION": list }, "mode": mode }] });
    let nodes = [&[json!({ "mesh": 0, "scale": [8, 1, 8] })], nodes].concat();
    let document = json!({
        "scenes": [{ "nodes": roots }],
        "nodes": nodes,
        "meshes": [mesh(0, 6), mesh(1, 1)],
        "accessors": [points(4), points(2)],
        "bufferViews": [{ "buffer": 0, "byteLength": 48 }],
        "buffers": [{ "uri": format!("data:application/octet-stream;base64,{data}") }],
    });
    load(&[("a.gltf", document.to_string().as_bytes())], &Options::default()).unwrap()
}

#[test]
fn a_line_or_a_pair_of_empty_nodes_in_gltf_is_a_link() {
    let nodes = [
        json!({ "name": "Link_Jump", "mesh": 1, "translation": [1, 0, 1], "scale": [1, 1, 3] }),
        json!({ "name": "Link_Ladder", "translation": [5, 0, 1], "children": [3] }),
        json!({ "name": "Link_Ladder_End", "translation": [1, 0, 2] }),
        json!({ "name": "Ladder", "mesh": 1 }),
    ];
    let map = gltf(&nodes, &[0, 1, 2, 4]);
    assert_eq!(
        listed(&map.terrain),
        ["ladder [5, 0, 1] <> [6, 0, 3]", "jump [1, 0, 1] <> [1, 0, 4]"]
    );
    assert_eq!(map.warnings(), [""; 0]);
}

#[test]
fn a_baked_file_keeps_its_links_and_info_lists_them() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let scene = |map: &str| {
        format!(
            "[[scene]]\nname = 'a'\nmap = '{map}'\nlinks = [{{ kind = 'drop', from = [54.5, 4, 20], to = [53, 20] }}]"
        )
    };
    write("keep.obj", KEEP);
    write("level.toml", &scene("keep.obj"));
    write("baked.toml", &scene("keep.terrain"));
    let printed = waystride(folder.path(), "map bake --config level.toml --output keep.terrain");
    assert_mentions(
        &printed.unwrap(),
        &["\"drop\" from [54.5,4.0,20.0] to [53.0,0.0,20.0], one way"],
    );
    for source in ["keep.terrain", "--config baked.toml"] {
        let info = waystride(folder.path(), &format!("map info {source} --json")).unwrap();
        let link = json!({ "kind": "drop", "from": [54.5, 4.0, 20.0], "to": [53.0, 0.0, 20.0], "two_way": false });
        assert_eq!(serde_json::from_str::<Value>(&info).unwrap()["links"], json!([link]));
    }
}

#[test]
fn a_picture_shows_the_links_and_if_asked_the_navmesh() {
    let folder = tempfile::tempdir().unwrap();
    let scene = "[[scene]]\nname = 'a'\nsize = [100, 50]\nlinks = [{ kind = 'drop', from = [10, 25], to = [50, 25] }]";
    std::fs::write(folder.path().join("a.toml"), scene).unwrap();
    let render = |flags: &str| {
        waystride(folder.path(), &format!("map render -c a.toml --size 124 -o a.svg{flags}"))
            .unwrap();
        std::fs::read_to_string(folder.path().join("a.svg")).unwrap()
    };
    let (plain, meshed) = (render(""), render(" --show-navmesh"));
    assert_mentions(&plain, &[r#"<polyline points="22.0,37.0 62.0,37.0""#, ">drop</text>"]);
    // One arrowhead, and then a polygon for each of two tiles.
    assert_eq!([plain, meshed].map(|svg| svg.matches("<polygon").count()), [1, 3]);
}
