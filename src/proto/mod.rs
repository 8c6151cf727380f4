//! The wire protocol: the generated messages, their limits, and conversions to and from metres.

use glam::{DVec2, DVec3};

#[allow(missing_docs, reason = "the schema comments on what the names leave unsaid")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/waystride.v1.rs"));
}
pub use generated::*;

pub(crate) mod compact;
pub use compact::CompactError;
#[cfg(feature = "server")]
pub mod control;
#[doc(hidden)]
pub mod framing;
mod serial;

/// The steps of a recording. `recording.proto` is their reference.
#[cfg(feature = "server")]
#[allow(missing_docs, clippy::large_enum_variant, reason = "it is generated")]
#[doc(hidden)]
pub mod recording {
    include!(concat!(env!("OUT_DIR"), "/recording/waystride.recording.v1.rs"));
}

/// What the nodes of a cluster keep in Valkey.
#[cfg(feature = "server")]
pub(crate) mod cluster {
    include!(concat!(env!("OUT_DIR"), "/cluster/waystride.cluster.v1.rs"));
}

/// The protocol version that a [`Hello`] must name.
pub const VERSION: u32 = 1;
/// The most bytes in a [`ClientFrame`].
pub const MAX_CLIENT_FRAME: usize = 4 << 10;
/// The most points in a [`Trail`].
pub const MAX_TRAIL_POINTS: usize = 32;
/// The most bytes in a [`ServerFrame`].
pub const MAX_SERVER_FRAME: usize = 1 << 20;

impl From<DVec3> for Point {
    #[inline]
    fn from(metres: DVec3) -> Self {
        // This equals `round`, which is a slow library call on x86-64. Every change of a motion converts several points.
        let round = |value: f64| (value + 0.5_f64.next_down().copysign(value)) as i32;
        let [x, y, z] = (metres * 100.0).to_array().map(round);
        Self { x, y, z }
    }
}

impl From<Point> for DVec3 {
    fn from(Point { x, y, z }: Point) -> Self {
        Self::new(x.into(), y.into(), z.into()) / 100.0
    }
}

impl From<client_frame::Request> for ClientFrame {
    fn from(request: client_frame::Request) -> Self {
        Self { request: Some(request) }
    }
}

impl From<scene_event::Kind> for SceneEvent {
    fn from(kind: scene_event::Kind) -> Self {
        Self { kind: Some(kind) }
    }
}

impl Closed {
    /// A reason and its detail.
    pub fn new(reason: closed::Reason, detail: impl Into<String>) -> Self {
        Self { reason: reason.into(), detail: detail.into(), ..Self::default() }
    }
}

impl std::fmt::Display for Closed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (reason, detail) = (label(self.reason().as_str_name()), self.detail.escape_debug());
        write!(f, "the server closed the connection ({reason}): {detail}")
    }
}

/// Flattens points in metres into a route's centimetre triples.
pub fn pack_route(points: impl IntoIterator<Item = DVec3>) -> impl Iterator<Item = i32> {
    points.into_iter().map(Point::from).flat_map(|Point { x, y, z }| [x, y, z])
}

/// The points of a route, in metres. An incomplete triple at the end is ignored.
pub fn unpack_route(route: &[i32]) -> impl Iterator<Item = DVec3> + Clone + '_ {
    route.as_chunks().0.iter().map(|&[x, y, z]| Point { x, y, z }.into())
}

/// Rounds a point to whole centimetres, as it is on the wire.
pub(crate) fn round_to_wire(metres: DVec3) -> DVec3 {
    Point::from(metres).into()
}

pub(crate) fn centimetres(metres: f64) -> u32 {
    (metres * 100.0).round() as u32
}

pub(crate) fn metres(centimetres: u32) -> f64 {
    f64::from(centimetres) / 100.0
}

/// The wire's angle for a direction on the ground.
pub fn heading(direction: DVec2) -> u32 {
    (direction.x.atan2(direction.y).to_degrees().round() as i32).rem_euclid(360) as u32
}

/// The unit vector on the ground for one of the wire's angles.
pub fn direction(heading: u32) -> DVec2 {
    f64::from(heading % 360).to_radians().sin_cos().into()
}

/// `REASON_TOO_FAR` as `too_far`, the form used in logs, reports and metric labels.
#[doc(hidden)]
pub fn label(enum_name: &str) -> String {
    enum_name.trim_start_matches("REASON_").to_ascii_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_turn_from_z_towards_x() {
        assert_eq!([DVec2::Y, DVec2::X, -DVec2::Y, -DVec2::X].map(heading), [0, 90, 180, 270]);
        assert!((0..360).all(|angle| heading(direction(angle)) == angle));
    }

    #[test]
    fn a_point_is_rounded_to_the_nearest_centimetre_and_a_half_away_from_zero() {
        let halves = (-2000..2000).map(|halves| f64::from(halves) / 200.0);
        let near = halves.flat_map(|metres| [metres.next_down(), metres, metres.next_up()]);
        for metres in near.chain([1e6 + 0.005, 1e300, f64::NEG_INFINITY, f64::NAN]) {
            assert_eq!(Point::from(DVec3::splat(metres)).x, (metres * 100.0).round() as i32);
        }
    }

    #[test]
    fn routes_keep_every_centimetre() {
        let route = [1, -2, 2007, i32::MAX, i32::MIN, 0];
        assert!(pack_route(unpack_route(&route)).eq(route));
    }
}
