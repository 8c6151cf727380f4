//! The ways to cheat that the bots know.

/// A way to cheat. Unless its description says otherwise, each obeys corrections, so that it loses no more time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cheat {
    /// Moves at this multiple of the speed that it is told. At 1 it is an honest player that always runs at full speed.
    Speed(f64),
    /// Uses speed boosts and ignores slowdowns.
    IgnoreSlows,
    /// Runs back and forth over 4 m too fast, on routes that double back.
    Shuttle,
    /// Moves too fast, in many very small steps with no route.
    HopFlood,
    /// Goes too fast, with a random kind of request each time.
    MixedRequests,
    /// Causes a correction on purpose every few seconds, and starts each epoch by jumping ahead along its route.
    ProvokePullBacks,
    /// Undoes the travel that was shown for it, and then moves away too fast.
    Rewind,
    /// Goes too fast, ignores freezes, and sends each request under the next epoch too.
    IgnoreEpochs,
    /// Keeps its land speed in the water, and bends its routes towards the shore.
    RideShore,
    /// Starts each connection by jumping ahead along its route, and reconnects to get rid of the debt.
    Reconnect,
    /// Walks as if there were no walls.
    ClipWalls,
    /// Jumps again in the air, so that it never swims.
    AirJump,
    /// Lands and jumps again at once, so that it never swims.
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
