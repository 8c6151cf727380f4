//! Trails that a client writes by hand: malformed ones, random ones, and ones among routes.

use waystride::glam::DVec3;
use waystride::proto::client_frame::Request;
use waystride::proto::correction::Reason;
use waystride::proto::{Move, Point, Trail, pack_route};

use super::rig::{Rig, ground, level, p, settings, slab};
use crate::world::{assert_near, field, no_sprint};

pub fn trail(rig: &mut Rig, points: &[(DVec3, u32)]) -> Request {
    Request::Trail(Trail {
        unit: rig.hero.0,
        epoch: rig.pilot().epoch(),
        points: pack_route(points.iter().map(|point| point.0)).collect(),
        elapsed_ms: points.iter().map(|point| point.1).collect(),
        ..Trail::default()
    })
}

fn route(rig: &mut Rig, points: [DVec3; 2]) -> Request {
    Request::Move(Move {
        unit: rig.hero.0,
        epoch: rig.pilot().epoch(),
        route: pack_route(points).collect(),
        ..Move::default()
    })
}

#[test]
fn a_malformed_or_oversized_trail_is_corrected_with_its_cause() {
    type Flaw = fn(&mut Trail);
    let flaws: [(Flaw, Reason, &str); 6] = [
        (|it| it.points.push(1), Reason::Malformed, "triples"),
        (|it| it.elapsed_ms.push(1), Reason::Malformed, "one elapsed_ms for each point"),
        (
            |it| (it.points, it.elapsed_ms) = (vec![], vec![]),
            Reason::Malformed,
            "at least one point",
        ),
        (
            |it| (it.points, it.elapsed_ms) = (it.points.repeat(33), vec![1; 33]),
            Reason::Malformed,
            "32 points",
        ),
        (|it| it.pitch = i32::MIN, Reason::Malformed, "pitch"),
        (|it| it.points[0] = i32::MAX, Reason::TooFar, "100 m apart"),
    ];
    for (flaw, reason, words) in flaws {
        let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
        let Request::Trail(mut request) = trail(&mut rig, &[(p(5.0, 0.0, 5.0), 10)]) else {
            unreachable!()
        };
        flaw(&mut request);
        rig.send(Request::Trail(request));
        rig.assert_corrected(reason, words);
    }
}

#[test]
fn routes_work_in_a_scene_with_a_body_and_can_take_turns_with_trails() {
    let mut rig = Rig::on(&[ground()], p(5.0, 0.0, 5.0));
    for x in [5.0, 23.0, 41.0] {
        let request = route(&mut rig, [p(x, 0.0, 5.0), p(x + 30.0, 0.0, 5.0)]);
        rig.send(request);
        (0..200).for_each(|_| rig.pass());
        let request = trail(&mut rig, &[(p(x + 12.0, 0.0, 5.0), 0)]);
        rig.send(request);
        (0..100).for_each(|_| rig.pass());
        let request = trail(&mut rig, &[(p(x + 18.0, 0.0, 5.0), 1000)]);
        rig.send(request);
    }
    (0..10).for_each(|_| rig.pass());
    assert_eq!((rig.shown(), rig.corrections().len()), (p(59.0, 0.0, 5.0), 0));
}

#[test]
fn a_scene_can_refuse_routes() {
    let mut settings = settings();
    settings.trails_only = true;
    let mut rig = Rig::new(settings, field(50), p(5.0, 0.0, 5.0));
    assert!(rig.run_to(p(9.0, 0.0, 5.0)));
    rig.assert_accepted();
    let request = route(&mut rig, [p(9.0, 0.0, 5.0), p(30.0, 0.0, 5.0)]);
    rig.send(request);
    rig.assert_corrected(Reason::Malformed, "trails_only");
    assert_near(rig.shown(), p(9.0, 0.0, 5.0), 0.01);
}

#[test]
fn no_trails_get_a_unit_out_of_a_closed_room() {
    let walls = [
        [0.0, 0.1, 0.0, 10.0],
        [10.0, 10.1, 0.0, 10.0],
        [0.0, 10.0, 0.0, 0.1],
        [0.0, 10.0, 9.9, 10.0],
    ];
    let walls =
        walls.map(|[x1, x2, z1, z2]| super::rig::solid([x1, x2], [0.0, 3.0], [z1, z2], 0.0));
    let room = level(
        &[
            &walls[..],
            &[
                slab([0.0, 30.0], [-0.1, 0.0]),
                slab([0.0, 10.1], [3.0, 3.1]),
                slab([0.0, 30.0], [-9.0, -8.0]),
            ],
        ]
        .concat(),
    );
    for (seed, settings) in (0..8).zip([settings(), no_sprint()].into_iter().cycle()) {
        let (mut rng, mut rig) =
            (fastrand::Rng::with_seed(seed), Rig::new(settings, room.clone(), p(5.0, 0.0, 5.0)));
        let (mut at, mut way, mut accepted) = (rig.shown(), DVec3::X, 0);
        for _ in 0..3000 {
            let before = rig.corrections().len();
            let mut any = |size: f64| (DVec3::new(rng.f64(), rng.f64(), rng.f64()) - 0.5) * size;
            way = (way + any(0.5)).normalize() * DVec3::new(1.0, 0.5, 1.0);
            let points = [0.01, 0.1, 0.3].map(|length| {
                at += way * length + any(0.02);
                (at, 16)
            });
            let Request::Trail(mut request) = trail(&mut rig, &points) else { unreachable!() };
            let mut extreme = || [0, 500, -500, i32::MIN, i32::MAX][rng.usize(..5)];
            request.velocity = Some(Point { x: extreme(), y: extreme(), z: extreme() });
            (request.gravity, request.rotation) = (extreme() as u32, Some(extreme() as u32));
            rig.send(Request::Trail(request));
            (0..10).for_each(|_| rig.pass());
            match rig.corrections().get(before) {
                Some(correction) => {
                    at = correction.position.unwrap().into();
                    way *= if rng.u8(..4) == 0 { -1.0 } else { 1.0 };
                }
                None => accepted += 1,
            }
            rig.heard.clear();
            let shown = rig.shown();
            assert!(
                shown.cmpgt(p(0.0, -0.7, 0.0)).all() && shown.cmplt(p(10.1, 3.0, 10.0)).all(),
                "seed {seed}: {shown}"
            );
        }
        assert!((300..2900).contains(&accepted), "seed {seed}: {accepted} were accepted");
    }
}
