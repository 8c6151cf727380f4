//! The class that GDScript sees. Angles are radians about y, as Godot has them, and 0 faces +z.

use bytes::{Bytes, BytesMut};
use godot::prelude::*;
use prost::Message;
use tokio_util::codec::{Decoder, LengthDelimitedCodec};
use waystride::client::{Action, Character, Options, Pilot, Session, Status};
use waystride::glam::DVec2;
use waystride::proto::client_frame::Request;
use waystride::proto::{
    ClientFrame, CompactFrame, GameMessage, Hello, Look, MAX_SERVER_FRAME, Ready,
};

use crate::values::{self, point, vector};

/// A session with no socket and no clock. Games use `WaystrideClient`, and not this.
#[derive(GodotClass)]
#[class(no_init)]
struct WaystrideSession {
    session: Session,
    now_ms: u64,
    /// What has come from a stream, and is not a whole frame yet.
    unread: BytesMut,
    codec: LengthDelimitedCodec,
}

fn codec() -> LengthDelimitedCodec {
    LengthDelimitedCodec::builder().max_frame_length(MAX_SERVER_FRAME).new_codec()
}

impl WaystrideSession {
    /// The unit 0 is the hero.
    fn pilot(&mut self, unit: u32) -> Option<&mut Pilot> {
        if unit == 0 { self.session.hero() } else { self.session.pilot(unit) }
    }

    fn fail(&mut self, error: impl std::fmt::Display) {
        self.unread.clear();
        self.session.disconnected(
            format!("the server sent something that is not a frame: {error}"),
            self.now_ms,
        );
    }
}

#[godot_api]
impl WaystrideSession {
    /// `hello` may have a `ticket`, a `name`, a `scene` and `wait_for_ready`.
    #[func]
    fn create(address: GString, hello: VarDictionary, delay_ms: f64) -> Gd<Self> {
        let text =
            |key: &str| hello.get(&key.to_variant()).map(|it| it.to_string()).unwrap_or_default();
        let wait_for_ready =
            hello.get(&"wait_for_ready".to_variant()).is_some_and(|it| it.booleanize());
        let hello = Hello {
            ticket: text("ticket"),
            name: text("name"),
            scene: text("scene"),
            wait_for_ready,
            compact: Some(true),
            ..Hello::default()
        };
        let mut options = Options::new(hello);
        options.delay_ms = delay_ms;
        let session = Session::new(address.to_string(), options);
        Gd::from_object(Self { session, now_ms: 0, unread: BytesMut::new(), codec: codec() })
    }

    #[func]
    fn set_time(&mut self, now_ms: i64) {
        self.now_ms = self.now_ms.max(now_ms.max(0) as u64);
    }

    #[func]
    fn set_ticket(&mut self, ticket: GString) {
        self.session.options().hello.ticket = ticket.to_string();
    }

    /// Adds bytes from a stream, in pieces of any size.
    #[func]
    fn receive(&mut self, bytes: PackedByteArray) {
        self.unread.extend_from_slice(bytes.as_slice());
    }

    /// Handles the next whole frame that has been received. Returns its signals, or null if there is no such frame.
    #[func]
    fn handle_frame(&mut self) -> Variant {
        let frame = match self.codec.decode(&mut self.unread) {
            Ok(Some(bytes)) => {
                let frame =
                    CompactFrame::decode(Bytes::from(bytes)).map_err(|error| self.fail(error));
                frame.and_then(|frame| frame.expand().map_err(|error| self.fail(error)))
            }
            Ok(None) => Err(()),
            Err(error) => {
                self.fail(error);
                Err(())
            }
        };
        let Ok(frame) = frame else { return Variant::nil() };
        self.session.handle_frame(&frame, self.now_ms);
        let signals = frame.events.iter().filter_map(|event| values::signal(event.kind.as_ref()?));
        signals.map(|signal| signal.to_variant()).collect::<VarArray>().to_variant()
    }

    #[func]
    fn disconnected(&mut self, cause: GString) {
        self.session.disconnected(cause.to_string(), self.now_ms);
    }

    /// What to do next with the socket: connect to a `String`, send a `PackedByteArray`, or with `false` close it. Null is nothing.
    #[func]
    fn poll(&mut self) -> Variant {
        let action = self.session.poll(self.now_ms);
        if matches!(action, Some(Action::Connect(_) | Action::Disconnect)) {
            (self.unread, self.codec) = (BytesMut::new(), codec());
        }
        match action {
            Some(Action::Connect(address)) => address.to_variant(),
            Some(Action::Send(request)) => {
                values::bytes(&ClientFrame::from(request).encode_to_vec())
            }
            Some(Action::Disconnect) => false.to_variant(),
            None => Variant::nil(),
        }
    }

    #[func]
    fn leave(&mut self) {
        self.session.leave();
    }

    /// As in `WaystrideClient.Status`.
    #[func]
    fn status(&self) -> i64 {
        match self.session.status() {
            Status::Connecting => 1,
            Status::Loading => 2,
            Status::Playing => 3,
            Status::Reconnecting => 4,
            _ => 0,
        }
    }

    #[func]
    fn last_error(&self) -> GString {
        self.session.last_error().unwrap_or_default().into()
    }

    #[func]
    fn round_trip_ms(&self) -> f64 {
        self.session.clock().round_trip_ms().unwrap_or(-1.0)
    }

    #[func]
    fn send_message(&mut self, data: PackedByteArray) -> bool {
        self.session
            .send(Request::Message(GameMessage { data: data.to_vec(), ..GameMessage::default() }))
    }

    #[func]
    fn send_ready(&mut self) -> bool {
        self.session.send(Request::Ready(Ready {}))
    }

    /// `at` is a `Vector3`, or null for the hero.
    #[func]
    fn look(&mut self, at: Variant) -> bool {
        self.session.send(Request::Look(Look { at: at.try_to().ok().map(|at| point(at).into()) }))
    }

    #[func]
    fn units(&self) -> PackedInt64Array {
        let mut ids: Vec<i64> = self.session.view().units().map(|(id, _)| id.into()).collect();
        ids.sort_unstable();
        ids.as_slice().into()
    }

    #[func]
    fn profile(&self, unit: u32) -> VarDictionary {
        self.session.view().unit(unit).map(|it| values::profile(&it.profile)).unwrap_or_default()
    }

    #[func]
    fn attributes(&self, unit: u32) -> VarDictionary {
        let all = self.session.view().unit(unit).into_iter().flat_map(|it| it.attributes());
        values::dictionary(all.map(|(key, value)| (key.as_str(), values::bytes(value))))
    }

    #[func]
    fn animation(&self, unit: u32) -> VarDictionary {
        let time_ms = self.session.render_ms(self.now_ms);
        self.session
            .view()
            .unit(unit)
            .map(|it| values::animation(it.track(time_ms), time_ms))
            .unwrap_or_default()
    }

    /// Where to draw a unit, with its +z the way that it faces. Null if it is not in view.
    #[func]
    fn transform(&mut self, unit: u32) -> Variant {
        let pose =
            self.session.position(unit, self.now_ms).zip(self.session.rotation(unit, self.now_ms));
        pose.map_or(Variant::nil(), |(position, degrees)| transform(position, degrees.into()))
    }

    /// Where a deck is at a time on the session's clock. Null if the unit is not a deck in view.
    #[func]
    fn deck_transform(&self, unit: u32, at_ms: i64) -> Variant {
        let pose = self.session.deck(unit, at_ms.max(0) as u64);
        pose.map_or(Variant::nil(), |pose| transform(pose.position, pose.rotation))
    }

    /// Reports a character. `look` is the direction in which it looks, or zero if it faces the way that it goes. Returns where
    /// to put it, or null.
    #[func]
    #[allow(
        clippy::too_many_arguments,
        reason = "a dictionary for each step of physics would be slower"
    )]
    fn sync(
        &mut self,
        unit: u32,
        feet: Vector3,
        on_floor: bool,
        climbing: bool,
        deck: u32,
        look: Vector3,
        delta: f64,
    ) -> Variant {
        let (now_ms, look) = (self.now_ms, point(look).try_normalize());
        let character = Character::new(point(feet), on_floor)
            .on_ladder(climbing)
            .on_deck(self.session.deck(deck, now_ms));
        let character = look.map_or(character, |it| {
            character
                .looking(it.x.atan2(it.z).to_degrees(), it.y.clamp(-1.0, 1.0).asin().to_degrees())
        });
        let place =
            self.pilot(unit).and_then(|pilot| pilot.sync(&character, delta * 1000.0, now_ms));
        place.map_or(Variant::nil(), |place| vector(place).to_variant())
    }

    /// The deck that one of the player's units is on, or 0.
    #[func]
    fn deck_of(&mut self, unit: u32) -> u32 {
        self.pilot(unit).and_then(|pilot| pilot.deck()).unwrap_or(0)
    }

    #[func]
    fn max_speed(&mut self, unit: u32) -> f64 {
        let now_ms = self.now_ms;
        self.pilot(unit).map_or(0.0, |pilot| pilot.max_speed(now_ms))
    }

    #[func]
    fn gait(&mut self, unit: u32) -> Variant {
        values::word(self.pilot(unit).map(|pilot| pilot.gait()).unwrap_or_default().as_str_name())
    }

    #[func]
    fn body(&mut self, unit: u32) -> VarDictionary {
        self.pilot(unit)
            .and_then(|pilot| pilot.body())
            .map(|body| values::body(&body))
            .unwrap_or_default()
    }

    #[func]
    fn dash(&mut self, unit: u32) -> bool {
        let now_ms = self.now_ms;
        // The engine makes the dash, so the direction is not used.
        self.pilot(unit).is_some_and(|pilot| pilot.dash(DVec2::X, now_ms))
    }

    /// Zero if the unit has no launch to use.
    #[func]
    fn launch(&mut self, unit: u32) -> Vector3 {
        let now_ms = self.now_ms;
        vector(self.pilot(unit).and_then(|pilot| pilot.launch(now_ms)).unwrap_or_default())
    }
}

fn transform(position: waystride::glam::DVec3, degrees: f64) -> Variant {
    let basis = Basis::from_axis_angle(Vector3::UP, degrees.to_radians() as real);
    Transform3D::new(basis, vector(position)).to_variant()
}
