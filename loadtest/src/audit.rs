//! Compares what bots saw with where the other bots were at that same tick.

use std::collections::HashMap;

use waystride::glam::{DVec3, IVec2, Vec3Swizzles};
use waystride::terrain::ground_distance;

/// The largest error from rounding routes to centimetres, in metres.
const SLACK: f64 = 0.05;
/// Beyond this many view ranges along x or z, a unit must not be in view.
const FAR: f64 = 2.5;
/// How much the distance between two sprinting units can change, in metres, between two updates of
/// a view that `max_visible` limits, plus one tick.
const DRIFT: f64 = 5.4;

/// One bot's whole view, just after a frame.
pub struct ViewSample {
    pub observer: u32,
    pub time_ms: u64,
    pub units: HashMap<u32, DVec3>,
}

/// Where the bots were at one tick.
pub struct TruePositions {
    positions: HashMap<u32, DVec3>,
    squares: HashMap<IVec2, Vec<(u32, DVec3)>>,
    view_range: f64,
    max_visible: Option<usize>,
}

impl TruePositions {
    pub fn new(
        positions: HashMap<u32, DVec3>,
        view_range: f64,
        max_visible: Option<usize>,
    ) -> Self {
        let mut squares: HashMap<IVec2, Vec<_>> = HashMap::new();
        for (&unit, &position) in &positions {
            squares.entry(square(position, view_range)).or_default().push((unit, position));
        }
        Self { positions, squares, view_range, max_visible }
    }

    /// The errors in a sample. Returns `None` if the observer's own position is not known.
    pub fn check(&self, ViewSample { observer, units, .. }: &ViewSample) -> Option<Vec<String>> {
        let here = *self.positions.get(observer)?;
        let mut errors = Vec::new();
        for (unit, &seen) in units {
            let off = self.positions.get(unit).map_or(0.0, |&real| ground_distance(seen, real));
            let away = (seen - here).xz().abs().max_element();
            if off > SLACK {
                errors
                    .push(format!("unit {observer} saw unit {unit} {off:.2} m from where it was"));
            } else if away > FAR * self.view_range + SLACK {
                errors.push(format!("unit {observer} still saw unit {unit} at {away:.1} m"));
            }
        }
        let mut promised = self.view_range - SLACK;
        if let Some(most) = self.max_visible {
            errors.extend(
                (units.len() > most + 1)
                    .then(|| format!("unit {observer} saw {} others", units.len() - 1)),
            );
            // A visible unit is replaced only by one that is nearer by a fifth, and by at least 2
            // m.
            let farthest =
                units.values().map(|&seen| ground_distance(here, seen)).fold(0.0, f64::max) - DRIFT;
            if units.len() > most / 2 {
                promised = promised.min(farthest - (0.2 * farthest).max(2.0) - DRIFT);
            }
        }
        let around =
            (0..9).map(|n| square(here, self.view_range) + IVec2::new(n % 3 - 1, n / 3 - 1));
        for (unit, real) in around.filter_map(|square| self.squares.get(&square)).flatten() {
            let away = ground_distance(here, *real);
            if away < promised && !units.contains_key(unit) {
                errors.push(format!("unit {observer} did not see unit {unit} at {away:.1} m"));
            }
        }
        Some(errors)
    }
}

fn square(position: DVec3, side: f64) -> IVec2 {
    (position.xz() / side).floor().as_ivec2()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_misplaced_and_lingering_units_are_errors() {
        let at = |units: &[(u32, f64)]| {
            units.iter().map(|&(unit, x)| (unit, DVec3::new(x, 0.0, 0.0))).collect()
        };
        let truth =
            TruePositions::new(at(&[(1, 45.0), (2, 94.0), (3, 140.0), (4, 171.0)]), 50.0, None);
        let check =
            |units| truth.check(&ViewSample { observer: 1, time_ms: 0, units: at(units) }).unwrap();
        assert!(check(&[(1, 45.0), (2, 94.0)]).is_empty());
        assert!(check(&[(1, 45.0), (2, 94.01), (3, 140.0)]).is_empty());
        assert_eq!(check(&[(1, 45.0)]), ["unit 1 did not see unit 2 at 49.0 m"]);
        assert_eq!(check(&[(1, 45.0), (2, 94.5)]), ["unit 1 saw unit 2 0.50 m from where it was"]);
        assert_eq!(
            check(&[(1, 45.0), (2, 94.0), (4, 171.0)]),
            ["unit 1 still saw unit 4 at 126.0 m"]
        );
        let capped =
            TruePositions::new(at(&[(1, 0.0), (2, 5.0), (3, 30.0), (4, 32.0)]), 50.0, Some(2));
        let check = |units| {
            capped.check(&ViewSample { observer: 1, time_ms: 0, units: at(units) }).unwrap()
        };
        assert!(check(&[(1, 0.0), (2, 5.0), (4, 32.0)]).is_empty());
        assert_eq!(
            check(&[(1, 0.0), (3, 30.0), (4, 32.0)]),
            ["unit 1 did not see unit 2 at 5.0 m"]
        );
        assert_eq!(check(&[(1, 0.0), (2, 5.0), (3, 30.0), (4, 32.0)]), ["unit 1 saw 3 others"]);
    }
}
