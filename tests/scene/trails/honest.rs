//! What a character controller does is let stand, and observers see it.

use waystride::glam::DVec3;
use waystride::grid::Grid;
use waystride::proto::control::event::Kind;
use waystride::proto::correction::Reason;
use waystride::terrain::{Body, Terrain};

use super::rig::{Rig, face, ground, level, p, settings, shape, slab, solid};
use crate::commands::Commands;
use crate::world::{assert_near, field};

#[test]
fn it_runs_over_a_crack_and_jumps_a_gap_with_no_floor() {
    let parts = [[0.0, 10.0], [10.3, 20.0], [24.5, 40.0]].map(|x| slab(x, [-1.0, 0.0]));
    let mut rig = Rig::on(&parts, p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(20.2, 0.0, 5.0)) && rig.leap(p(6.0, 8.0, 0.0), 0.0));
    rig.assert_accepted();
}

#[test]
fn it_hangs_over_an_edge_and_jumps_a_moment_after_it() {
    let mut rig = Rig::on(
        &[slab([0.0, 10.0], [-1.0, 0.0]), slab([15.0, 30.0], [-1.0, 0.0])],
        p(9.0, 0.0, 1.0),
    );
    // The whole of a flat bottom is past the edge but its rim.
    assert!(rig.run_to(p(10.39, 0.0, 1.0)) && rig.run_to(p(10.39, 0.0, 9.0)));
    rig.stand(4.0);
    assert!(rig.arc(p(6.0, 0.0, 0.0), 0.12) && rig.leap(p(6.0, 8.0, 0.0), 0.0));
    rig.assert_accepted();
}

#[test]
fn it_climbs_stairs_and_a_ramp_and_jumps_onto_a_crate() {
    let steps = (0..6).map(|n| slab([10.0 + f64::from(n), 16.0], [0.0, 0.5 * f64::from(n + 1)]));
    let rest = [
        ground(),
        solid([16.0, 20.0], [2.0, 3.0], [0.0, 10.0], 4.0),
        slab([20.0, 30.0], [0.0, 7.0]),
        slab([26.0, 30.0], [7.0, 8.5]),
    ];
    let mut rig = Rig::on(&steps.chain(rest).collect::<Vec<_>>(), p(5.0, 0.0, 5.0));
    for step in 0..6 {
        // As engines do, it is lifted onto a step within one frame.
        assert!(rig.run_to(rig.position().with_x(9.6 + f64::from(step))));
        assert!(rig.frame(rig.position() + DVec3::Y * 0.5, true));
    }
    assert!(
        rig.run_to(p(15.8, 3.0, 5.0))
            && rig.run_to(p(19.8, 7.0, 5.0))
            && rig.run_to(p(23.5, 7.0, 5.0))
    );
    assert!(rig.leap(p(6.0, 8.0, 0.0), 8.5));
    rig.assert_accepted();
}

#[test]
fn it_rests_in_a_gully_whose_sides_are_both_too_steep() {
    let sides = [
        solid([10.0, 12.0], [4.0, 5.0], [0.0, 10.0], -5.0),
        solid([12.0, 14.0], [-1.0, 0.0], [0.0, 10.0], 5.0),
    ];
    let mut rig =
        Rig::on(&[&sides[..], &[slab([0.0, 10.0], [0.0, 5.0])]].concat(), p(9.0, 5.0, 2.0));
    assert!(rig.run_to(p(10.0, 5.0, 2.0)) && rig.leap(p(3.04, 0.0, 0.0), 0.68));
    rig.stand(5.0);
    assert!(rig.run_to(rig.position().with_z(9.0)));
    rig.assert_accepted();
}

#[test]
fn a_slide_may_be_faster_than_a_run() {
    // 50 degrees, and 60 m down.
    let (sine, cosine) = 50_f64.to_radians().sin_cos();
    let end_x = 10.0 + 60.0 * cosine / sine;
    let parts = [
        slab([0.0, 10.0], [59.0, 60.0]),
        solid([10.0, end_x], [59.0, 60.0], [0.0, 10.0], -60.0),
        slab([0.0, 120.0], [-1.0, 0.0]),
    ];
    let mut rig = Rig::on(&parts, p(9.0, 60.0, 5.0));
    assert!(rig.run_to(p(10.2, 60.0, 5.0)));
    let seconds = (2.0 * 60.0 / sine / (20.0 * sine)).sqrt();
    assert!(rig.play(seconds, false, |time| p(cosine, -sine, 0.0) * 10.0 * sine * time * time));
    let speed = 20.0 * sine * seconds * cosine;
    assert!(
        speed > 25.0
            && rig.play(speed / 40.0, true, |time| DVec3::X * (speed - 20.0 * time) * time)
    );
    rig.assert_accepted();
    let now_ms = rig.now_ms;
    assert_eq!(rig.pilot().max_speed(now_ms), 6.0, "it is not slowed for that either");
}

#[test]
fn one_long_frame_may_cut_a_corner() {
    let mut rig =
        Rig::on(&[ground(), solid([10.0, 20.0], [0.0, 4.0], [0.0, 5.0], 0.0)], p(9.6, 0.0, 4.7));
    rig.stand(1.0);
    assert!(rig.frame(p(10.3, 0.0, 5.4), true));
    rig.assert_accepted();
}

#[test]
fn the_back_of_a_face_stops_nothing_unless_the_level_is_two_sided() {
    let sheet = "v 10 0 0\nv 10 4 0\nv 10 4 10\nv 10 0 10\nf -4 -3 -2 -1\n".to_owned();
    for (from, to, two_sided, passes) in
        [(5.0, 15.0, false, true), (15.0, 5.0, false, false), (5.0, 15.0, true, false)]
    {
        let mut settings = settings();
        settings.two_sided = two_sided;
        let mut rig = Rig::new(settings, level(&[ground(), sheet.clone()]), p(from, 0.0, 5.0));
        assert_eq!(rig.run_to(p(to, 0.0, 5.0)), passes, "from {from}, {two_sided}");
    }
}

#[test]
fn a_character_that_falls_through_the_back_of_a_vault_may_be_pushed_aside() {
    let parts = [
        ground(),
        slab([0.0, 10.0], [0.0, 6.0]),
        face([10.0, 4.5, 11.5, 4.0]),
        face([11.5, 4.0, 13.0, 2.8]),
    ];
    let mut rig = Rig::on(&parts, p(9.0, 6.0, 5.0));
    assert!(rig.run_to(p(11.15, 6.0, 5.0)) && rig.arc(p(0.0, 0.0, 0.0), 0.55));
    for push in [p(0.3, -0.11, 0.0), p(0.0, -0.11, 0.8), p(0.0, -0.11, -0.8)] {
        assert!(rig.frame(rig.position() + push, false));
    }
    assert!(rig.leap(p(0.0, -11.0, 0.0), 0.0));
    rig.assert_accepted();
}

#[test]
fn a_character_that_passes_the_back_of_a_wall_is_not_stopped_by_the_edge_of_a_ledge_on_its_front() {
    let (wall, ledge) = (face([10.0, 4.9, 10.0, 9.0]), face([10.5, 4.72, 10.0, 4.9]));
    let parts = [ground(), solid([5.0, 15.0], [6.0, 7.0], [0.0, 10.0], -7.0), wall, ledge];
    let mut rig = Rig::on(&parts, p(6.0, 6.3, 5.0));
    assert!(rig.run_to(p(14.0, 0.7, 5.0)));
    rig.assert_accepted();
}

#[test]
fn a_fall_takes_time_and_observers_draw_it_where_it_is() {
    for speed in [0.0, 6.0] {
        let mut rig = Rig::on(&[ground(), slab([0.0, 10.0], [0.0, 30.0])], p(9.0, 30.0, 5.0));
        assert!(rig.run_to(p(10.5, 30.0, 5.0)));
        let (start, start_ms) = (rig.position(), rig.now_ms as f64);
        let truth = |time: f64| start + p(speed * time, -10.0 * time * time, 0.0);
        for frame in 1..=173 {
            assert!(rig.frame(truth(f64::from(frame) / 100.0), false));
            let render_ms = rig.now_ms as f64 - 100.0;
            if frame > 30 {
                let drawn = rig.view.unit(rig.hero.0).unwrap().position(render_ms);
                assert_near(drawn, truth((render_ms - start_ms) / 1000.0), 0.45);
            }
        }
        rig.frame(rig.position().with_y(0.0), true);
        rig.assert_accepted();
        let [landing] = rig.events(Kind::Landed)[..] else { panic!("one landing") };
        assert!(
            (landing.height - 30.0).abs() < 0.05 && landing.position.unwrap().y < 0.2,
            "{landing:?}"
        );
        assert!(rig.sent.len() < 16, "{} trails", rig.sent.len());
    }
}

#[test]
fn a_released_client_finds_the_arc_in_the_route_and_knows_of_the_jump() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(10.0, 0.0, 5.0)) && rig.leap(p(6.0, 8.0, 0.0), 0.0));
    rig.assert_accepted();
    let motion = rig.motions().into_iter().find(|motion| motion.leap.is_some()).unwrap();
    let heights: Vec<i32> = motion.route.chunks(3).map(|point| point[1]).collect();
    assert!(
        (150..=165).contains(heights.iter().max().unwrap()) && heights.last() == Some(&0),
        "{heights:?}"
    );
    assert!(motion.speed == 600 && motion.leap.unwrap().vertical_speed > 700);
    assert_eq!(rig.motions().last().unwrap().leap, None);
}

#[test]
fn stepping_down_is_no_landing() {
    let mut rig = Rig::on(&[ground(), slab([0.0, 10.0], [0.0, 0.4])], p(5.0, 0.4, 5.0));
    assert!(rig.run_to(p(10.3, 0.4, 5.0)) && rig.leap(p(6.0, 0.0, 0.0), 0.0));
    rig.assert_accepted();
    assert!(rig.events(Kind::Landed).is_empty());
}

#[test]
fn a_unit_that_falls_out_of_the_world_is_put_back_and_the_game_hears() {
    let hills = Terrain::open(Grid::new(10, 10, 1.0).unwrap())
        .with_heights(vec![0; 100], Body::default())
        .unwrap();
    for terrain in [level(&[slab([0.0, 10.0], [-1.0, 0.0])]), field(10), hills] {
        let mut rig = Rig::new(settings(), terrain, p(5.0, 0.0, 5.0));
        assert!(rig.run_to(p(10.4, 0.0, 5.0)) && !rig.arc(p(6.0, 0.0, 0.0), 3.0));
        rig.stand(3.0);
        let [event] = rig.events(Kind::LeftWorld)[..] else { panic!("one event") };
        assert!((-14.0..-10.0).contains(&event.position.unwrap().y), "{event:?}");
        assert!(rig.violations.is_empty() && rig.events(Kind::Landed).is_empty());
        assert_eq!(
            rig.corrections().iter().map(|it| it.reason()).collect::<Vec<_>>(),
            [Reason::Teleport]
        );
        assert!(
            rig.position().y == 0.0 && (8.0..=10.0).contains(&rig.position().x),
            "{}",
            rig.position()
        );
    }
}

#[test]
fn a_heightmap_is_judged_by_its_slopes_and_not_by_its_cells() {
    let grid = Grid::new(60, 10, 1.0).unwrap();
    // 42 degrees up to x = 30.5, and then 60.
    let floors =
        grid.cells().map(|cell| cell.col.min(30) * 90 + (cell.col - 30).max(0) * 173).collect();
    let terrain = Terrain::open(grid).with_heights(floors, Body::default()).unwrap();
    let mut rig = Rig::new(settings(), terrain, p(5.9, 0.0, 5.0));
    // The cell's floor is at 4.5 m, which is under the slope.
    assert_near(rig.position(), p(5.9, 5.0, 5.0), 0.02);
    assert!(rig.run_to(p(30.0, 26.69, 5.0)));
    rig.assert_accepted();
    assert!(!rig.run_to(p(40.0, 43.9, 5.0)));
    rig.assert_corrected(Reason::Jump, "more than a jump and a step");
}

#[test]
fn a_character_is_never_put_in_a_wall() {
    let leaning =
        shape(|[i, j, k]| p(20.0 + i as f64 * 5.0 + j as f64, j as f64 * 6.0, k as f64 * 10.0));
    let mut rig = Rig::on(&[ground(), slab([10.0, 11.0], [0.0, 4.0]), leaning], p(9.9, 0.0, 5.0));
    assert_near(rig.position(), p(9.6, 0.0, 5.0), 0.02);
    let hero = rig.hero;
    rig.run_to(p(9.0, 0.0, 5.0));
    rig.in_tick(|scene| scene.teleport(hero, p(19.9, 0.0, 5.0))).unwrap();
    rig.stand(0.5);
    assert!(
        (19.6..19.7).contains(&rig.position().x) && rig.position().y == 0.0,
        "{}",
        rig.position()
    );
    assert!(rig.run_to(p(15.0, 0.0, 5.0)) && rig.violations.is_empty());
}

#[test]
fn a_stall_is_forgiven_and_a_very_long_one_draws_one_correction_at_most() {
    for (stall_ms, most) in [(1000, 0), (1900, 0), (10_000, 1)] {
        let mut rig = Rig::new(settings(), field(400), p(5.0, 0.0, 5.0));
        rig.run_to(p(10.0, 0.0, 5.0));
        rig.arc(p(6.0, 8.0, 0.0), 0.3);
        rig.up_stall_ms = rig.now_ms + stall_ms;
        rig.leap(p(6.0, 2.0, 0.0), 0.0);
        for _ in 0..20 {
            rig.leap(p(6.0, 8.0, 0.0), 0.0);
        }
        rig.stand(1.0);
        assert!(rig.corrections().len() <= most, "{stall_ms}: {:?}", rig.violations);
        assert!(rig.position().x > 20.0);
        assert_near(rig.shown(), rig.position(), 0.02);
    }
}

#[test]
fn a_game_that_hangs_loses_no_trust() {
    let mut rig = Rig::new(settings(), field(400), p(5.0, 0.0, 5.0));
    // Each hang is in the air, and together they are far more than max_lag.
    for _ in 0..10 {
        assert!(rig.arc(p(6.0, 8.0, 0.0), 0.3));
        (0..90).for_each(|_| rig.pass());
        assert!(rig.leap(p(6.0, 2.0, 0.0), 0.0) && rig.run_to(rig.position() + DVec3::X));
    }
    (0..2000).for_each(|_| rig.pass());
    assert!(rig.run_to(rig.position() + DVec3::X) && rig.leap(p(6.0, 8.0, 0.0), 0.0));
    rig.assert_accepted();
}

#[test]
fn a_standing_character_sends_nothing_but_its_turns() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    rig.stand(20.0);
    assert!(rig.sent.is_empty());
    rig.character = rig.character.looking(-90.0, 30.0);
    rig.stand(5.0);
    assert_eq!(rig.sent.len(), 1);
    // It backs away, still looking the same way.
    assert!(rig.run_to(p(15.0, 0.0, 5.0)));
    let track = rig.view.unit(rig.hero.0).unwrap().latest();
    assert_eq!(
        (track.rotation(rig.now_ms as f64), track.pitch, track.speed.round()),
        (270, 30, 6.0)
    );
    rig.assert_accepted();
}

#[test]
fn stairs_that_are_stepped_in_one_frame_are_drawn_right_and_cost_nothing_extra() {
    for (rise, tread) in [(0.18, 0.28), (0.3, 0.3), (0.45, 0.5)] {
        let steps = (0..60)
            .map(f64::from)
            .map(|n| slab([10.0 + tread * n, 60.0], [rise * n, rise * (n + 1.0)]));
        let mut rig = Rig::on(&steps.chain([ground()]).collect::<Vec<_>>(), p(5.0, 0.0, 5.0));
        let at = |x: f64| p(x, ((x - 9.6) / tread).ceil().clamp(0.0, 60.0) * rise, 5.0);
        let (start_ms, frames) = (rig.now_ms as f64, (tread * 1000.0) as u32);
        for frame in 1..frames {
            assert!(rig.frame(at(5.0 + 0.06 * f64::from(frame)), true));
            let render_ms = rig.now_ms as f64 - 100.0;
            let drawn = rig.view.unit(rig.hero.0).unwrap().position(render_ms);
            let truth = at(5.0 + 0.006 * (render_ms - start_ms).max(0.0));
            // Nothing shows that these are stairs before the second step.
            let unseen_steps = if frame < 130 { 2.0 } else { 1.0 };
            assert!((drawn.y - truth.y).abs() <= unseen_steps * rise + 0.15, "{drawn} {truth}");
        }
        assert!(rig.sent.len() as u32 <= frames * 6 / 100, "{rise}: {} trails", rig.sent.len());
        rig.assert_accepted();
        assert!(
            !rig.heard
                .iter()
                .any(|event| matches!(event, waystride::proto::scene_event::Kind::Pace(_)))
        );
    }
}

#[test]
fn a_body_that_takes_no_steps_may_still_jump_a_little_too_high() {
    let mut settings = settings();
    settings.body.as_mut().unwrap().max_step = 0.0;
    let mut rig = Rig::new(settings, field(50), p(5.0, 0.0, 5.0));
    // With a skin of 8 cm, and what 20 frames a second add.
    assert!(rig.run_to(p(6.0, 0.08, 5.0)) && rig.leap(p(6.0, 8.5, 0.0), 0.08));
    rig.assert_accepted();
}
