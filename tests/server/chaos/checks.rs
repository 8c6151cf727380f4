//! The invariants that must hold after every tick, checked by brute force.
//!
//! A hook sees a scene before that tick's players depart, and scenes tick at different moments. So
//! a fault that a departure could explain is only suspected at first. It counts if all its units
//! are still there one tick later.

use std::collections::BTreeMap;

use waystride::glam::DVec2;
use waystride::proto::control::UnitInfo;

use super::raw_client::{Client, position};
use super::{RANGE, SIDE, is_wall};

type Truth = BTreeMap<String, (u64, Vec<UnitInfo>)>;

struct SuspectedFault {
    fault: String,
    units: Vec<(String, u32)>,
    /// The scenes' clocks when the fault was first seen.
    times: Vec<u64>,
}

#[derive(Default)]
pub struct Checker(Vec<SuspectedFault>);

fn place(unit: &UnitInfo) -> DVec2 {
    unit.position.map(|at| DVec2::new(at.x, at.z)).unwrap()
}

/// A point on a wall's very edge is outside it.
fn is_walled_in(point: DVec2) -> bool {
    let is_open = |point: DVec2| {
        point.min_element() >= 0.0
            && point.max_element() < SIDE as f64
            && !is_wall(point.x as usize, point.y as usize)
    };
    ![(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)]
        .into_iter()
        .any(|way| is_open(point + DVec2::from(way) * 1e-6))
}

impl Checker {
    /// Returns how many pairs had to be in view.
    pub fn check(&mut self, truth: &Truth, clients: &[Client]) -> Result<usize, String> {
        let is_there = |(scene, id): &(String, u32)| {
            truth.get(scene).is_some_and(|(_, units)| units.iter().any(|unit| unit.id == *id))
        };
        self.0.retain(|suspected| suspected.units.iter().all(is_there));
        let has_lasted = |suspected: &&SuspectedFault| {
            suspected
                .units
                .iter()
                .zip(&suspected.times)
                .all(|((scene, _), &time)| truth[scene].0 > time)
        };
        if let Some(suspected) = self.0.iter().find(has_lasted) {
            return Err(suspected.fault.clone());
        }

        let mut heroes = BTreeMap::new();
        for (scene, unit) in
            truth.iter().flat_map(|(scene, (_, units))| units.iter().map(move |unit| (scene, unit)))
        {
            let profile = unit.profile.as_ref().unwrap();
            if is_walled_in(place(unit)) {
                return Err(format!("{unit:?} is in a wall of {scene}"));
            } else if profile.kind == "player"
                && let Some(twin) = heroes.insert(&profile.name, (scene.clone(), unit.id))
            {
                self.suspected(
                    truth,
                    format!("{:?} has two heroes", profile.name),
                    vec![twin, (scene.clone(), unit.id)],
                );
            }
        }
        let awake = clients.iter().filter(|client| client.stalled_steps == 0 && !client.is_closed);
        Ok(awake.filter_map(|client| self.check_view(truth, client)).sum())
    }

    fn suspected(&mut self, truth: &Truth, fault: String, units: Vec<(String, u32)>) {
        self.0.push(SuspectedFault {
            fault,
            times: units.iter().map(|(scene, _)| truth[scene].0).collect(),
            units,
        });
    }

    fn check_view(&mut self, truth: &Truth, client: &Client) -> Option<usize> {
        let (scene, hero) = (&client.welcome.scene, client.welcome.unit);
        let (time_ms, units) = truth.get(scene)?;
        let here = place(units.iter().find(|unit| unit.id == hero)?);
        let mut suspected = |what: String, others: &[u32]| {
            let units = [hero].iter().chain(others).map(|&id| (scene.clone(), id)).collect();
            self.suspected(
                truth,
                format!("in {scene} at {time_ms} ms, client {} {what}", client.number),
                units,
            );
        };
        for id in client.known.keys().filter(|&&id| units.iter().all(|unit| unit.id != id)) {
            suspected(format!("sees {id}, which is gone"), &[]);
        }
        let mut near = 0;
        for unit in units {
            let gap = (place(unit) - here).abs().max_element();
            near += usize::from(gap <= RANGE);
            match client.known.get(&unit.id) {
                None if gap <= RANGE => {
                    suspected(format!("misses {unit:?} at {gap} m"), &[unit.id])
                }
                Some((_, owner)) if gap > 2.5 * RANGE && *owner != hero => {
                    suspected(format!("sees {unit:?} at {gap} m"), &[unit.id])
                }
                Some((motion, _)) if position(motion, *time_ms).distance(place(unit)) > 0.05 => {
                    suspected(format!("has {motion:?} for {unit:?}"), &[unit.id])
                }
                _ => {}
            }
        }
        Some(near)
    }
}

#[test]
fn each_kind_of_fault_is_caught() {
    use waystride::proto::control::{Position, Profile};

    let hero = |id, x| UnitInfo {
        id,
        profile: Some(Profile { name: "ada".into(), ..Profile::new("player", "") }),
        position: Some(Position { x, y: 0.0, z: 1.0 }),
        ..UnitInfo::default()
    };
    let mut blind = Client::new(0, tokio::io::duplex(1).0, false);
    (blind.welcome.scene, blind.welcome.unit) = ("a".into(), 1);
    for (a, b, clients, fault) in [
        (hero(1, 33.5), vec![], vec![], "is in a wall"),
        (hero(1, 1.0), vec![hero(7, 1.0)], vec![], "two heroes"),
        (hero(1, 1.0), vec![], vec![blind], "misses"),
    ] {
        let mut checker = Checker::default();
        let mut check = |time_ms| {
            checker.check(
                &[("a".into(), (time_ms, vec![a.clone()])), ("b".into(), (time_ms, b.clone()))]
                    .into(),
                &clients,
            )
        };
        assert!(check(50).and(check(100)).unwrap_err().contains(fault));
    }
}
