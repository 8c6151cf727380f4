//! Counts connections, and refuses new ones that are over a limit.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::metrics::NetMetrics;
use super::rate_limit::RateLimiter;
use super::refusals::full;
use crate::config::Limits;
use crate::lock;
use crate::proto::Closed;
use crate::scene::ClientId;

/// The most connections that can be receiving a `FULL` message at one time. Any more are dropped
/// without a message.
pub(crate) const MAX_REFUSALS: usize = 256;

/// An address may open `limits.connections_per_address` new connections in this many seconds. The
/// rate needs a limit because each closed connection leaves its player in the scene for the grace
/// period. An address that kept reconnecting could otherwise fill a scene.
const TURNOVER_SECONDS: usize = 5;

struct AddressUsage {
    open: usize,
    opened: RateLimiter,
}

#[derive(Default)]
struct Counts {
    open: usize,
    refusals: usize,
    by_address: HashMap<IpAddr, AddressUsage>,
    /// The size of `by_address` after its last cleanup.
    swept: usize,
    /// The connections that have not been admitted yet, oldest first.
    awaiting_hello: BTreeMap<u64, CancellationToken>,
    last_client: u64,
}

impl Counts {
    /// Counts a new connection from an address, unless the address is over its limit of `share`
    /// connections or opens them too fast. Returns whether it was counted.
    fn take_share(&mut self, address: IpAddr, share: usize) -> bool {
        let now = Instant::now();
        if self.by_address.len() > 2 * self.swept + 64 {
            self.by_address.retain(|_, usage| usage.open > 0 || !usage.opened.is_full(now));
            self.swept = self.by_address.len();
        }
        let new = || AddressUsage {
            open: 0,
            opened: RateLimiter::new(share.div_ceil(TURNOVER_SECONDS) as u32),
        };
        let usage = self.by_address.entry(address).or_insert_with(new);
        let fits = usage.open < share && usage.opened.take(1, now);
        usage.open += usize::from(fits);
        fits
    }
}

pub(crate) struct ConnectionLimiter {
    counts: Mutex<Counts>,
    pub limits: Limits,
    pub metrics: Arc<NetMetrics>,
    /// Cancelled when the server closes all client connections.
    pub closing: CancellationToken,
}

impl ConnectionLimiter {
    pub fn new(limits: Limits, metrics: Arc<NetMetrics>, closing: CancellationToken) -> Self {
        Self { counts: Mutex::default(), limits, metrics, closing }
    }
}

/// Keeps one connection counted against the limits, until this is dropped.
pub(super) struct ConnectionSlot {
    pub limiter: Arc<ConnectionLimiter>,
    pub client: ClientId,
    pub refusal: Option<Box<Closed>>,
    /// Cancelled at shutdown, or when this connection has not been admitted yet and must make room
    /// for a newer one. Each connection has its own token, so that polling it takes no shared lock.
    pub end: CancellationToken,
    address: Option<IpAddr>,
}

/// The address that a connection counts under. An IPv6 customer usually gets a whole /64 network,
/// so that counts as one address.
fn address_group(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

impl ConnectionSlot {
    pub fn new(limiter: &Arc<ConnectionLimiter>, address: Option<IpAddr>) -> Option<Self> {
        let (limits, mut counts) = (&limiter.limits, lock(&limiter.counts));
        let is_counted =
            |address: &IpAddr| !limits.exempt_addresses.iter().any(|net| net.contains(address));
        let address =
            address.map(|address| address.to_canonical()).filter(is_counted).map(address_group);
        let share = limits.connections_per_address;
        let reached = if counts.open >= limits.connections {
            Some(("connections", limits.connections))
        } else {
            address
                .is_some_and(|address| !counts.take_share(address, share))
                .then_some(("connections_per_address", share))
        };
        let refusal = reached.map(|(key, limit)| {
            limiter.metrics.hit(key);
            Box::new(full(format!("the server is at its limits.{key} of {limit}")))
        });
        counts.last_client += 1;
        let (id, end) = (counts.last_client, limiter.closing.child_token());
        if refusal.is_some() {
            if counts.refusals >= MAX_REFUSALS {
                return None;
            }
            counts.refusals += 1;
        } else {
            counts.open += 1;
            limiter.metrics.connections.increment(1);
            // Close the oldest. An honest client sends its Hello long before it becomes the oldest.
            if counts.awaiting_hello.len() >= limits.connections_before_hello
                && let Some((_, oldest)) = counts.awaiting_hello.pop_first()
            {
                limiter.metrics.hit("connections_before_hello");
                oldest.cancel();
            }
            counts.awaiting_hello.insert(id, end.clone());
        }
        Some(Self { limiter: Arc::clone(limiter), client: ClientId(id), refusal, end, address })
    }

    /// Records that the connection's Hello has been accepted.
    pub fn mark_admitted(&self) {
        lock(&self.limiter.counts).awaiting_hello.remove(&self.client.0);
    }
}

impl Drop for ConnectionSlot {
    fn drop(&mut self) {
        let mut counts = lock(&self.limiter.counts);
        if self.refusal.is_some() {
            counts.refusals -= 1;
            return;
        }
        counts.open -= 1;
        self.limiter.metrics.connections.decrement(1);
        counts.awaiting_hello.remove(&self.client.0);
        if let Some(usage) = self.address.and_then(|address| counts.by_address.get_mut(&address)) {
            usage.open -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_address_that_comes_and_goes_is_held_to_a_rate_and_then_forgotten() {
        let (mut counts, address) =
            (Counts::default(), |number: u32| IpAddr::from(number.to_be_bytes()));
        let mut visit = |number| {
            let fits = counts.take_share(address(number), 50);
            counts.by_address.get_mut(&address(number)).unwrap().open = 0;
            (fits, counts.by_address.len())
        };
        assert_eq!((0..1000).filter(|_| visit(0).0).count(), 100);
        tokio::time::advance(std::time::Duration::from_secs(1)).await;
        assert_eq!((0..1000).filter(|_| visit(0).0).count(), 10);
        for number in 1..5000 {
            tokio::time::advance(std::time::Duration::from_millis(10)).await;
            assert!(matches!(visit(number), (true, ..200)));
        }
    }

    #[test]
    fn an_ipv6_network_counts_as_one_address() {
        let of = |text: &str| address_group(text.parse().unwrap());
        assert_eq!(of("2001:db8:0:1::1"), of("2001:db8:0:1:ffff::9"));
        assert_ne!(of("2001:db8:0:1::1"), of("2001:db8:0:2::1"));
        assert_ne!(of("192.0.2.1"), of("192.0.2.2"));
    }
}
