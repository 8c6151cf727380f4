//! Estimates the scene's clock from the times in the server's frames.

/// The length of a sampling window. A frame affects the estimate for between one and two windows.
const WINDOW_MS: u64 = 5000;
/// The clock moves to a new estimate gradually. It runs at most this fraction faster or slower than
/// the client's clock.
const SLEW: f64 = 0.1;
/// If a new estimate is more than this far ahead, the clock jumps to it at once.
const JUMP_MS: f64 = 1000.0;

/// An estimate of the scene's time, based on the recent frame that arrived with the least delay. It
/// never goes back.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// The scene's time minus the client's time, as it was at the client's time `since_ms`.
    offset_ms: f64,
    since_ms: u64,
    /// The largest offset of any frame in the current window and in the previous one, and when the
    /// current window began.
    best: Option<([f64; 2], u64)>,
    round_trip_ms: Option<f64>,
}

impl Clock {
    /// Updates the estimate with a frame's time. A time of 0 does not come from a scene, and is
    /// ignored.
    pub fn add_sample(&mut self, time_ms: u64, now_ms: u64) {
        if time_ms == 0 {
            return;
        }
        let (sample, offset_ms) = (time_ms as f64 - now_ms as f64, self.offset(now_ms));
        let jumps = self.best.is_none() || sample > offset_ms + JUMP_MS;
        (self.offset_ms, self.since_ms) = (if jumps { sample } else { offset_ms }, now_ms);
        self.best = Some(match self.best {
            None => ([sample; 2], now_ms),
            Some(([this, _], opened_ms)) if now_ms >= opened_ms + WINDOW_MS => {
                ([sample, this], now_ms)
            }
            Some(([this, last], opened_ms)) => ([this.max(sample), last], opened_ms),
        });
    }

    fn offset(&self, now_ms: u64) -> f64 {
        let Some(([this, last], _)) = self.best else { return 0.0 };
        let most = SLEW * now_ms.saturating_sub(self.since_ms) as f64;
        self.offset_ms + (this.max(last) - self.offset_ms).clamp(-most, most)
    }

    /// Converts a time on the client's clock to the scene's clock.
    pub fn time_ms(&self, now_ms: u64) -> f64 {
        now_ms as f64 + self.offset(now_ms)
    }

    /// A moving average of the pings' round-trip time. There is none until the first pong arrives.
    pub fn round_trip_ms(&self) -> Option<f64> {
        self.round_trip_ms
    }

    pub(super) fn note_round_trip(&mut self, taken_ms: u64) {
        let taken_ms = taken_ms as f64;
        self.round_trip_ms =
            Some(self.round_trip_ms.map_or(taken_ms, |mean| mean + (taken_ms - mean) / 4.0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bots::{Link, Network};

    #[test]
    fn it_runs_evenly_through_jitter_stalls_and_drift() {
        for (seed, rate) in [(1, 1.0), (2, 1.003), (3, 0.997)] {
            let (mut link, mut clock) = (Link::new(Network::MOBILE, seed), Clock::default());
            let (scene_ms, mut last) = (|now_ms: u64| 70_000.0 + now_ms as f64 * rate, 0.0);
            for now_ms in (0..600_000).step_by(50) {
                link.send(now_ms, scene_ms(now_ms) as u64);
                while let Some(time_ms) = link.receive(now_ms) {
                    clock.add_sample(time_ms, now_ms);
                }
                let time_ms = clock.time_ms(now_ms);
                let step = time_ms - std::mem::replace(&mut last, time_ms);
                if now_ms > 20_000 {
                    assert!((44.99..=55.01).contains(&step), "a step of {step} ms");
                    assert!((115.0..=235.0).contains(&(scene_ms(now_ms) - time_ms)));
                }
            }
        }
    }
}
