//! Finds the times when a bot's frames are held up, as behind a lost packet.

use std::time::Duration;

/// A frame is late if it takes this much longer than the quickest one so far.
const LATE_MS: i64 = 100;

#[derive(Default)]
pub struct Stalls {
    /// The least difference between the bot's clock and a frame's time.
    least_ms: Option<i64>,
    /// How late the last frame was.
    last_late_ms: i64,
}

impl Stalls {
    /// Notes a frame. If a stall ends with it, returns how late it is. The frames that waited behind it are less late, and do
    /// not count again.
    pub fn note(&mut self, frame_ms: u64, now_ms: u64) -> Option<Duration> {
        let difference = now_ms as i64 - frame_ms as i64;
        let least_ms =
            *self.least_ms.insert(self.least_ms.map_or(difference, |it| it.min(difference)));
        let (late_ms, before) = (difference - least_ms, self.last_late_ms);
        self.last_late_ms = late_ms;
        (late_ms >= LATE_MS && late_ms > before).then(|| Duration::from_millis(late_ms as u64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stall_counts_once_and_a_quiet_time_does_not() {
        let mut stalls = Stalls::default();
        let frames = [(50, 1100), (100, 1140), (150, 1400), (200, 1400), (250, 1401), (900, 1945)];
        let found =
            frames.map(|(frame_ms, now_ms)| stalls.note(frame_ms, now_ms).map(|it| it.as_millis()));
        assert_eq!(found, [None, None, Some(210), None, None, None]);
    }
}
