//! Limits how fast a connection may send.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, ReadBuf};
use tokio::time::Instant;

/// A client may send this many seconds of its rate at once, as happens after a network stall.
const BURST: Duration = Duration::from_secs(10);

pub(super) struct RateLimiter {
    per_second: u32,
    /// The time at which the full burst allowance is available again.
    refilled_at: Instant,
}

impl RateLimiter {
    pub fn new(per_second: u32) -> Self {
        Self { per_second: per_second.max(1), refilled_at: Instant::now() }
    }

    /// Uses `amount` of the allowance, and returns whether there was enough. If not, nothing is
    /// used.
    pub fn take(&mut self, amount: usize, now: Instant) -> bool {
        let refilled_at =
            self.refilled_at.max(now) + Duration::from_secs(amount as u64) / self.per_second;
        let fits = refilled_at <= now + BURST;
        if fits {
            self.refilled_at = refilled_at;
        }
        fits
    }

    /// Whether the full burst allowance is available.
    pub fn is_full(&self, now: Instant) -> bool {
        self.refilled_at <= now
    }
}

pub(super) type Reader = Box<dyn AsyncRead + Send + Unpin>;

/// Counts every byte that is read, including bytes that never form a frame. Once the rate is
/// exceeded, every read fails with `QuotaExceeded`.
pub(super) struct RateLimitedReader {
    reader: Reader,
    rate_limit: Option<RateLimiter>,
}

impl RateLimitedReader {
    pub fn new(reader: Reader, bytes_per_second: u32) -> Self {
        Self { reader, rate_limit: Some(RateLimiter::new(bytes_per_second)) }
    }
}

impl AsyncRead for RateLimitedReader {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.rate_limit.is_none() {
            return Poll::Ready(Err(ErrorKind::QuotaExceeded.into()));
        }
        let before = out.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(context, out))?;
        if let Some(rate_limit) = &mut self.rate_limit
            && !rate_limit.take(out.filled().len() - before, Instant::now())
        {
            self.rate_limit = None;
        }
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_can_be_kept_up_and_ten_seconds_of_it_saved() {
        let (mut rate_limit, start) = (RateLimiter::new(100), Instant::now());
        assert!((0..100_000).all(|n| rate_limit.take(1, start + Duration::from_millis(10 * n))));
        let later = start + Duration::from_secs(9999);
        assert_eq!((0..2000).take_while(|_| rate_limit.take(1, later)).count(), 1000);
    }
}
