//! What is compared: the transports, and the loads on them.

use std::fmt;

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Variant {
    /// TCP with TCP_NODELAY
    Tcp,
    /// The same, with linear timeouts and a lower minimum RTO on the server
    ThinServer,
    /// The same, with those on both ends
    ThinBoth,
    /// One QUIC stream, at quinn's defaults
    Quic,
    /// The same, with both ends asking for an immediate ACK of every packet
    QuicQuickAck,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Load {
    /// One straight move a second
    Standard,
    /// Honest players with joystick, clicks and jumps
    Predicting,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Side {
    Server,
    Client,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Congestion {
    Cubic,
    Bbr,
    Reno,
}

/// One measurement.
#[derive(Clone, Copy)]
pub struct Trial {
    pub variant: Variant,
    pub load: Load,
    pub round: u32,
}

impl Variant {
    pub fn is_quic(self) -> bool {
        matches!(self, Self::Quic | Self::QuicQuickAck)
    }

    pub fn is_thin(self, side: Side) -> bool {
        self == Self::ThinBoth || (self == Self::ThinServer && side == Side::Server)
    }
}

/// Displays a value by its name on the command line.
macro_rules! display_name {
    ($($kind:ty),*) => {$(
        impl fmt::Display for $kind {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
            }
        }
    )*};
}

display_name!(Variant, Load, Side, Congestion);

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {} load, round {}", self.variant, self.load, self.round)
    }
}
