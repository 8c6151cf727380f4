//! `waystride sim --traces`, and the files that it reads.

use std::fs;
use std::io::Write;

use serde_json::Value;
use waystride::glam::DVec3;
use waystride::sim::traces::{Frame, parse};

use crate::{assert_mentions, waystride};

#[test]
fn csv_is_read_as_engines_and_spreadsheets_write_it() {
    let frame = |time, x, on_floor| Frame { time, position: DVec3::new(x, -0.5, 3.0), on_floor };
    for text in [
        "t,x,y,z,on_floor\n0,1.25,-0.5,3,1\n0.5,2,-0.5,3,0",
        "t,x,y,z,on_floor\r0,1.25,-0.5,3,true\r0.5,2,-0.5,3,false\r",
        "sep=;\r\nRun 4;;\r\n\r\nT;X;Y;Z;On_Floor;\r\n0;1,25;-0,5;3;TRUE;\r\n;;;;;\r\n0,5;2;-0,5;3;FALSE;\r\n",
        "\"name\",\"z\",\"y\",\"x\",\"time\",\"on_floor\"\n\"a,b\",\"3\",\"-0,5\",\"1,25\",\"0\",\"1\"\nc,3,\"-0,5\",2,\"0,5\",0",
        "t\tx\ty\tz\ton_floor\n0.0\t1.25E+00\t−0.5\t+3\t1.0\n5e-1\t2\t-.5\t3.\t0.0\n\n\n",
        "t, \"x\", y, z, on_floor\n0, \"1.25\", -0.5, 3, True\n0.5, 2, -0.5, 3, False",
    ] {
        assert_eq!(
            parse(text),
            Ok(vec![frame(0.0, 1.25, Some(true)), frame(0.5, 2.0, Some(false))]),
            "{text}"
        );
    }
    assert_eq!(
        parse("t,x,y,z\n7,1,-0.5,3\n7,2,-0.5,3"),
        Ok(vec![frame(7.0, 1.0, None), frame(7.0, 2.0, None)])
    );
}

#[test]
fn a_bad_row_is_named_by_its_line() {
    for line_break in ["\n", "\r\n", "\r"] {
        for (row, words) in [
            ("2,1,two,3,1", "its y is \"two\", which is not a number"),
            ("2,1,NaN,3,1", "not a number"),
            ("2,1,2", "it has no z"),
            ("2,5,1,5,2,3,1", "a dot for decimals"),
            ("2,\"1,234\",2,3,1", "no mark for thousands"),
            ("0.5,1,2,3,1", "in order"),
            ("100000,1,2,3,1", "in seconds"),
            ("2,1e9,2,3,1", "in metres"),
            ("2,1,2,3,maybe", "write 1 or 0"),
        ] {
            let text = ["t,x,y,z,on_floor", "1.0,1,2,3,1", "", row, "3,1,2,3,1"].join(line_break);
            assert_mentions(&parse(&text).unwrap_err(), &["line 4:", words]);
        }
    }
    assert_mentions(&parse("0,1,2,3\n1,1,2,3").unwrap_err(), &["t, x, y and z"]);
    assert_mentions(&parse("t,x,y,z\n").unwrap_err(), &["fewer than two rows"]);
}

/// Ten seconds of running along x, with a jump after the first, and some height added after the fifth.
fn trace(hover: f64) -> String {
    let row =
        |frame| {
            let time = f64::from(frame) / 60.0;
            let y = ((8.0 - 10.0 * (time - 1.0)) * (time - 1.0))
                .max(if (5.0..7.0).contains(&time) { hover } else { 0.0 });
            format!("{:.3},{:.3},{y:.3},5\r\n", time + 100.0, 5.0 + 6.0 * time)
        };
    std::iter::once("\u{feff}t,x,y,z\r\n".into()).chain((0..=600).map(row)).collect()
}

#[test]
fn traces_are_played_in_their_scenes_and_each_correction_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sim) = (folder.path(), |arguments: &str| {
        waystride(folder.path(), &format!("sim --traces {arguments}"))
    });
    let scenes = "[[scene]]\nname = \"tiny\"\nsize = [2, 2]\n[[scene]]\nname = \"поле\"\nsize = [99, 9]\n[scene.body]";
    fs::write(path.join("config.toml"), scenes).unwrap();
    fs::create_dir_all(path.join("runs/поле")).unwrap();
    assert_mentions(&sim("runs").unwrap_err(), &["no .csv or .csv.gz file"]);

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(trace(0.0).as_bytes()).unwrap();
    fs::write(path.join("runs/поле/honest.CSV.GZ"), packed.finish().unwrap()).unwrap();
    fs::write(path.join("runs/поле/notes.txt"), "not a trace").unwrap();
    let reports = |arguments| {
        sim(arguments)
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect::<Vec<Value>>()
    };
    let honest = reports("runs --json");
    assert_eq!(
        honest
            .iter()
            .map(|it| (it["link"].as_str(), it["corrections"].as_u64()))
            .collect::<Vec<_>>(),
        ["lan", "wifi", "mobile"].map(|link| (Some(link), Some(0)))
    );
    assert!((honest[0]["hours"].as_f64().unwrap() * 3600.0 - 10.0).abs() < 0.01);
    assert!((4.0..6.0).contains(&honest[0]["requests_per_second"].as_f64().unwrap()));
    for error in ["error_across_m", "error_height_m"] {
        let [lan, mobile] = [0, 2].map(|link| honest[link][error]["p99"].as_f64().unwrap());
        assert!(lan <= 0.3 && mobile > 0.5, "{error}: {lan} and {mobile}");
    }

    fs::write(path.join("runs/поле/hover.csv"), trace(1.0)).unwrap();
    let [report] = &reports("runs --link wifi --json")[..] else { panic!("one object") };
    let corrected = &report["corrected"][0];
    assert_eq!(
        (report["corrections"].as_u64(), corrected["reason"].as_str()),
        (Some(1), Some("jump"))
    );
    assert!(
        corrected["trace"].as_str().unwrap().ends_with("hover.csv")
            && (105.5..106.5).contains(&corrected["t"].as_f64().unwrap())
    );
    assert!(
        report["hours"].as_f64().unwrap() * 3600.0 > 18.0,
        "the trace is taken up again: {report}"
    );
    assert_mentions(
        &sim("runs --link lan").unwrap(),
        &["hover.csv\" at t = 10", "higher than a unit can be"],
    );

    assert_mentions(
        &sim("runs --scene tiny").unwrap_err(),
        &["honest.CSV.GZ", "cannot start in the scene \"tiny\""],
    );
    fs::write(path.join("runs/поле/bad.csv"), "t,x,y,z\n0,1,0,1\n1,x,0,1").unwrap();
    assert_mentions(&sim("runs").unwrap_err(), &["bad.csv, line 3"]);
}
