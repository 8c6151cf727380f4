//! What the game lets one character do.

use waystride::glam::{DVec2, DVec3};
use waystride::proto::control::{Command, GrantDash, GrantLaunch, SetBody, SetFlying, SetSpeed};
use waystride::proto::correction::Reason;
use waystride::scene::{CommandError, Destination};

use super::rig::{Rig, ground, level, p, settings, slab};
use crate::world::field;

#[test]
fn a_small_body_fits_and_may_be_used_until_its_client_can_have_heard_of_the_next() {
    for (wait, fits) in [(2.5, true), (4.5, false)] {
        let mut rig = Rig::on(&[ground(), slab([10.0, 12.0], [1.0, 4.0])], p(9.0, 0.0, 5.0));
        rig.order(SetBody { height: Some(0.9), ..SetBody::default() });
        assert!(rig.run_to(p(13.0, 0.0, 5.0)));
        assert_eq!(rig.pilot().body().map(|body| (body.height, body.radius)), Some((0.9, 0.4)));
        rig.order(SetBody::default());
        rig.stand(wait);
        assert_eq!(rig.pilot().body().unwrap().height, 1.8);
        assert_eq!(rig.run_to(p(7.0, 0.0, 5.0)), fits);
    }
}

#[test]
fn a_large_body_does_not_fit_where_the_usual_one_does() {
    let mut rig = Rig::on(&[ground(), slab([10.0, 12.0], [2.0, 4.0])], p(5.0, 0.0, 5.0));
    rig.order(SetBody { height: Some(2.8), radius: Some(0.9), ..SetBody::default() });
    rig.stand(4.5);
    assert!(!rig.run_to(p(20.0, 0.0, 5.0)));
    rig.assert_corrected(Reason::Blocked, "radius and height");
}

#[test]
fn air_jumps_are_counted_and_come_back_on_landing() {
    let jumps = |rig: &mut Rig, count| {
        (1..count).all(|_| rig.arc(p(3.0, 8.0, 0.0), 0.4)) && rig.leap(p(3.0, 8.0, 0.0), 0.0)
    };
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    rig.order(SetBody { air_jumps: Some(2), ..SetBody::default() });
    assert!(jumps(&mut rig, 3) && jumps(&mut rig, 3));
    rig.assert_accepted();
    assert!(!jumps(&mut rig, 4));
    rig.assert_corrected(Reason::Jump, "");
}

#[test]
fn a_glide_may_be_as_slow_as_the_game_says() {
    for (sink, passes) in [(2.0, true), (1.0, false)] {
        let mut rig = Rig::on(&[ground(), slab([0.0, 10.0], [0.0, 20.0])], p(9.0, 20.0, 5.0));
        rig.order(SetBody { glide_speed: Some(2.0), ..SetBody::default() });
        assert!(rig.run_to(p(10.4, 20.0, 5.0)));
        assert_eq!(rig.play(9.9, false, |time| p(6.0, -sink, 0.0) * time), passes);
        if passes {
            assert!(
                rig.sent.len() < 50,
                "observers are told that it glides: {} trails",
                rig.sent.len()
            );
            assert!((rig.shown().y - rig.position().y).abs() < 0.2);
        }
    }
}

#[test]
fn a_launch_is_used_once_and_carries_its_speed() {
    let parts = [ground(), slab([30.0, 80.0], [0.0, 8.0])];
    let (velocity, mut rig) = (p(20.0, 20.0, 0.0), Rig::on(&parts, p(2.0, 0.0, 5.0)));
    assert_eq!(rig.pilot().launch(0), None);
    // The news is as late as it can be.
    rig.down_stall_ms = rig.now_ms + 1900;
    rig.order(GrantLaunch { velocity: Some(velocity.into()), valid_ms: 100 });
    rig.stand(1.9);
    let now_ms = rig.now_ms;
    assert_eq!([rig.pilot().launch(now_ms), rig.pilot().launch(now_ms)], [Some(velocity), None]);
    rig.up_stall_ms = rig.now_ms + 1500;
    assert!(rig.leap(velocity, 8.0));
    rig.assert_accepted();

    let id = rig.sent.iter().map(|trail| trail.launch).max().unwrap();
    rig.tamper = Box::new(move |trail| trail.launch = id);
    assert!(rig.run_to(rig.position() + DVec3::X * 3.0) && !rig.leap(p(0.0, 20.0, 0.0), 8.0));
    rig.assert_corrected(Reason::Jump, "more than a jump and a step");
}

#[test]
fn a_dash_is_fast_and_level_for_its_distance_only() {
    let parts = [slab([0.0, 10.0], [-1.0, 0.0]), slab([18.0, 200.0], [-1.0, 0.0])];
    let mut rig = Rig::on(&parts, p(9.0, 0.0, 5.0));
    rig.order(GrantDash { distance: 10.0, speed: 25.0, valid_ms: 1000 });
    rig.stand(0.1);
    let now_ms = rig.now_ms;
    assert!(rig.pilot().dash(DVec2::X, now_ms));
    assert_eq!([399, 400].map(|ms| rig.pilot().max_speed(now_ms + ms)), [25.0, 6.0]);
    assert!(rig.play(0.4, false, |time| DVec3::X * 25.0 * time));
    rig.assert_accepted();
    assert!(!rig.play(3.0, true, |time| DVec3::X * 25.0 * time));
    assert!(matches!(rig.violations[..], [(Reason::TooFast, _)]));
}

#[test]
fn a_flier_goes_anywhere_but_through_walls_and_is_put_down_after() {
    let mut rig = Rig::on(&[ground(), slab([20.0, 21.0], [0.0, 10.0])], p(5.0, 0.0, 5.0));
    rig.order(SetFlying { flying: true });
    rig.stand(0.2);
    assert!(
        rig.play(2.0, false, |time| p(6.0, 6.0, 0.0) * time)
            && rig.play(5.0, false, |_| DVec3::ZERO)
    );
    assert!(
        rig.run_to(p(25.0, 12.0, 5.0)) && rig.play(1.0, false, |time| p(0.0, -7.0, 0.0) * time)
    );
    rig.assert_accepted();
    assert!(!rig.run_to(p(10.0, 5.0, 5.0)));
    rig.assert_corrected(Reason::Blocked, "runs into the level");
    assert_eq!(rig.position().y, 5.0);
    rig.order(SetFlying { flying: false });
    rig.stand(4.0);
    assert!(
        rig.position().y == 0.0 && rig.position().x > 21.3 && rig.violations.len() == 1,
        "{}",
        rig.position()
    );
}

#[test]
fn a_slow_that_comes_late_is_no_fault_and_one_that_is_ignored_is() {
    let mut rig = Rig::new(settings(), field(2000), p(5.0, 0.0, 5.0));
    rig.down_stall_ms = rig.now_ms + 1500;
    rig.order(SetSpeed { multiplier: Some(0.25) });
    for _ in 0..2000 {
        let now_ms = rig.now_ms;
        let step = DVec3::X * rig.pilot().max_speed(now_ms) / 100.0;
        assert!(rig.frame(rig.position() + step, true));
    }
    rig.assert_accepted();
    assert!(!rig.run_to(p(200.0, 0.0, 5.0)));
}

#[test]
fn a_body_goes_with_its_unit_to_another_scene() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    rig.order(SetBody { air_jumps: Some(1), ..SetBody::default() });
    let mut settings = settings();
    settings.body.as_mut().unwrap().gravity = 10.0;
    let mut next = waystride::scene::Scene::new(settings, level(&[ground()]).into()).unwrap();
    let hero = rig.hero;
    let handoff = rig.in_tick(|scene| scene.depart(hero)).unwrap();
    next.advance(rig.now_ms);
    rig.hero = next.arrive(handoff, &Destination::new("test")).unwrap();
    rig.scene = next;
    rig.stand(0.2);
    assert_eq!(rig.pilot().body().map(|body| (body.air_jumps, body.gravity)), Some((1, 10.0)));
}

#[test]
fn a_body_or_a_launch_that_is_out_of_range_is_refused() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    let launch = |y: f64, valid_ms| GrantLaunch { velocity: Some(p(0.0, y, 0.0).into()), valid_ms };
    for (command, words) in [
        (
            Command::on("ada", SetBody { gravity: Some(-9.8), ..SetBody::default() }),
            "no minus sign",
        ),
        (Command::on("ada", SetBody { radius: Some(f64::NAN), ..SetBody::default() }), "a radius"),
        (Command::on("ada", launch(f64::NAN, 0)), "200 m/s"),
        (Command::on("ada", launch(5.0, u32::MAX)), "an hour"),
        (Command::on("ada", GrantLaunch::default()), "`velocity`"),
    ] {
        let error = rig.in_tick(|scene| scene.try_execute(&command)).unwrap_err();
        assert!(matches!(error, CommandError::Invalid(rule) if rule.contains(words)), "{error}");
    }
}
