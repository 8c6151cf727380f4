//! The swarm's flags, which are those of `waystride-loadtest`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use lightyear_peer::flags::{Flags, bounded};

pub struct Options {
    pub server: SocketAddr,
    pub bots: usize,
    pub duration: Duration,
    pub warm_up: Duration,
    pub witnesses: usize,
    pub ramp: u32,
    pub side_cm: i32,
}

impl Options {
    pub fn read() -> Result<Self, String> {
        let valued = ["addr", "bots", "duration", "warm-up", "witnesses", "ramp", "area-per-bot"];
        // The report is always JSON.
        let flags = Flags::read(&valued, &["json"])?;
        let server = (flags.text("addr", "").parse::<SocketAddr>().ok())
            .filter(|address| address.ip() == Ipv4Addr::LOCALHOST && address.port() != 0)
            .ok_or("--addr must be 127.0.0.1:PORT")?;
        let span = |flag, default, least| {
            let text = flags.text(flag, default);
            bounded(flag, text.strip_suffix('s').unwrap_or(text), least..=3600.0)
                .map(Duration::from_secs_f64)
        };
        let bots = flags.number("bots", "100", 1..=50_000)?;
        let area_per_bot: f64 = flags.number("area-per-bot", "420", 1.0..=1e5)?;
        Ok(Self {
            server,
            bots,
            duration: span("duration", "15s", 1.0)?,
            warm_up: span("warm-up", "5s", 0.0)?,
            witnesses: flags.number("witnesses", "50", 1..=50_000)?,
            ramp: flags.number("ramp", "1000", 1..=1_000_000)?,
            side_cm: 100 * (bots as f64 * area_per_bot).sqrt().ceil() as i32,
        })
    }
}
