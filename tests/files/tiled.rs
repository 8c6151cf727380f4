//! The rest of what Tiled saves: JSON, chunks, offsets, shapes, tilesets and templates.

use std::fs;

use waystride::glam::DVec2;
use waystride::grid::Cell;
use waystride::map::{Map, Marks, Options};
use waystride::terrain::Surface;

/// Saves some files, and loads the first.
fn load(files: &[(&str, &str)], blocked: Option<Marks>) -> Result<Map, String> {
    let (folder, mut options) = (tempfile::tempdir().unwrap(), Options::default());
    for (name, text) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), text).unwrap();
    }
    options.blocked = blocked;
    Map::load(&folder.path().join(files[0].0), &options).map_err(|error| error.to_string())
}

/// A map of 8 × 6 tiles, each 10 pixels square.
fn tmx(attributes: &str, body: &str) -> String {
    format!(r#"<map {attributes} width="8" height="6" tilewidth="10" tileheight="10">{body}</map>"#)
}

fn picture(map: &Map) -> String {
    let grid = map.terrain.grid();
    let draw = |cell: Cell| {
        let mark = if map.terrain.surface(cell).has(Surface::BLOCKED) { "#" } else { "." };
        format!(
            "{mark}{}",
            if cell.col == grid.last().col && cell != grid.last() { " " } else { "" }
        )
    };
    grid.cells().map(draw).collect()
}

#[test]
fn shapes_block_the_cells_that_they_cover_in_either_format() {
    for (xml, json, expected) in [
        (
            r#"x="9" y="11" width="32" height="18">"#,
            r#""x":9,"y":11,"width":32,"height":18"#,
            "........ .###.... .###.... ........ ........ ........",
        ),
        (
            r#"x="10" y="11" width="30" height="2">"#,
            r#""x":10,"y":11,"width":30,"height":2"#,
            "........ .###.... ........ ........ ........ ........",
        ),
        (
            r#"x="20" y="10" width="30" height="10" rotation="90">"#,
            r#""x":20,"y":10,"width":30,"height":10,"rotation":90"#,
            "........ .#...... .#...... .#...... ........ ........",
        ),
        (
            r#"width="40" height="40"><ellipse/>"#,
            r#""width":40,"height":40,"ellipse":true"#,
            ".##..... ####.... ####.... .##..... ........ ........",
        ),
        (
            r#"x="40"><polygon points="0,0 60,0 60,32"/>"#,
            r#""x":40,"polygon":[{"x":0,"y":0},{"x":60,"y":0},{"x":60,"y":32}]"#,
            ".....### .......# ........ ........ ........ ........",
        ),
        (
            r#"x="5" y="55"><polyline points="0,0 20,0 20,-20"/>"#,
            r#""x":5,"y":55,"polyline":[{"x":0,"y":0},{"x":20,"y":0},{"x":20,"y":-20}]"#,
            "........ ........ ........ ..#..... ..#..... ###.....",
        ),
        (
            r#"x="71" y="1"><point/>"#,
            r#""x":71,"y":1,"point":true,"ellipse":false"#,
            ".......# ........ ........ ........ ........ ........",
        ),
        (
            r#"gid="1" x="10" y="20" width="20" height="10">"#,
            r#""gid":1,"x":10,"y":20,"width":20,"height":10"#,
            "........ .##..... ........ ........ ........ ........",
        ),
    ] {
        let xml = tmx(
            r#"orientation="orthogonal""#,
            &format!(
                r#"<tileset firstgid="1"/><objectgroup name="Collision" visible="0"><object {xml}</object></objectgroup>"#
            ),
        );
        let json = format!(
            r#"{{"orientation":"orthogonal","width":8,"height":6,"tilewidth":10,"tileheight":10,"tilesets":[{{"firstgid":1}}],
                "layers":[{{"type":"objectgroup","name":"collision","objects":[{{{json}}}]}}]}}"#
        );
        for text in [xml, json] {
            assert_eq!(picture(&load(&[("a", &text)], None).unwrap()), expected, "{text}");
        }
    }
}

#[test]
fn objects_on_a_diamond_map_lie_along_the_ground() {
    let object = r#"<objectgroup name="collision"><object x="10" y="20" width="30" height="10"/></objectgroup>"#;
    let map = load(
        &[(
            "a.tmx",
            &tmx(r#"orientation="isometric""#, object)
                .replace("tilewidth=\"10\"", "tilewidth=\"20\""),
        )],
        None,
    )
    .unwrap();
    assert_eq!(picture(&map), "........ ........ .###.... ........ ........ ........");
    assert_eq!(
        map.outline(&map.objects()[0]),
        [(1.0, 2.0), (4.0, 2.0), (4.0, 3.0), (1.0, 3.0)].map(DVec2::from)
    );
}

#[test]
fn an_infinite_map_keeps_its_negative_cells_and_its_offsets() {
    let xml = tmx(
        r#"orientation="orthogonal" infinite="1""#,
        r#"<tileset firstgid="1"/><layer name="floor"><data><chunk x="0" y="0" width="2" height="1"><tile/><tile gid="1"/></chunk></data></layer>
           <group name="Collision" offsetx="10"><layer name="rocks" offsety="-10"><data encoding="csv">
           <chunk x="-4" y="-1" width="2" height="2">0,4026531841,0,1</chunk></data></layer></group>"#,
    );
    let json = r#"{"type":"map","orientation":"orthogonal","infinite":true,"width":8,"height":6,"tilewidth":10,"tileheight":10,
        "tilesets":[{"firstgid":1}],"layers":[
        {"type":"tilelayer","name":"floor","encoding":"base64","compression":"","chunks":[{"x":0,"y":0,"width":2,"height":1,"data":"AAAAAAEAAAA="}]},
        {"type":"group","name":"Collision","offsetx":10,"layers":[
        {"type":"tilelayer","name":"rocks","offsety":-10,"chunks":[{"x":-4,"y":-1,"width":2,"height":2,"data":[0, 4026531841, 0, 1]}]}]}]}"#;
    for text in [&xml, json] {
        let map = load(&[("a", text)], None).unwrap();
        assert_eq!(
            (picture(&map).as_str(), map.layers()),
            ("#... #... ....", vec!["floor", "Collision/rocks"])
        );
        assert_eq!(map.terrain.grid().bounds(), (DVec2::new(-2.0, -2.0), DVec2::new(2.0, 1.0)));
    }
    let far = xml.replace("x=\"-4\" y=\"-1\"", "x=\"-9000\" y=\"-9000\"");
    assert!(load(&[("a", &far)], None).unwrap_err().contains("the limit is"));
}

#[test]
fn tiles_can_block_by_property_class_or_shape_from_a_tileset_wherever_it_was_saved() {
    let tsx = r#"<tileset><tile id="0"><properties><property name="Solid" type="bool" value="true"/></properties></tile>
        <tile id="1" type="Wall"><properties><property name="solid" value="false"/></properties></tile>
        <tile id="2"><objectgroup><object width="3" height="3"/></objectgroup></tile></tileset>"#;
    let tsj = r#"{"type":"tileset","tiles":[{"id":0,"properties":[{"name":"Solid","type":"bool","value":true}]},
        {"id":1,"class":"Wall","properties":[{"name":"solid","value":false}]},{"id":2,"objectgroup":{"objects":[{"width":3,"height":3}]}}]}"#;
    type Choice = fn(&mut Marks);
    let choices: [(Choice, &str); 3] = [
        (|marks| marks.property = Some("solid".into()), "#.. ..."),
        (|marks| marks.class = Some("wall".into()), ".#. ..."),
        (|marks| marks.tile_shapes = true, "..# ..."),
    ];
    for (source, file, tileset) in [
        ("../Sets/Плитки.tsx", "sets/плитки.TSX", tsx),
        ("..\\sets\\a.tsj", "sets/a.tsj", tsj),
        ("C:\\Users\\me\\a.tsx", "maps/a.tsx", tsx),
    ] {
        let map = crate::tmx(&crate::csv("decor", "1,2,3,4,0,0"))
            .replace("tilecount=\"10\"", &format!("source=\"{source}\""));
        for (choose, expected) in choices {
            let mut marks = Marks::default();
            choose(&mut marks);
            assert_eq!(
                picture(&load(&[("maps/a.tmx", &map), (file, tileset)], Some(marks)).unwrap()),
                expected,
                "{source}"
            );
        }
    }
}

#[test]
fn an_object_inherits_from_its_template_and_its_tile() {
    let map = tmx(
        r#"orientation="orthogonal""#,
        r#"<objectgroup><object id="1" template="door.tx" x="10" y="30" width="20"><properties><property name="to">a &amp; b</property></properties></object>
           <object id="2" template="zone.tj" name="Market"/></objectgroup>"#,
    );
    let door = r#"<template><tileset firstgid="5" source="set.tsx"/><object name="Door" gid="6" width="10" height="10">
        <properties><property name="to" value="cave"/><property name="key" value="red"/></properties></object></template>"#;
    let set = r#"<tileset objectalignment="topleft"><tile id="1" class="portal"><properties><property name="key" value="none"/><property name="sound" value="creak"/></properties></tile></tileset>"#;
    let zone =
        r#"{"type":"template","object":{"name":"Zone","type":"no_sprint","width":20,"height":20}}"#;
    let files = [("a.tmx", map.as_str()), ("door.tx", door), ("set.tsx", set), ("zone.tj", zone)];
    let map = load(&files, None).unwrap();
    let [door, zone] = map.objects() else { panic!("not two objects") };
    let properties: Vec<String> =
        door.properties.iter().map(|(name, value)| format!("{name}={value}")).collect();
    assert_eq!(
        (door.name.as_str(), door.kind(), properties.join(" ").as_str()),
        ("Door", "portal", "key=red sound=creak to=a & b")
    );
    assert_eq!(map.middle(door).to_array(), [2.0, 0.0, 3.5]);
    assert_eq!((zone.name.as_str(), map.terrain.count(Surface::NO_SPRINT)), ("Market", 4));

    let error = load(
        &[files[0], ("door.tx", "<template>\n<object template=\"door.tx\"/></template>")],
        None,
    )
    .unwrap_err();
    crate::assert_mentions(&error, &["a.tmx, line 1", "door.tx, line 2", "from a template"]);
}

#[test]
fn no_damage_to_a_map_makes_the_reader_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let body = r#"<tileset firstgid="1" tilecount="4"/><layer name="collision" offsetx="7"><data encoding="csv"><chunk x="-2" y="3" width="2" height="1">1,2</chunk></data></layer>
        <objectgroup name="water"><object x="5" y="6" width="30" height="9" rotation="20"/><object><polyline points="1,2 30,4"/></object></objectgroup>"#;
    let mut loaded = 0;
    for orientation in ["orthogonal", "isometric", "staggered", "hexagonal"] {
        let good =
            tmx(&format!(r#"orientation="{orientation}" infinite="1" hexsidelength="4""#), body);
        let numbers: Vec<usize> = good.match_indices(char::is_numeric).map(|(at, _)| at).collect();
        for _ in 0..400 {
            let (mut text, at) = (good.clone(), *rng.choice(&numbers).unwrap());
            text.replace_range(
                at..=at,
                rng.choice([
                    "0",
                    "-1",
                    "2147483647",
                    "4294967295",
                    "-2147483648",
                    "999999",
                    "1e308",
                    "<",
                    "",
                ])
                .unwrap(),
            );
            loaded += usize::from(Map::parse(&text, "a.tmx".as_ref(), &Options::default()).is_ok());
        }
    }
    assert!((200..1400).contains(&loaded), "{loaded} of 1600 loaded");
}

#[test]
fn a_tile_object_has_its_tiles_size_offset_and_shapes() {
    let body = r#"<tileset firstgid="1" tilewidth="20" tileheight="20"><tileoffset x="10" y="-10"/>
        <tile id="0"><objectgroup><object width="3" height="3"/></objectgroup></tile></tileset>
        <objectgroup name="trees"><object gid="1" x="0" y="30"/><object gid="2" x="30" y="70" width="40" height="20"/></objectgroup>"#;
    let (mut by_shape, mut by_layer) = (Marks::default(), Marks::layer("trees"));
    (by_shape.tile_shapes, by_layer.except_tiles) = (true, vec![0]);
    let pictures = [by_shape, by_layer].map(|marks| {
        picture(&load(&[("a", &tmx(r#"orientation="orthogonal""#, body))], Some(marks)).unwrap())
    });
    assert_eq!(pictures[0], ".##..... .##..... ........ ........ ........ ........");
    assert_eq!(pictures[1], "........ ........ ........ ........ .....### .....###");
}

#[test]
fn a_tile_count_that_may_be_out_of_date_refuses_nothing() {
    let no_image =
        r#"tilecount="1" tilewidth="8" tileheight="8"><image width="16" height="16"/></tileset>"#;
    for tileset in [no_image, r#"source="grown.tsx"/>"#] {
        let map = crate::tmx(&crate::csv("collision", "4,0,0,0,0,0"))
            .replace("tilecount=\"10\"/>", tileset);
        assert_eq!(
            picture(
                &load(&[("a", &map), ("grown.tsx", "<tileset tilecount=\"1\"/>")], None).unwrap()
            ),
            "#.. ..."
        );
    }
}

#[test]
fn an_offset_loses_no_tile_of_an_infinite_staggered_map() {
    let body = r#"<tileset firstgid="1"/><layer name="collision" offsetx="5" offsety="5"><data encoding="csv">
        <chunk x="0" y="0" width="3" height="3">1,1,1,1,1,1,1,1,1</chunk></data></layer>"#;
    let map = load(&[("a", &tmx(r#"orientation="staggered" infinite="1""#, body))], None).unwrap();
    assert_eq!(map.terrain.count(Surface::BLOCKED), 9);
}

#[test]
fn on_every_grid_an_ellipse_marks_the_cells_whose_middles_it_holds() {
    let body = r#"<objectgroup name="collision"><object x="-6" y="3" width="42" height="42"><ellipse/></object></objectgroup>"#;
    for orientation in ["orthogonal", "staggered", "hexagonal"] {
        for axis in ["x", "y"] {
            let map = load(
                &[(
                    "a",
                    &tmx(
                        &format!(
                            r#"orientation="{orientation}" staggeraxis="{axis}" hexsidelength="4""#
                        ),
                        body,
                    ),
                )],
                None,
            )
            .unwrap();
            for cell in map.terrain.grid().cells() {
                let beyond = map
                    .tiled
                    .as_ref()
                    .unwrap()
                    .screen
                    .centre(cell)
                    .distance(DVec2::new(15.0, 24.0))
                    - 21.0;
                assert!(
                    beyond.abs() < 1.0
                        || map.terrain.surface(cell).has(Surface::BLOCKED) == (beyond < 0.0),
                    "{orientation} {axis} {cell:?}"
                );
            }
        }
    }
}

#[test]
fn a_capsule_has_round_ends_and_straight_sides() {
    let blocked = |shape: &str| {
        let body = format!(
            r#"<objectgroup name="collision"><object id="1" x="0" y="0" width="400" height="100">{shape}</object></objectgroup>"#
        );
        let text = format!(
            r#"<map orientation="orthogonal" width="40" height="10" tilewidth="10" tileheight="10">{body}</map>"#
        );
        load(&[("a.tmx", &text)], None).unwrap().terrain.count(Surface::BLOCKED)
    };
    let [ellipse, capsule, rectangle] = ["<ellipse/>", "<capsule/>", ""].map(blocked);
    assert!(
        ellipse < 350 && (372..=388).contains(&capsule) && rectangle == 400,
        "{ellipse} {capsule}"
    );
}

/// Tiled has a row every (33 - 17) / 2 + 17 pixels.
#[test]
fn hexagons_of_an_odd_height_and_side_do_not_drift() {
    let text = r#"<map orientation="hexagonal" width="2" height="99" tilewidth="32" tileheight="33" hexsidelength="17" staggeraxis="y" staggerindex="odd"/>"#;
    let screen = load(&[("a.tmx", text)], None).unwrap().tiled.unwrap().screen;
    assert_eq!(screen.cell_at(DVec2::new(16.0, 96.0 * 25.0 + 16.5)), Cell { col: 0, row: 96 });
}

#[test]
fn a_capsules_middle_is_that_of_its_box() {
    let object = r#"<objectgroup><object id="1" name="c" x="10" y="10" width="20" height="400"><capsule/></object></objectgroup>"#;
    let text = format!(
        r#"<map orientation="orthogonal" width="9" height="50" tilewidth="10" tileheight="10">{object}</map>"#
    );
    let middle = load(&[("a.tmx", &text)], None).unwrap().place("c").unwrap();
    assert!(DVec2::new(middle.x, middle.z).distance(DVec2::new(2.0, 21.0)) < 1e-6, "{middle}");
}
