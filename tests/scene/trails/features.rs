//! Trails together with the rest of a scene.

use waystride::glam::{DVec2, DVec3};
use waystride::proto::Gait;
use waystride::proto::control::event::Kind;
use waystride::proto::control::{
    Command, FindUnits, Halt, KnockBack, MoveTo, Ride, SetRooted, find_units,
};
use waystride::proto::correction::Reason;
use waystride::scene::{Settings, Validation};
use waystride::terrain::{Surface, Zone, ZoneClass};

use super::rig::{Rig, ground, level, p, settings, slab, solid};
use crate::commands::Commands;
use crate::world::{assert_near, field, no_sprint, painted, when};

fn zone(name: &str, class: ZoneClass, [low, high]: [f64; 2]) -> Zone {
    Zone::new(
        name,
        class,
        [[low, 0.0], [high, 0.0], [high, 10.0], [low, 10.0]].map(DVec2::from).into(),
    )
}

fn with_zones(zones: Vec<Zone>) -> Settings {
    let mut settings = settings();
    settings.zones = zones;
    settings
}

/// Runs along x as fast as the SDK says that it may.
fn run_flat_out(rig: &mut Rig, to_x: f64) {
    while rig.position().x < to_x {
        let now_ms = rig.now_ms;
        let step = DVec3::X * rig.pilot().max_speed(now_ms) / 100.0;
        assert!(rig.frame(rig.position() + step, true), "{:?}", rig.violations);
    }
}

fn gaits(rig: &Rig) -> Vec<Gait> {
    rig.events(Kind::GaitChanged).iter().map(|event| event.gait()).collect()
}

#[test]
fn it_sprints_and_swims_with_a_body_and_on_a_flat_map_without_one() {
    let lake = || painted(200, |col, _| when((60..70).contains(&col), Surface::DEEP));
    for body in [None, settings().body] {
        let mut settings = Settings::new("test");
        settings.body = body;
        let mut rig = Rig::new(settings, lake(), p(5.0, 0.0, 5.0));
        let start_ms = rig.now_ms;
        run_flat_out(&mut rig, 80.0);
        // 18 m of run-up, 37 of sprint, 10 of water and 10 of running.
        assert!(
            (12_000..12_700).contains(&(rig.now_ms - start_ms)),
            "{} ms",
            rig.now_ms - start_ms
        );
        rig.assert_accepted();
        assert_eq!(gaits(&rig), [Gait::Sprint, Gait::Swim, Gait::Run]);
    }
}

#[test]
fn it_jumps_over_water_dives_in_it_and_climbs_out() {
    let water =
        "o Water\nv 10 -0.3 0\nv 10 -0.3 10\nv 40 -0.3 10\nv 40 -0.3 0\nf -4 -3 -2 -1\n".to_owned();
    let banks = [[0.0, 10.0], [14.0, 20.0], [40.0, 50.0]].map(|x| slab(x, [-9.0, 0.0]));
    let mut rig = Rig::on(
        &[&banks[..], &[slab([0.0, 50.0], [-10.0, -9.0]), water]].concat(),
        p(5.0, 0.0, 5.0),
    );
    assert!(rig.run_to(p(10.3, 0.0, 5.0)) && rig.leap(p(6.0, 8.0, 0.0), 0.0));
    assert_eq!(gaits(&rig), []);
    assert!(rig.run_to(p(20.3, 0.0, 5.0)) && rig.leap(p(6.0, 8.0, 0.0), -1.5));
    assert!(
        rig.play(2.0, false, |time| p(2.0, -2.0, 0.0) * time)
            && rig.play(5.0, false, |_| DVec3::ZERO)
    );
    assert_near(rig.shown(), rig.position(), 0.02);
    let way = p(39.5, -1.2, 5.0) - rig.position();
    assert!(rig.play(4.0, false, |time| way * time / 4.0));
    assert!(rig.arc(p(0.0, 8.0, 0.0), 0.3) && rig.leap(p(3.0, 2.0, 0.0), 0.0));
    rig.assert_accepted();
    assert_eq!(gaits(&rig), [Gait::Swim, Gait::Run]);
    assert_eq!(rig.events(Kind::Landed)[1].gait(), Gait::Swim);
}

#[test]
fn water_ends_at_its_bed() {
    let water =
        "o Water\nv 10 -0.3 0\nv 10 -0.3 10\nv 40 -0.3 10\nv 40 -0.3 0\nf -4 -3 -2 -1\n".to_owned();
    let pier = solid([20.0, 22.0], [-3.0, 0.0], [8.0, 10.0], 0.0);
    let mut rig = Rig::on(&[slab([0.0, 50.0], [-4.0, -3.0]), pier, water], p(21.0, 0.0, 9.0));
    // It falls off the level's edge, and steers back under it.
    assert!(rig.run_to(p(21.0, 0.0, 10.5)) && rig.arc(p(4.0, 0.0, 0.0), 0.8));
    rig.arc(p(0.0, -16.0, -4.0), 1.0);
    rig.stand(1.0);
    assert_eq!((rig.events(Kind::LeftWorld).len(), rig.events(Kind::Landed).len()), (1, 0));
    assert_eq!((gaits(&rig), &rig.violations[..]), (vec![], &[][..]));
}

#[test]
fn a_2d_character_slides_along_walls_and_passes_none() {
    let terrain = || {
        painted(40, |col, row| {
            when((col == 20 && row < 30) || (col, row) == (21, 30), Surface::BLOCKED)
        })
    };
    for body in [None, settings().body] {
        let mut settings = no_sprint();
        settings.body = body;
        let mut rig = Rig::new(settings, terrain(), p(15.0, 0.0, 5.0));
        assert!(
            rig.run_to(p(19.9, 0.0, 10.0))
                && rig.run_to(p(19.9, 0.0, 30.5))
                && rig.run_to(p(20.5, 0.0, 30.5))
        );
        rig.assert_accepted();
        // Between two cells that touch at a corner.
        assert!(!rig.run_to(p(26.5, 0.0, 24.5)));
        rig.assert_corrected(Reason::Blocked, "");
        assert!(rig.position().z > 29.9);
    }
}

#[test]
fn with_no_body_jumps_keep_to_the_limits_for_routes() {
    let mut rig = Rig::new(no_sprint(), field(100), p(5.0, 0.0, 5.0));
    assert!(rig.leap(p(6.0, 10.0, 0.0), 0.0));
    rig.assert_accepted();
    assert!(!rig.play(9.0, false, |time| p(6.0 * time, 1.0, 0.0)));
    rig.assert_corrected(Reason::Jump, "");

    // On the grid of a level, it drops off a roof and cannot get back up.
    let mut rig =
        Rig::new(no_sprint(), level(&[ground(), slab([0.0, 10.0], [0.0, 5.0])]), p(5.0, 5.0, 5.0));
    assert!(rig.run_to(p(10.3, 5.0, 5.0)) && rig.leap(p(6.0, 0.0, 0.0), 0.0));
    rig.assert_accepted();
    assert_eq!(rig.events(Kind::Landed)[0].height, 5.0);
    assert!(!rig.run_to(p(2.0, 0.0, 5.0)));
    rig.assert_corrected(Reason::Blocked, "");
}

#[test]
fn a_shut_door_lets_it_come_close_and_not_through() {
    let door = || vec![zone("gate", ZoneClass::Door { open: false }, [10.8, 10.95])];
    for terrain in [field(40), level(&[ground()])] {
        let mut rig = Rig::new(with_zones(door()), terrain, p(5.0, 0.0, 5.0));
        assert!(rig.run_to(p(10.4, 0.0, 5.0)));
        rig.assert_accepted();
        assert!(!(rig.leap(p(6.0, 8.0, 0.0), 0.0) && rig.run_to(p(20.0, 0.0, 5.0))));
        rig.assert_corrected(Reason::Blocked, "a shut door");
        rig.in_tick(|scene| scene.set_door("gate", true)).unwrap();
        assert!(rig.run_to(p(20.0, 0.0, 5.0)));

        // It is turned back, and not blamed, if it had not heard that the door was shut.
        rig.down_stall_ms = rig.now_ms + 1900;
        rig.in_tick(|scene| scene.set_door("gate", false)).unwrap();
        assert!(!rig.run_to(p(2.0, 0.0, 5.0)));
        assert_eq!((rig.violations.len(), rig.corrections()[1].reason()), (1, Reason::Occupied));
        assert!(rig.position().x > 10.95);
    }
}

#[test]
fn a_door_that_shuts_nearby_leaves_a_unit_over_a_gap_alone() {
    let zones = vec![zone("gate", ZoneClass::Door { open: true }, [14.6, 15.0])];
    let parts = [slab([0.0, 10.0], [-1.0, 0.0]), slab([13.0, 30.0], [-1.0, 0.0])];
    let mut rig = Rig::new(with_zones(zones), level(&parts), p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(9.0, 0.0, 5.0)) && rig.arc(p(6.0, 8.0, 0.0), 0.4));
    rig.in_tick(|scene| scene.set_door("gate", false)).unwrap();
    assert!(rig.leap(p(6.0, 0.0, 0.0), 0.0));
    rig.assert_accepted();
}

#[test]
fn zones_and_portals_go_by_where_it_has_been() {
    let mut high = zone("high", ZoneClass::Trigger, [0.0, 8.0]);
    high.heights = 1.0..=9.0;
    let portal = ZoneClass::Portal { scene: None, place: Some("yard".into()) };
    let mut settings = with_zones(vec![
        high,
        zone("wire", ZoneClass::Trigger, [10.0, 10.1]),
        zone("portal", portal, [20.0, 21.0]),
    ]);
    settings.places = vec![("yard".into(), p(50.0, 0.0, 5.0))];
    let mut rig = Rig::new(settings, level(&[ground()]), p(5.0, 0.0, 5.0));
    assert!(rig.leap(p(0.0, 8.0, 0.0), 0.0) && rig.run_to(p(19.5, 0.0, 5.0)));
    // It is shown to run on into the portal, while the news that it stopped is stalled.
    rig.up_stall_ms = rig.now_ms + 1500;
    rig.stand(1.4);
    assert!(rig.shown().x > 20.0);
    rig.assert_accepted();
    for kind in [Kind::ZoneEntered, Kind::ZoneLeft] {
        assert_eq!(
            rig.events(kind).iter().map(|event| &event.zone[..]).collect::<Vec<_>>(),
            ["high", "wire"]
        );
    }
    assert!(!rig.run_to(p(30.0, 0.0, 5.0)));
    assert_eq!((rig.position(), rig.violations.len()), (p(50.0, 0.0, 5.0), 0));
}

#[test]
fn a_knock_back_moves_the_character_and_leaves_it_to_fall() {
    let parts = [ground(), slab([0.0, 10.0], [0.0, 6.0]), slab([20.0, 21.0], [0.0, 4.0])];
    let mut rig = Rig::on(&parts, p(7.0, 6.0, 5.0));
    assert!(rig.run_to(p(8.0, 6.0, 5.0)));
    rig.stand(0.5);
    let knock = |distance| KnockBack { from: Some(p(0.0, 0.0, 5.0).into()), distance, speed: 10.0 };
    rig.order(knock(6.0));
    rig.stand(0.3);
    assert!((10.0..11.5).contains(&rig.position().x), "{}", rig.position());
    while !rig.frame(rig.position(), false) {}
    assert_eq!(rig.position(), p(14.0, 6.0, 5.0));
    assert!(rig.leap(DVec3::ZERO, 0.0));
    rig.assert_accepted();
    assert_eq!(rig.events(Kind::Landed)[0].height, 6.0);

    rig.order(knock(30.0));
    rig.stand(2.0);
    assert!((19.2..=19.63).contains(&rig.position().x), "{}", rig.position());
    assert!(rig.run_to(p(15.0, 0.0, 5.0)));
    rig.assert_accepted();
}

#[test]
fn the_game_can_root_it_lead_it_and_mount_it() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(10.0, 0.0, 5.0)));
    rig.order(SetRooted { rooted: true });
    assert!(!rig.run_to(p(20.0, 0.0, 5.0)) && !rig.run_to(p(20.0, 0.0, 5.0)));
    assert_near(rig.position(), p(10.0, 0.0, 5.0), 0.5);
    rig.order(SetRooted { rooted: false });
    rig.order(MoveTo { goal: Some(p(30.0, 0.0, 2.0).into()), ..MoveTo::default() });
    rig.stand(4.0);
    assert_eq!(rig.position(), p(30.0, 0.0, 2.0));

    let cart = rig.in_tick(|scene| scene.spawn("cart", p(31.0, 0.0, 2.0))).unwrap();
    rig.order(Ride { mount: Some(cart.0.into()), seat: 0 });
    rig.in_tick(|scene| scene.send_to(cart, p(50.0, 0.0, 2.0), false)).unwrap();
    rig.stand(4.0);
    rig.order(Halt {});
    rig.stand(0.2);
    assert_eq!(rig.position(), p(50.0, 0.0, 2.0));
    assert!(rig.run_to(p(55.0, 0.0, 5.0)) && rig.leap(p(6.0, 8.0, 0.0), 0.0));
    rig.assert_accepted();
}

#[test]
fn a_pet_follows_it_and_a_solid_unit_stops_it() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    let hero = rig.hero;
    let pet = rig.in_tick(|scene| {
        let [pet, guard] = [4.0, 40.1].map(|x| scene.spawn("npc", p(x, 0.0, 5.1)).unwrap());
        scene.follow(pet, hero, 2.0).and(scene.set_solid(guard, true)).unwrap();
        pet
    });
    assert!(
        rig.run_to(p(15.0, 0.0, 2.0))
            && rig.leap(p(6.0, 8.0, 0.0), 0.0)
            && rig.run_to(p(30.0, 0.0, 5.1))
    );
    rig.stand(3.0);
    rig.assert_accepted();
    assert!((1.0..3.0).contains(&rig.scene.position(pet).unwrap().distance(rig.position())));
    let is_snap = |event: &_| matches!(event, waystride::proto::scene_event::Kind::Motion(it) if it.cause == 3);
    assert!(!rig.heard.iter().any(is_snap), "the pet was teleported");

    assert!(!rig.run_to(p(50.0, 0.0, 5.1)));
    assert_eq!((rig.corrections()[0].reason(), rig.violations.len()), (Reason::Occupied, 0));
    assert!((39.7..40.0).contains(&rig.position().x), "{}", rig.position());
}

#[test]
fn a_hit_check_finds_it_where_it_was_in_its_jump() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(10.0, 0.0, 5.0)));
    let top_ms = rig.now_ms + 400;
    assert!(rig.leap(p(6.0, 8.0, 0.0), 0.0) && rig.run_to(p(18.0, 0.0, 5.0)));
    let found = rig.in_tick(|scene| {
        let shape = Some(find_units::Shape::Circle(find_units::Circle { radius: 0.3 }));
        let (centre, ago_ms) = (Some(p(12.4, 1.6, 5.0).into()), (scene.now_ms() - top_ms) as u32);
        scene.execute(&Command::new(FindUnits {
            centre,
            shape,
            ago_ms,
            height: Some(0.2),
            ..FindUnits::default()
        }))
    });
    assert_eq!(found.units.len(), 1);
}

#[test]
fn a_scene_that_only_observes_reports_a_cheat_and_lets_it_be() {
    for (validation, reports) in [(Validation::Observe, true), (Validation::Off, false)] {
        let mut settings = settings();
        settings.validation = validation;
        let mut rig = Rig::new(
            settings,
            level(&[ground(), slab([10.0, 11.0], [0.0, 4.0])]),
            p(5.0, 0.0, 5.0),
        );
        assert!(rig.run_to(p(20.0, 0.0, 5.0)) && rig.run_to(p(40.0, 9.0, 5.0)));
        rig.stand(6.0);
        assert_near(rig.shown(), p(40.0, 9.0, 5.0), 0.02);
        assert_eq!((!rig.violations.is_empty(), rig.corrections().len()), (reports, 0));
    }
}
