//! Chooses a course on which a unit misses the others.
//!
//! Their routes say exactly where they will be. So a unit need not react on every tick: it looks ahead less than twice a
//! second, and changes its route only if that is clearly better.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::traffic::{NOTED_SLICES, SLICE_MS, SLICES, Stride};
use super::{Crowd, MAX_RISE, Member};
use crate::motion::Route;
use crate::scene::view::SceneView;
use crate::terrain::lift;

/// How often a unit looks ahead.
pub(in crate::scene::orders) const LOOK_MS: u64 = 650;
/// The most strides and places that are compared in one tick, which takes a few milliseconds. After that, units keep their
/// courses until they look again.
const MAX_COMPARED_A_TICK: usize = 500_000;
/// The cosine and the sine of each turn that is tried, to both sides: 12, 25 and 50 degrees.
const TURNS: [[f64; 2]; 3] = [[0.978, 0.208], [0.906, 0.423], [0.643, 0.766]];
/// A side step lasts this many seconds, and the unit is back on its route within `REJOIN` metres.
const SIDE_STEP_SECONDS: f64 = 0.65;
const REJOIN: f64 = 14.0;
/// With less than this many metres to go, a unit goes straight on.
const LEAST_WAY: f64 = 1.5;
const SLOW: f64 = 0.55;
/// The most courses that are checked against walls in one look.
const MAX_CHECKS: usize = 6;

// Costs. Walking right through another unit in the next slice costs 1.
const SLICE_WEIGHTS: [f64; SLICES] = [1.0, 1.0, 0.9, 0.6, 0.35];
const COST_OF_A_METRE: f64 = 0.08;
const COST_OF_SLOWING: f64 = 0.3;
/// Units that all prefer one side pass each other in lanes.
const COST_OF_OTHER_SIDE: f64 = 0.03;
/// A new course must save this much, to be worth a motion.
const LEAST_SAVING: f64 = 0.12;

/// A change to the rest of a route.
#[derive(Clone, Copy, Debug)]
pub(in crate::scene::orders) struct Course {
    /// A point to go by, and the distance along the route at which to rejoin it.
    pub side_step: Option<(DVec3, f64)>,
    /// The part of its speed at which the unit goes.
    pub pace: f64,
}

impl Course {
    pub const AHEAD: Self = Self { side_step: None, pace: 1.0 };
}

/// A unit on its route, with its full speed.
#[derive(Clone, Copy)]
pub(in crate::scene::orders) struct Walker<'a> {
    pub member: Member,
    pub route: &'a Route,
    pub along: f64,
    pub speed: f64,
}

impl Walker<'_> {
    /// Its strides on a course, from the slice that has the present. The first starts now.
    fn strides<const N: usize>(&self, course: Course, now_ms: u64) -> [Stride; N] {
        let here = self.route.position(self.along);
        let detour = course
            .side_step
            .map(|(side, rejoin)| (Route::new(here, [side, self.route.position(rejoin)]), rejoin));
        let mut from = here;
        std::array::from_fn(|index| {
            let ends_ms = (now_ms / SLICE_MS + 1 + index as u64) * SLICE_MS;
            let distance = self.speed * course.pace * (ends_ms - now_ms) as f64 / 1000.0;
            let to = match &detour {
                Some((detour, _)) if distance <= detour.length() => detour.position(distance),
                Some((detour, rejoin)) => self.route.position(rejoin + distance - detour.length()),
                None => self.route.position(self.along + distance),
            };
            Stride { from: std::mem::replace(&mut from, to), to: to.xz() }
        })
    }

    /// The courses that it could take instead, each with what it costs on empty ground.
    fn other_courses(&self) -> Vec<(f64, Course)> {
        let (here, left) = (self.route.position(self.along), self.route.length() - self.along);
        let step = (self.speed * SIDE_STEP_SECONDS).clamp(1.0, REJOIN / 2.0).min(0.6 * left);
        let mut courses = vec![(COST_OF_SLOWING, Course { side_step: None, pace: SLOW })];
        let ahead = self.route.position(self.along + step);
        let rejoins = [left.min(REJOIN), left.min(1.7 * step)];
        for (index, [cosine, sine]) in TURNS.into_iter().enumerate() {
            for (sine, cost) in [(sine, 0.0), (-sine, COST_OF_OTHER_SIDE)] {
                let side = here.with_y(ahead.y)
                    + lift(DVec2::new(cosine, sine).rotate((ahead - here).xz()), 0.0);
                for &rejoin in &rejoins[..if rejoins[0] > rejoins[1] { 2 } else { 1 }] {
                    let back = self.route.position(self.along + rejoin);
                    let length = here.xz().distance(side.xz()) + side.xz().distance(back.xz());
                    let cost = cost + COST_OF_A_METRE * (length - rejoin).max(0.0);
                    let side_step = Some((side, self.along + rejoin));
                    courses.push((cost, Course { side_step, pace: 1.0 }));
                    if index == 1 && rejoin == rejoins[1] {
                        courses.push((cost + COST_OF_SLOWING, Course { side_step, pace: SLOW }));
                    }
                }
            }
        }
        courses
    }
}

/// How deep two circles overlap at most, as a part of the sum of their radii. One is at `from`, relative to the other, and
/// moves evenly to `to`.
#[inline]
fn overlap(from: DVec2, to: DVec2, radii: f64) -> f64 {
    if (from.min(to).max(-from.max(to))).max_element() > radii {
        return 0.0;
    }
    let way = to - from;
    let fraction = (-from.dot(way) / way.length_squared().max(1e-9)).clamp(0.0, 1.0);
    let squared = (from + way * fraction).length_squared();
    if squared < radii * radii { 1.0 - squared / (radii * radii) } else { 0.0 }
}

impl Crowd {
    /// What the others cost a walker on a course. It stops counting above `limit`.
    fn cost(&mut self, walker: Walker, course: Course, view: SceneView, limit: f64) -> f64 {
        let now_ms = view.context.now_ms();
        let (member, mut cost, mut compared) = (walker.member, 0.0, 0);
        let strides = walker.strides::<SLICES>(course, now_ms);
        for (index, (stride, weight)) in strides.into_iter().zip(SLICE_WEIGHTS).enumerate() {
            let is_in_the_way = |other: &Member, y: f64| {
                member.minds(other) && (y - stride.from.y).abs() < MAX_RISE
            };
            // The others' strides start with the slice, and this one's first starts now.
            let past = if index == 0 { (now_ms % SLICE_MS) as f64 / SLICE_MS as f64 } else { 0.0 };
            let from = stride.from.xz();
            let slice = now_ms / SLICE_MS + index as u64;
            self.traffic.visit_near(slice, (stride, member.radius), |other, its| {
                compared += 1;
                if is_in_the_way(other, its.from.y) {
                    let start = its.from.xz().lerp(its.to, past);
                    cost += weight
                        * overlap(from - start, stride.to - its.to, member.radius + other.radius);
                }
            });
            for place in self.places.taken_near(from, stride.to, member.radius) {
                compared += 1;
                let (middle, radii) = (place.position.xz(), member.radius + place.member.radius);
                let overlap = overlap(from - middle, stride.to - middle, radii);
                if overlap > 0.0
                    && is_in_the_way(&place.member, place.position.y)
                    && place.is_in_use(view)
                {
                    cost += weight * overlap;
                }
            }
            if cost > limit {
                break;
            }
        }
        self.compared.1 += compared;
        cost
    }

    /// A better course than straight on at full speed, if there is one that `accept` takes. Returns what that gives for it.
    pub fn steer<T>(
        &mut self,
        walker: Walker,
        view: SceneView,
        mut accept: impl FnMut(Course) -> Option<T>,
    ) -> Option<T> {
        let context = view.context;
        if self.compared.0 != context.tick() {
            self.compared = (context.tick(), 0);
        }
        if walker.route.length() - walker.along < LEAST_WAY || self.compared.1 > MAX_COMPARED_A_TICK
        {
            return None;
        }
        let limit = self.cost(walker, Course::AHEAD, view, f64::INFINITY) - LEAST_SAVING;
        if limit <= 0.0 {
            return None;
        }
        let mut courses = walker.other_courses();
        courses.retain_mut(|(cost, course)| {
            *cost += self.cost(walker, *course, view, limit - *cost);
            *cost < limit
        });
        courses.sort_by(|a, b| a.0.total_cmp(&b.0));
        courses.into_iter().take(MAX_CHECKS).find_map(|(_, course)| accept(course))
    }

    /// Tells the others where a walker will be.
    pub fn note(&mut self, walker: Walker, now_ms: u64) {
        let mut strides = walker.strides::<NOTED_SLICES>(Course::AHEAD, now_ms);
        // The first stride is stretched back to the start of its slice.
        let Stride { from, to } = &mut strides[0];
        let past = (now_ms % SLICE_MS) as f64 / (SLICE_MS - now_ms % SLICE_MS) as f64;
        *from -= lift(*to - from.xz(), 0.0) * past;
        self.traffic.note(walker.member, now_ms / SLICE_MS, strides);
    }
}
