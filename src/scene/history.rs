//! Where units were shown in the last `max_lag`, for skill checks. Points are kept only when a motion
//! changes, so a tick in which none does costs nothing.

use std::collections::VecDeque;

use glam::DVec3;

use super::Scene;
use crate::proto::Point;

/// The most points for one unit. Beyond them, the oldest go early.
const MAX_POINTS: usize = 128;
/// A new route that starts further than this from where the unit was shown is a jump.
const JUMP: f64 = 2.0;
/// How often a point of a forecast is kept.
const FORECAST_STEP_MS: usize = 125;

/// Times and positions, between which the unit went straight and evenly.
#[derive(Debug, Default)]
pub(super) struct Past(VecDeque<(u32, Point)>);

impl Past {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// See [`Scene::warm`].
    pub fn warm(&self) {
        std::hint::black_box(
            [self.0.front(), self.0.back()].map(|point| point.map(|point| point.0)),
        );
    }
}

/// What bounds how far any unit can be from where it was.
#[derive(Debug, Default)]
pub(super) struct Stir {
    /// The greatest speed in this span of `max_lag`, and in the one before.
    speeds: [f64; 2],
    /// The units that jumped in each.
    jumped: [rustc_hash::FxHashSet<u32>; 2],
    until_ms: u64,
}

impl Stir {
    pub fn advance(&mut self, now_ms: u64, lag_ms: u64) {
        if now_ms >= self.until_ms {
            self.jumped.swap(0, 1);
            self.jumped[0].clear();
            (self.speeds, self.until_ms) = ([0.0, self.speeds[0]], now_ms + lag_ms);
        }
    }

    pub fn note_speed(&mut self, speed: f64) {
        self.speeds[0] = self.speeds[0].max(speed);
    }

    /// How far a unit that has not jumped can have come. Claims may add to its speed.
    pub fn reach(&self, ago_ms: u32, top_speed: f64) -> f64 {
        let speed = self.speeds[0].max(self.speeds[1]).max(top_speed);
        if ago_ms == 0 { 0.0 } else { 2.0 * speed * f64::from(ago_ms) / 1000.0 + 4.0 * JUMP }
    }

    pub fn jumped(&self) -> impl Iterator<Item = u32> {
        self.jumped.iter().flatten().copied()
    }
}

impl Scene {
    /// Keeps what a unit's motion has shown, before that changes.
    pub(super) fn remember(&mut self, slot: u32) {
        let (unit, now_ms) = (&mut self.units[slot as usize], self.stage.now_ms as f64);
        let (motion, past) = (&unit.motion, &mut unit.past.0);
        let oldest_ms = (now_ms - self.stage.settings.rules.max_lag_ms as f64).max(0.0);
        // The times wrap round after 49 days, so they are only ever compared by their ages.
        let age = |time_ms: u32| (now_ms as u64 as u32).wrapping_sub(time_ms);
        let keep = |past: &mut VecDeque<(u32, Point)>, (time_ms, position): (f64, DVec3)| {
            while past.len() >= MAX_POINTS
                || past.get(1).is_some_and(|next| f64::from(age(next.0)) >= now_ms - oldest_ms)
            {
                past.pop_front();
            }
            let point = (time_ms.round() as u64 as u32, position.into());
            if past.back() != Some(&point) {
                past.push_back(point);
            }
        };
        self.stir.note_speed(motion.speed());
        if let Some(forecast) = motion.forecast() {
            // It is dated back, to before the last point that was kept, and its heights may be a curve.
            let kept_ms = past.back().map_or(0.0, |point| now_ms - f64::from(age(point.0)));
            let from_ms = (forecast.start_ms as f64).max(kept_ms).max(oldest_ms) as u64;
            let step_ms = if forecast.ballistic.is_some() || motion.is_moving() {
                FORECAST_STEP_MS
            } else {
                usize::MAX
            };
            for time_ms in (from_ms..now_ms as u64).step_by(step_ms).chain([now_ms as u64]) {
                keep(past, (time_ms as f64, motion.position(time_ms)));
            }
            return;
        }
        let until_ms = motion.stretch_ends_ms().map_or(now_ms, |end_ms| end_ms.min(now_ms));
        let from_ms = motion.since_ms().max(oldest_ms).min(until_ms);
        let [from, to] = [from_ms, until_ms].map(|time_ms| motion.distance_at(time_ms));
        let turns = motion
            .route()
            .legs(from, to)
            .skip(1)
            .filter_map(|leg| Some((motion.time_at(leg.start)?, leg.from)));
        let end = |time_ms, distance| (time_ms, motion.route().position(distance));
        for point in [end(from_ms, from)].into_iter().chain(turns).chain([end(until_ms, to)]) {
            keep(past, point);
        }
    }

    /// As [`remember`](Self::remember), for a unit that is about to be given a route from `start`.
    pub(super) fn remember_until(&mut self, slot: u32, start: DVec3) {
        self.remember(slot);
        if self.units[slot as usize].motion.position(self.stage.now_ms).distance(start) > JUMP {
            self.stir.jumped[0].insert(slot);
        }
    }

    /// Where a unit was shown some time ago. Before it was there at all, it is where it started.
    pub(super) fn position_ago(&self, slot: u32, ago_ms: u32) -> DVec3 {
        let (unit, now_ms) = (&self.units[slot as usize], self.stage.now_ms);
        let time_ms = now_ms.saturating_sub(ago_ms.into());
        if ago_ms == 0 {
            return unit.position(now_ms, &self.stage.terrain);
        }
        let (past, age) = (&unit.past.0, |time_ms: u32| (now_ms as u32).wrapping_sub(time_ms));
        let next = past.partition_point(|point| age(point.0) >= ago_ms);
        match (past.get(next.wrapping_sub(1)), past.get(next)) {
            (_, None) => unit.motion.position(time_ms),
            (None, Some(first)) => first.1.into(),
            (Some(before), Some(after)) => {
                let part =
                    f64::from(age(before.0) - ago_ms) / f64::from(age(before.0) - age(after.0));
                DVec3::from(before.1).lerp(after.1.into(), part)
            }
        }
    }
}
