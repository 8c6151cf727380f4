//! Gives a straight line the heights of the floors under it.
//!
//! The result stays within half a unit's height of the floor that the unit walks on. So the y of any point on a route
//! identifies its storey, and observers can draw the route without the terrain.

use glam::DVec3;

use super::{Passage, Span, Terrain, Waypoints, between, ground_distance};

/// At a ledge, a route goes straight down or up. It does so at this distance from the edge, on the lower side.
const OFF_THE_EDGE: f64 = 0.03;

impl Terrain {
    /// Adds the line's points after `from` to `way`. Returns false, and adds nothing, if the sweep finds the line
    /// blocked.
    pub(crate) fn drape(
        &self,
        from: DVec3,
        to: DVec3,
        passage: Passage,
        way: &mut Waypoints,
    ) -> bool {
        let mut spans: Vec<(Span, f64)> = Vec::new();
        let swept = self.sweep(from, to, passage, |span, entered| {
            if passage != Passage::Fly {
                spans.push((span, entered));
            }
        });
        let Ok(end) = swept else { return false };
        let (body, length) = (self.fixed.body, ground_distance(from, to));
        let at = |span, fraction| self.level_in(span, between(from, end, fraction), passage);
        let mut line = Simplifier::new(from, (body.height() / 8.0).max(body.max_step() / 3.0), way);
        for (index, pair) in spans.windows(2).enumerate() {
            let [(old, entered), (new, border)] = [pair[0], pair[1]];
            let (before, after) = (at(old, border), at(new, border));
            if (before.y - after.y).abs() <= body.max_step() + 1e-6 {
                line.pass(before.with_y(before.y.midpoint(after.y)));
                continue;
            }
            let left = spans.get(index + 2).map_or(1.0, |next| next.1);
            let fraction = if after.y < before.y {
                (border + OFF_THE_EDGE / length).min(border.midpoint(left))
            } else {
                (border - OFF_THE_EDGE / length).max(border.midpoint(entered))
            };
            let point = between(from, end, fraction);
            line.keep(point.with_y(before.y));
            line.keep(point.with_y(after.y));
        }
        line.keep(end);
        true
    }
}

/// Simplifies a line that is straight when seen from above. It drops each point whose height can be interpolated from the
/// other points.
struct Simplifier<'a> {
    kept: &'a mut Waypoints,
    tolerance: f64,
    anchor: DVec3,
    /// The latest point. It is kept only if a line from the anchor to the next point would be too far from the points
    /// between.
    last: Option<DVec3>,
    /// The range of slopes from the anchor that pass close enough to every point after it.
    slopes: [f64; 2],
}

impl<'a> Simplifier<'a> {
    const ANY_SLOPE: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

    fn new(anchor: DVec3, tolerance: f64, kept: &'a mut Waypoints) -> Self {
        Self { kept, tolerance, anchor, last: None, slopes: Self::ANY_SLOPE }
    }

    fn slope(&self, point: DVec3, lift: f64) -> f64 {
        (point.y + lift - self.anchor.y) / ground_distance(self.anchor, point).max(1e-9)
    }

    fn pass(&mut self, point: DVec3) {
        if !(self.slopes[0]..=self.slopes[1]).contains(&self.slope(point, 0.0)) {
            self.keep_last();
        }
        self.slopes = [
            self.slopes[0].max(self.slope(point, -self.tolerance)),
            self.slopes[1].min(self.slope(point, self.tolerance)),
        ];
        self.last = Some(point);
    }

    fn keep(&mut self, point: DVec3) {
        self.pass(point);
        self.keep_last();
    }

    fn keep_last(&mut self) {
        if let Some(last) = self.last.take() {
            self.kept.push(last);
            (self.anchor, self.slopes) = (last, Self::ANY_SLOPE);
        }
    }
}
