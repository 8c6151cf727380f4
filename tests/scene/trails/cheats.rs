//! What no character controller does is corrected, once.

use waystride::glam::DVec3;
use waystride::grid::Grid;
use waystride::proto::client_frame::Request;
use waystride::proto::control::GrantLaunch;
use waystride::proto::control::event::Kind;
use waystride::proto::correction::Reason;
use waystride::proto::{Point, Stop};
use waystride::terrain::{Body, Terrain};

use super::rig::{Rig, ground, p, settings, shape, slab, solid};
use crate::world::field;

fn chasm() -> Vec<String> {
    vec![
        slab([0.0, 10.0], [-1.0, 0.0]),
        slab([21.0, 80.0], [-1.0, 0.0]),
        slab([0.0, 80.0], [-31.0, -30.0]),
    ]
}

#[test]
fn walls_slits_and_ducts_stop_it() {
    let slit = vec![
        solid([10.0, 11.0], [0.0, 4.0], [0.0, 4.8], 0.0),
        solid([10.0, 11.0], [0.0, 4.0], [5.2, 10.0], 0.0),
    ];
    for wall in [
        vec![slab([10.0, 10.02], [0.0, 4.0])],
        slit,
        vec![slab([10.0, 20.0], [1.5, 4.0])],
        vec![slab([10.0, 20.0], [0.0, 0.8])],
    ] {
        // A stop just where it touches must not count as being inside already.
        for pause_x in [9.0, 9.75, 9.85] {
            let mut rig = Rig::on(&[vec![ground()], wall.clone()].concat(), p(5.0, 0.0, 5.0));
            if rig.run_to(p(pause_x, 0.0, 5.0)) {
                rig.stand(0.6);
            }
            if rig.violations.is_empty() {
                assert!(!rig.run_to(p(25.0, 0.0, 5.0)));
            }
            rig.assert_corrected(Reason::Blocked, "runs into the level");
            assert!(rig.position().x < 10.0);
        }
    }
}

#[test]
fn it_cannot_sink_through_a_floor_or_wade_in_it() {
    let mut rig = Rig::on(
        &[slab([0.0, 80.0], [-0.1, 0.0]), slab([0.0, 80.0], [-9.0, -8.0])],
        p(5.0, 0.0, 5.0),
    );
    assert!(!rig.play(3.0, true, |time| -DVec3::Y * time));
    rig.assert_corrected(Reason::Blocked, "runs into the level");
    assert!(rig.position().y.abs() < 0.03);

    // That would take it under a beam that is too low.
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(6.0, -0.35, 5.0)) && !rig.run_to(p(40.0, -0.35, 5.0)));
    rig.assert_corrected(Reason::Jump, "higher than a unit can be");
}

#[test]
fn it_cannot_walk_up_a_steep_slope_or_jump_its_way_up() {
    for degrees in [50_f64, 60.0, 80.0] {
        let run = 20.0 / degrees.to_radians().tan();
        let parts = [ground(), solid([10.0, 10.0 + run], [-1.0, 0.0], [0.0, 10.0], 20.0)];
        for hop in [0.0, 0.5] {
            let mut rig = Rig::on(&parts, p(9.5, 0.0, 5.0));
            let climb = |time: f64| {
                p(run / 20.0, 1.0, 0.0) * 3.0 * time + DVec3::Y * hop * (time * 6.0).sin().abs()
            };
            assert!(!rig.play(6.0, true, climb));
            rig.assert_corrected(Reason::Jump, "");
            assert!(rig.position().y < 0.5, "{degrees}: {}", rig.position());
        }
    }
}

#[test]
fn the_seams_of_a_wall_are_no_ledges() {
    let bricks = (0..20).map(|n| slab([10.0, 12.0], [f64::from(n), f64::from(n + 1)]));
    let mut rig = Rig::on(&bricks.chain([ground()]).collect::<Vec<_>>(), p(9.0, 0.0, 5.0));
    assert!(rig.run_to(p(9.72, 0.0, 5.0)));
    assert!(!(0..10).all(|_| rig.leap(p(0.0, 8.0, 0.0), rig.position().y + 1.0)));
    rig.assert_corrected(Reason::Jump, "");
}

#[test]
fn it_cannot_hang_on_a_wall_or_glide_along_one() {
    for lean in [0.0, 0.2, 0.58] {
        // Along the side of the chasm, at 90, 79 and 60 degrees.
        let wall = shape(|[i, j, k]| {
            p(
                80.0 * i as f64,
                40.0 * j as f64 - 20.0,
                10.5 + 30.0 * k as f64 + lean * (40.0 * j as f64 - 20.0),
            )
        });
        let z = 10.5 - 0.4 * lean.hypot(1.0) + 0.4 * lean;
        for way in [DVec3::X * 6.0, DVec3::ZERO] {
            let mut rig = Rig::on(&[chasm(), vec![wall.clone()]].concat(), p(8.0, 0.0, 9.0));
            assert!(rig.run_to(p(9.0, 0.0, z)) && rig.run_to(p(11.5, 0.0, z)));
            assert!(!rig.play(5.0, false, |time| way * time), "{lean} {way}");
            rig.assert_corrected(Reason::Jump, "higher than a unit can be");
        }
    }
}

#[test]
fn it_cannot_hover_fall_slowly_or_jump_in_the_air() {
    let tricks: [fn(&mut Rig) -> bool; 5] = [
        |rig| rig.play(3.0, true, |time| p(6.0 * time, 0.3, 0.0)),
        |rig| {
            rig.arc(p(6.0, 8.0, 0.0), 0.4) && rig.play(3.0, false, |time| p(6.0, -1.5, 0.0) * time)
        },
        |rig| rig.arc(p(6.0, 8.0, 0.0), 0.4) && rig.leap(p(6.0, 8.0, 0.0), 0.0),
        |rig| rig.arc(p(6.0, 8.0, 0.0), 0.7) && rig.leap(p(6.0, 8.0, 0.0), 0.0),
        |rig| rig.leap(p(0.0, 10.0, 0.0), 0.0),
    ];
    for trick in tricks {
        let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
        assert!(!trick(&mut rig));
        rig.assert_corrected(Reason::Jump, "");
        assert!(rig.position().x < 5.9 && rig.position().y == 0.0, "{}", rig.position());
    }
}

#[test]
fn leaving_out_the_points_over_a_chasm_hides_nothing() {
    let mut rig = Rig::on(&chasm(), p(9.0, 0.0, 5.0));
    rig.stand(2.0);
    let trail =
        super::requests::trail(&mut rig, &[(p(9.0, 0.0, 5.0), 100), (p(22.0, 0.0, 5.0), 2000)]);
    rig.send(trail);
    rig.assert_corrected(Reason::Jump, "higher than a unit can be");
}

#[test]
fn a_glide_cannot_be_squeezed_into_the_time_of_a_jump() {
    let mut rig = Rig::on(&chasm(), p(9.0, 0.0, 5.0));
    rig.stand(2.0);
    let points = [(p(9.0, 0.0, 5.0), 2000), (p(15.5, 1.6, 5.0), 400), (p(22.0, 0.0, 5.0), 400)];
    let trail = super::requests::trail(&mut rig, &points);
    rig.send(trail);
    rig.assert_corrected(Reason::TooFast, "in the trail's own time");
}

#[test]
fn a_clock_may_be_neither_slow_nor_fast() {
    for (factor, reason, words) in [
        (0.5, Reason::Jump, "less than has passed"),
        (2.0, Reason::TooFast, "more than has passed"),
    ] {
        let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
        rig.tamper = Box::new(move |trail| {
            trail.elapsed_ms.iter_mut().for_each(|ms| *ms = (f64::from(*ms) * factor) as u32)
        });
        // Each jump looks right by the times that it is given.
        let jump = |time: f64| DVec3::Y * (8.0 - 10.0 * time * factor) * time * factor;
        assert!(
            !(0..10)
                .all(|_| rig.play(0.8 / factor, false, jump) && rig.frame(rig.position(), true))
        );
        rig.assert_corrected(reason, words);
    }
}

#[test]
fn silence_does_not_keep_a_unit_in_the_air() {
    let mut rig = Rig::on(&chasm(), p(5.0, 0.0, 5.0));
    rig.tamper = Box::new(|trail| (trail.gravity, trail.velocity) = (0, Some(Point::default())));
    assert!(rig.run_to(p(10.0, 0.0, 5.0)) && rig.arc(p(6.0, 8.0, 0.0), 0.5));
    (0..120).for_each(|_| rig.pass());
    assert!(rig.shown().y < -5.0, "it is shown to fall, whatever it said: {}", rig.shown());
    (0..200).for_each(|_| rig.pass());
    assert_eq!(rig.shown().y, 0.0);
    rig.assert_corrected(Reason::Jump, "no trail came");
    assert!(rig.position().x <= 10.0 && rig.position().y == 0.0);
}

#[test]
fn a_forecast_takes_it_nowhere() {
    // It says that it runs on over the chasm, and then it is silent or it reconnects.
    for reconnects in [false, true] {
        let mut rig = Rig::on(&chasm(), p(8.0, 0.0, 5.0));
        rig.tamper = Box::new(|trail| trail.velocity = Some(Point { x: 90_000, y: 90_000, z: 0 }));
        assert!(rig.run_to(p(10.0, 0.0, 5.0)));
        rig.stand(0.5);
        (0..60).for_each(|_| rig.pass());
        assert!((11.0..14.0).contains(&rig.shown().x) && rig.shown().y < 4.0, "{}", rig.shown());
        if reconnects {
            rig.resume()
        } else {
            (0..300).for_each(|_| rig.pass())
        }
        assert_eq!(rig.shown(), p(10.0, 0.0, 5.0));
    }
}

#[test]
fn neither_a_fault_nor_a_new_connection_undoes_a_long_fall() {
    let escapes: [fn(&mut Rig); 2] =
        [|rig| _ = rig.play(2.0, false, |time| DVec3::Z * 50.0 * time), Rig::resume];
    for escape in escapes {
        let mut rig = Rig::on(&chasm(), p(8.0, 0.0, 5.0));
        assert!(rig.run_to(p(10.5, 0.0, 5.0)) && rig.arc(p(3.0, 0.0, 0.0), 1.2));
        escape(&mut rig);
        rig.stand(1.0);
        let [landing] = rig.events(Kind::Landed)[..] else { panic!("one landing") };
        assert_eq!((rig.position().y, landing.height), (-30.0, 30.0));
    }
}

#[test]
fn speed_is_charged_to_the_account_that_routes_use() {
    let mut rig = Rig::new(settings(), field(2000), p(5.0, 0.0, 5.0));
    rig.stand(60.0);
    assert!(!rig.play(10.0, true, |time| DVec3::X * 30.0 * time));
    rig.stand(0.1);
    // One max_lag, the correction limit, and the time that it took.
    assert!(rig.position().x < 5.0 + 12.0 + 3.0 + 5.0, "{}", rig.position());
    assert!(matches!(rig.violations[..], [(Reason::TooFast, _)]));
}

#[test]
fn neither_a_floor_behind_a_wall_nor_a_hairline_ledge_can_be_stood_on() {
    let inside =
        (1..10).map(|n| slab([10.2, 12.0], [2.0 * f64::from(n) - 0.1, 2.0 * f64::from(n)]));
    let tower = inside.chain([slab([10.0, 10.2], [0.0, 20.0])]).collect();
    let setbacks = (0..10)
        .map(f64::from)
        .map(|n| slab([10.0 + 0.005 * n, 12.0], [2.0 * n, 2.0 * n + 2.0]))
        .collect();
    for wall in [tower, setbacks] {
        let mut rig = Rig::on(&[wall, vec![ground()]].concat(), p(9.0, 0.0, 5.0));
        assert!(rig.run_to(p(9.72, 0.0, 5.0)));
        assert!(!(0..9).all(|_| rig.leap(p(0.0, 9.0, 0.0), rig.position().y + 2.0)));
        rig.assert_corrected(Reason::Jump, "");
    }
}

#[test]
fn sunken_feet_take_no_head_under_a_beam() {
    for depth in [0.18, 0.45] {
        let mut rig = Rig::on(&[ground(), slab([10.0, 12.0], [1.5, 4.0])], p(9.0, 0.0, 5.0));
        assert!(rig.run_to(p(9.5, -depth, 5.0)) && !rig.run_to(p(20.0, -depth, 5.0)));
        rig.assert_corrected(Reason::Blocked, "runs into the level");
    }
}

#[test]
fn a_step_counts_once_in_a_jump() {
    let mut rig = Rig::on(&[ground(), slab([10.0, 10.1], [0.0, 2.5])], p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(7.2, 0.0, 5.0)) && !rig.leap(p(6.0, 9.4, 0.0), 0.0));
    rig.assert_corrected(Reason::Blocked, "runs into the level");
}

#[test]
fn it_cannot_drop_in_no_time() {
    let mut rig = Rig::on(&chasm(), p(9.0, 0.0, 5.0));
    assert!(rig.run_to(p(10.6, 0.0, 5.0)) && rig.frame(p(10.7, -30.0, 5.0), true));
    rig.assert_corrected(Reason::Jump, "faster than any fall");
}

#[test]
fn hopping_does_not_keep_the_speed_of_a_launch() {
    let mut rig = Rig::new(settings(), field(2000), p(5.0, 0.0, 5.0));
    rig.order(GrantLaunch { velocity: Some(p(14.0, 8.0, 0.0).into()), valid_ms: 1000 });
    rig.stand(0.1);
    let now_ms = rig.now_ms;
    let velocity = rig.pilot().launch(now_ms).unwrap();
    assert!(rig.leap(velocity, 0.0) && !(0..3).all(|_| rig.leap(velocity, 0.0)));
    rig.assert_corrected(Reason::TooFast, "");
}

#[test]
fn the_way_under_a_heightmap_leads_to_no_cliff_top() {
    let grid = Grid::new(40, 40, 1.0).unwrap();
    let floors = grid.cells().map(|cell| if cell.col >= 8 { 5000 } else { 0 }).collect();
    let terrain = Terrain::open(grid).with_heights(floors, Body::default()).unwrap();
    let mut rig = Rig::new(settings(), terrain, p(2.0, 0.0, 5.0));
    assert!(
        rig.run_to(p(-0.7, 0.0, 5.0))
            && rig.arc(DVec3::ZERO, 0.45)
            && !rig.arc(p(6.0, -9.0, 0.0), 3.0)
    );
    rig.resume();
    assert_eq!((rig.position().y, rig.events(Kind::LeftWorld).len()), (0.0, 1));
}

#[test]
fn a_fall_that_ends_under_the_floor_or_in_a_route_is_still_a_fall() {
    for by_route in [false, true] {
        let mut rig = Rig::on(&chasm(), p(9.0, 0.0, 5.0));
        assert!(rig.run_to(p(10.6, 0.0, 5.0)) && rig.arc(p(1.0, 0.0, 0.0), 1.7));
        let (unit, epoch, floor) = (rig.hero.0, rig.pilot().epoch(), rig.position().with_y(-30.0));
        if by_route {
            rig.send(Request::Stop(Stop {
                unit,
                epoch,
                position: Some(floor.into()),
                ..Stop::default()
            }));
        } else {
            for points in [&[(floor - DVec3::Y * 0.3, 250)][..], &[]] {
                let trail = super::requests::trail(&mut rig, points);
                rig.send(trail);
            }
        }
        (0..20).for_each(|_| rig.pass());
        assert_eq!(
            rig.events(Kind::Landed).iter().map(|event| event.height.round()).collect::<Vec<_>>(),
            [30.0]
        );
    }
}

#[test]
fn standing_on_a_steep_slope_is_named_as_that() {
    let mut rig =
        Rig::on(&[ground(), solid([10.0, 14.0], [-1.0, 0.0], [0.0, 10.0], 5.7)], p(9.0, 0.0, 5.0));
    assert!(rig.run_to(p(9.8, 0.0, 5.0)) && rig.run_to(p(10.8, 1.43, 5.0)));
    rig.stand(4.0);
    rig.run_to(p(10.7, 1.3, 5.0));
    rig.assert_corrected(Reason::Jump, "steeper than max_slope");
}

#[test]
fn a_long_line_may_graze_a_corner_but_not_go_through_it() {
    let mut rig =
        Rig::on(&[ground(), solid([10.0, 20.0], [0.0, 4.0], [0.0, 5.0], 0.0)], p(9.3, 0.0, 4.28));
    rig.stand(1.0);
    rig.frame(p(10.72, 0.0, 5.7), true);
    rig.assert_corrected(Reason::Blocked, "runs into the level");
}
