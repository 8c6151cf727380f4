//! How a unit looks on the wire.

use std::sync::Mutex;

use glam::{DVec2, DVec3, Vec3Swizzles};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::attributes::{Accesses, Attributes};
use super::references::References;
use super::visibility::Visibility;
use super::{Replication, readers};
use crate::motion::Motion;
use crate::prefetch::prefetch;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::{Cause, Link};
use crate::proto::{OnDeck, UnitMotion, Update, centimetres, pack_route};
use crate::scene::control::Seat;
use crate::scene::view::SceneView;
use crate::scene::world::Aboard;
use crate::sync::frame::{self, Form};
use crate::sync::{self, Fanout};
use crate::table::{PlayerKey, Table, UnitSlot};
use crate::terrain::LinkKind;

/// A deck's schedule starts this long ago, because clients draw in the past.
const PAST_SCHEDULE_MS: u64 = 1000;
/// The least length of a passenger's route, while its height changes.
const LIFT_CREEP: f64 = 0.1;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct MotionNote {
    pub cause: Cause,
    /// False if the motion only continues a route that observers already have.
    pub is_new_route: bool,
}

/// What a unit's observers are told in this tick, besides its motion.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct UnitNews {
    /// Encoded messages from before the unit's motion changed, and from after.
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    pub has_new_profile: bool,
    pub has_new_attributes: bool,
    /// The size of all its messages, those for its own player included.
    pub message_bytes: usize,
}

/// Encodes units as they are at the end of a tick.
pub(super) struct Describer<'a> {
    view: SceneView<'a>,
    notes: &'a Table<UnitSlot, MotionNote>,
    news: &'a FxHashMap<UnitSlot, UnitNews>,
    references: &'a References,
    visibility: &'a Visibility,
    attributes: &'a Attributes,
    /// The players whose access to private attributes has changed.
    pub new_accesses: Mutex<Vec<(PlayerKey, Accesses)>>,
}

impl<'a> Describer<'a> {
    /// Also gives the fan-out, which is the one part of `replication` that this does not borrow.
    pub fn new(view: SceneView<'a>, replication: &'a mut Replication) -> (Self, &'a mut Fanout) {
        let Replication {
            fanout,
            motion_notes: notes,
            news,
            references,
            visibility,
            attributes,
            ..
        } = replication;
        let new_accesses = Mutex::default();
        (Self { view, notes, news, references, visibility, attributes, new_accesses }, fanout)
    }

    /// A player who controls both a rider and its hidden mount needs to know that they belong together.
    pub fn name_own_mounts(&self, fanout: &mut Fanout) {
        let controls = self.view.controls;
        for rider in self.references.riders_with_unnamed_mounts() {
            let mount = controls.seat(rider).filter(|_| fanout.has_moved(rider));
            if let Some(player) = mount.and_then(|seat| controls.player(seat.mount))
                && controls.player(rider) == Some(player)
            {
                fanout.send_last(player, Kind::Motion(self.motion_with_mount(rider)));
            }
        }
    }

    /// A rider's motion of this tick, which names its mount even if that is hidden.
    fn motion_with_mount(&self, slot: UnitSlot) -> UnitMotion {
        let mut message = self.describe(slot, self.start_ms(slot), self.notes[slot]);
        self.name_mount(self.view.controls.seat(slot), &mut message);
        message
    }

    fn name_mount(&self, seat: Option<Seat>, message: &mut UnitMotion) {
        if let Some(Seat { mount, number, .. }) = seat {
            (message.mount, message.seat) = (self.view.units.id(mount).0, number);
        }
    }

    /// Describes what is left of a unit's motion.
    fn describe_rest(&self, slot: UnitSlot) -> UnitMotion {
        let note = MotionNote { cause: self.view.continuing_cause(slot), is_new_route: false };
        self.describe(slot, self.view.context.now_ms(), note)
    }

    fn describe(&self, slot: UnitSlot, start_ms: u64, note: MotionNote) -> UnitMotion {
        let SceneView { context, units, world, controls, .. } = self.view;
        let (unit, terrain, now_ms) = (world.unit(slot), &**context.terrain(), context.now_ms());
        let (motion, pose) = (unit.motion(), unit.pose());
        let (horizon, _) = motion.route().horizon(motion.distance(now_ms), pose.route_parts);
        let rest =
            motion.route().points(motion.distance(start_ms), motion.end().min(horizon)).skip(1);
        let points = std::iter::once(motion.position(start_ms)).chain(rest);
        let is_off_grid = units.is_building(slot) || pose.is_exact || pose.link.is_some();
        let link = match pose.link {
            None if pose.is_climbing => Link::Ladder,
            None => Link::Unspecified,
            Some(LinkKind::Ladder) => Link::Ladder,
            Some(LinkKind::Jump) => Link::Jump,
            Some(LinkKind::Drop) => Link::Drop,
        };
        let mut route = Vec::with_capacity(12);
        route.extend(pack_route(points.map(|point| {
            if is_off_grid { point } else { terrain.snap(unit.fit_height(point, terrain)) }
        })));
        let mut message = UnitMotion {
            unit: units.id(slot).0,
            speed: centimetres(motion.speed()),
            rotation: (pose.strafing || route.len() == 3).then(|| unit.facing(start_ms).into()),
            route,
            gait: motion.gait().into(),
            leap: pose.leap,
            against_wall: pose.against_wall,
            // A client that hears of a stop later has missed the slide.
            slide: if note.is_new_route { pose.slide } else { 0 },
            start_ms: (start_ms != now_ms).then_some(start_ms),
            cause: note.cause.into(),
            mount: 0,
            seat: 0,
            pitch: pose.pitch.into(),
            link: link.into(),
            ballistic: motion.forecast().and_then(|forecast| {
                let seconds = start_ms.saturating_sub(forecast.start_ms) as f64 / 1000.0;
                Some(forecast.ballistic?.after(seconds).into())
            }),
            schedule: world.deck(slot).map(|it| {
                Box::new(it.deck().schedule.write(now_ms.saturating_sub(PAST_SCHEDULE_MS)))
            }),
            on_deck: None,
        };
        if let Some(aboard) = world.aboard(slot) {
            self.describe_passenger(aboard, motion, start_ms, &mut message);
        }
        self.name_mount(
            controls.seat(slot).filter(|_| self.references.names_mount(slot)),
            &mut message,
        );
        message
    }

    /// Adds a unit's place on its deck to the description of `projection`.
    fn describe_passenger(
        &self,
        aboard: &Aboard,
        projection: &Motion,
        start_ms: u64,
        message: &mut UnitMotion,
    ) {
        let (motion, route) = (&aboard.motion, aboard.motion.route());
        message.on_deck = motion.forecast().map(|forecast| {
            Box::new(OnDeck {
                deck: self.view.units.id(aboard.deck).0,
                route: pack_route(route.points(0.0, route.length())).collect(),
                speed: centimetres(motion.speed()),
                rotation: (aboard.strafing || route.length() == 0.0)
                    .then_some(aboard.facing.into()),
                start_ms: forecast.start_ms,
                ballistic: forecast.ballistic.map(Into::into),
            })
        });
        // A client of the first release takes its heights from the route, which needs some length on the ground for that.
        let until_ms = aboard.until_ms.filter(|&until_ms| until_ms > start_ms);
        if let Some(until_ms) = until_ms
            .filter(|_| message.ballistic.is_some() && projection.route().length() < LIFT_CREEP)
        {
            let start = projection.position(start_ms);
            let end = start.with_y(projection.position(until_ms).y) + DVec3::X * LIFT_CREEP;
            message.route = pack_route([start, end]).collect();
            message.speed = centimetres(LIFT_CREEP * 1000.0 / (until_ms - start_ms) as f64);
        }
    }

    /// The time from which this tick's motion is told.
    fn start_ms(&self, slot: UnitSlot) -> u64 {
        let (motion, now_ms) = (self.view.world.motion(slot), self.view.context.now_ms());
        match motion.forecast() {
            Some(forecast) => forecast.start_ms,
            // A change of gait happens between two ticks.
            None if motion.is_moving() => (motion.since_ms().ceil() as u64).min(now_ms),
            None => now_ms,
        }
    }
}

impl sync::Units for Describer<'_> {
    fn id(&self, slot: UnitSlot) -> u32 {
        self.view.units.id(slot).0
    }

    fn write_news(&self, slot: UnitSlot, moved: bool, form: Form, out: &mut Vec<u8>) {
        let news = self.news.get(&slot);
        if news.is_some_and(|news| news.has_new_profile) {
            let profile = Some(self.view.units.profile(slot).decode());
            frame::write_event(Kind::Update(Update { unit: self.id(slot), profile }), out);
        }
        if news.is_some_and(|news| news.has_new_attributes) {
            self.attributes.write_public_changes(slot, self.view.units.id(slot), out);
        }
        out.extend(news.iter().flat_map(|news| &news.before));
        if moved {
            let motion = self.describe(slot, self.start_ms(slot), self.notes[slot]);
            form.write_motion(motion, self.view.context.now_ms(), out);
            out.extend(news.iter().flat_map(|news| &news.after));
        }
    }

    fn write_enter(&self, slot: UnitSlot, form: Form, out: &mut Vec<u8>) {
        let profile = self.view.units.profile(slot).bytes();
        form.write_enter(self.describe_rest(slot), profile, self.view.context.now_ms(), out);
        self.attributes.write_public(slot, self.view.units.id(slot), out);
        if let Some(news) = self.news.get(&slot) {
            out.extend(news.before.iter().chain(&news.after));
        }
    }

    fn write_motion(&self, slot: UnitSlot, form: Form, out: &mut Vec<u8>) {
        form.write_motion(self.describe_rest(slot), self.view.context.now_ms(), out);
    }

    fn prefetch(&self, slots: &[UnitSlot]) {
        let SceneView { units, world, controls, .. } = self.view;
        prefetch(slots, |slot| (world.motion(slot).sample_fields(), world.pose(slot).facing));
        prefetch(slots, |slot| units.profile(slot).bytes().first().copied());
        controls.prefetch(slots);
    }

    fn write_private(&self, key: PlayerKey, knows: impl Fn(UnitSlot) -> bool, out: &mut Vec<u8>) {
        if self.attributes.is_empty() {
            return;
        }
        let all = readers::accesses(key, self.visibility, self.view);
        let mut accesses: Vec<_> =
            all.filter(|&(slot, _)| self.attributes.has_any(slot) && knows(slot)).collect();
        accesses.sort_unstable_by_key(|&(slot, access)| (slot, std::cmp::Reverse(access)));
        accesses.dedup_by_key(|(slot, _)| *slot);
        let known = |slot| knows(slot).then(|| self.view.units.id(slot));
        if self.attributes.write_private(key, &accesses, known, out) {
            crate::lock(&self.new_accesses).push((key, accesses));
        }
    }

    fn position(&self, slot: UnitSlot) -> DVec2 {
        self.view.world.motion(slot).position(self.view.context.now_ms()).xz()
    }

    fn is_building(&self, slot: UnitSlot) -> bool {
        // A client cannot do without a deck either.
        self.view.units.is_building(slot) || self.view.units.is_deck(slot)
    }

    fn is_abrupt(&self, slot: UnitSlot) -> bool {
        matches!(self.notes[slot].cause, Cause::Snap | Cause::Forced)
    }
}
