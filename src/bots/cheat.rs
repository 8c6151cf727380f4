//! The ways to cheat that the bots know.

/// A way to cheat. Unless it says otherwise, each obeys corrections, so as to lose no more time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cheat {
    /// Goes this many times as fast as it is told. At 1 it is a flawless honest runner.
    Speed(f64),
    /// Takes hastes and ignores slows.
    IgnoreSlows,
    /// Runs up and down 4 m too fast, on routes that double back.
    Shuttle,
    /// Goes too fast in a flood of tiny hops with no route.
    HopFlood,
    /// Goes too fast, with a random kind of request each time.
    MixedRequests,
    /// Provokes a pull-back every few seconds, and starts each epoch with a leap ahead.
    ProvokePullBacks,
    /// Takes back the travel that was shown for it, then races off another way.
    Rewind,
    /// Goes too fast, ignores freezes, and sends each request under the next epoch too.
    IgnoreEpochs,
    /// Keeps its land speed in the water, and bends its routes towards the shore.
    RideShore,
    /// Starts each connection with a leap ahead, and reconnects to shed the debt.
    Reconnect,
    /// Walks as if there were no walls.
    ClipWalls,
    /// Jumps again in the air, so as never to swim.
    AirJump,
    /// Lands and jumps again at once, so as never to swim.
    JumpChain,
    /// Stands to save up credit, then spends it all at once.
    LagSwitch,
}

impl Cheat {
    /// The cheats that `waystride sim` runs, with their names.
    pub const ALL: [(&str, Self); 17] = [
        ("speed-1.02", Self::Speed(1.02)),
        ("speed-1.1", Self::Speed(1.1)),
        ("speed-1.5", Self::Speed(1.5)),
        ("speed-3", Self::Speed(3.0)),
        ("ignore-slows", Self::IgnoreSlows),
        ("shuttle", Self::Shuttle),
        ("hop-flood", Self::HopFlood),
        ("mixed-requests", Self::MixedRequests),
        ("provoke-pull-backs", Self::ProvokePullBacks),
        ("rewind", Self::Rewind),
        ("ignore-epochs", Self::IgnoreEpochs),
        ("ride-shore", Self::RideShore),
        ("reconnect", Self::Reconnect),
        ("clip-walls", Self::ClipWalls),
        ("air-jump", Self::AirJump),
        ("jump-chain", Self::JumpChain),
        ("lag-switch", Self::LagSwitch),
    ];
}

impl std::str::FromStr for Cheat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found
            .map(|(_, cheat)| cheat)
            .ok_or_else(|| format!("use one of {}", Self::ALL.map(|(name, _)| name).join(", ")))
    }
}
