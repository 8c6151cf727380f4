//! How many bytes of news a client may be sent now.

/// It can save up for this long, and owe for as long.
const SPAN_MS: f64 = 1000.0;

/// A byte budget, at one moment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rate {
    pub bytes_a_ms: f64,
    pub now_ms: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Allowance {
    /// When what it has been sent will have been paid for.
    paid_ms: f64,
}

impl Allowance {
    pub const FULL: Self = Self { paid_ms: f64::NEG_INFINITY };

    /// Below 0 if it owes, and infinite with no budget.
    pub fn bytes(self, rate: Option<Rate>) -> f64 {
        rate.map_or(f64::INFINITY, |rate| {
            (rate.now_ms - self.paid_ms).min(SPAN_MS) * rate.bytes_a_ms
        })
    }

    pub fn is_half_full(self, rate: Option<Rate>) -> bool {
        rate.is_none_or(|rate| rate.now_ms - self.paid_ms >= SPAN_MS / 2.0)
    }

    pub fn spend(&mut self, bytes: usize, rate: Option<Rate>) {
        if let Some(Rate { bytes_a_ms, now_ms }) = rate {
            self.paid_ms = (self.paid_ms.max(now_ms - SPAN_MS) + bytes as f64 / bytes_a_ms)
                .min(now_ms + SPAN_MS);
        }
    }
}
