//! Counts connections, and decides which new ones there is room for.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::{Arc, Mutex};

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::meter::Meter;
use super::metrics::NetMetrics;
use super::refusals::full;
use crate::config::Limits;
use crate::lock;
use crate::proto::Closed;
use crate::scene::ClientId;

/// The most connections that are being told that there is no room. Any more are dropped with no word.
pub(crate) const MAX_REFUSALS: usize = 256;

/// An address may open its whole share of connections anew in this many seconds. Each leaves a player
/// behind for the grace period, so one that came and went at will could fill a scene.
const TURNOVER_SECONDS: usize = 5;

struct Household {
    open: usize,
    opened: Meter,
}

#[derive(Default)]
struct Counts {
    open: usize,
    refusals: usize,
    by_address: HashMap<IpAddr, Household>,
    /// How many of those the last sweep left.
    swept: usize,
    /// Those that have not been let in yet, oldest first.
    strangers: BTreeMap<u64, CancellationToken>,
    last_client: u64,
}

impl Counts {
    /// Counts a connection from an address, if its `share` has room.
    fn take_share(&mut self, address: IpAddr, share: usize) -> bool {
        let now = Instant::now();
        if self.by_address.len() > 2 * self.swept + 64 {
            self.by_address
                .retain(|_, household| household.open > 0 || !household.opened.is_paid(now));
            self.swept = self.by_address.len();
        }
        let new =
            || Household { open: 0, opened: Meter::new(share.div_ceil(TURNOVER_SECONDS) as u32) };
        let household = self.by_address.entry(address).or_insert_with(new);
        let fits = household.open < share && household.opened.take(1, now);
        household.open += usize::from(fits);
        fits
    }
}

pub(crate) struct Door {
    counts: Mutex<Counts>,
    pub limits: Limits,
    pub metrics: Arc<NetMetrics>,
    /// Cancelled when the server closes all client connections.
    pub hang_up: CancellationToken,
}

impl Door {
    pub fn new(limits: Limits, metrics: Arc<NetMetrics>, hang_up: CancellationToken) -> Self {
        Self { counts: Mutex::default(), limits, metrics, hang_up }
    }
}

/// A connection's place in the counts, until it is dropped.
pub(super) struct Pass {
    pub door: Arc<Door>,
    pub client: ClientId,
    pub refusal: Option<Box<Closed>>,
    /// Cancelled at a shutdown, and for a stranger that has to make room. Each connection has its own, so
    /// that polling it takes no lock that all share.
    pub end: CancellationToken,
    address: Option<IpAddr>,
}

/// One subscriber is usually given all the IPv6 addresses that share 64 bits.
fn household(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

impl Pass {
    pub fn new(door: &Arc<Door>, address: Option<IpAddr>) -> Option<Self> {
        let (limits, mut counts) = (&door.limits, lock(&door.counts));
        let is_counted =
            |address: &IpAddr| !limits.exempt_addresses.iter().any(|net| net.contains(address));
        let address =
            address.map(|address| address.to_canonical()).filter(is_counted).map(household);
        let share = limits.connections_per_address;
        let reached = if counts.open >= limits.connections {
            Some(("connections", limits.connections))
        } else {
            address
                .is_some_and(|address| !counts.take_share(address, share))
                .then_some(("connections_per_address", share))
        };
        let refusal = reached.map(|(key, limit)| {
            door.metrics.hit(key);
            Box::new(full(format!("the server is at its limits.{key} of {limit}")))
        });
        counts.last_client += 1;
        let (id, end) = (counts.last_client, door.hang_up.child_token());
        if refusal.is_some() {
            if counts.refusals >= MAX_REFUSALS { return None; }
counts.refusals += 1;
        } else {
            counts.open += 1;
            door.metrics.connections.increment(1);
            // The oldest gives way, since an honest client says Hello long before it is that.
            if counts.strangers.len() >= limits.connections_before_hello
                && let Some((_, oldest)) = counts.strangers.pop_first()
            {
                door.metrics.hit("connections_before_hello");
                oldest.cancel();
            }
            counts.strangers.insert(id, end.clone());
        }
        Some(Self { door: Arc::clone(door), client: ClientId(id), refusal, end, address })
    }

    /// Its Hello has been accepted.
    pub fn greet(&self) {
        lock(&self.door.counts).strangers.remove(&self.client.0);
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut counts = lock(&self.door.counts);
        if self.refusal.is_some() {
            counts.refusals -= 1;
            return;
        }
        counts.open -= 1;
        self.door.metrics.connections.decrement(1);
        counts.strangers.remove(&self.client.0);
        if let Some(household) =
            self.address.and_then(|address| counts.by_address.get_mut(&address))
        {
            household.open -= 1;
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
    fn an_ipv6_network_is_one_household() {
        let of = |text: &str| household(text.parse().unwrap());
        assert_eq!(of("2001:db8:0:1::1"), of("2001:db8:0:1:ffff::9"));
        assert_ne!(of("2001:db8:0:1::1"), of("2001:db8:0:2::1"));
        assert_ne!(of("192.0.2.1"), of("192.0.2.2"));
    }
}
