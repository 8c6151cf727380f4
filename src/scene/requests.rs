//! What a scene does with a client's requests.

use glam::{DVec2, DVec3, Vec3Swizzles};

use super::unit::{Pose, Unit};
use super::{ClientId, Fact, Notice, Scene, Validation};
use crate::motion::{Intent, Manner, Outset, Route, Stride};
use crate::proto::client_frame::Request;
use crate::proto::control::event;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::proto::{Pong, round_to_wire};
use crate::referee::{Accepted, Fault};
use crate::terrain::lift;

const TERRAIN_PART_BYTES: usize = 32 << 10;

impl Scene {
    pub(super) fn request(&mut self, client: ClientId, request: &Request) {
        let Some(player) = self.players.hear(client) else { return };
        match request {
            Request::Ping(ping) => {
                self.fanout.tell_last(player, Kind::Pong(Pong { nonce: ping.nonce }))
            }
            Request::Goodbye(_) => self.remove_player(player, event::Cause::Goodbye, None),
            Request::Message(message) => self.hear_message(player, message),
            Request::Ready(_) => self.reveal(player),
            Request::Look(look) => self.look(player, look.at.map(|at| DVec3::from(at).xz())),
            Request::Terrain(request) => self.send_terrain(player, request.offset as usize),
            Request::Trail(trail) => self.take_trail(player, trail),
            _ => Intent::read(request).into_iter().for_each(|intent| self.steer(player, &intent)),
        }
    }

    fn send_terrain(&mut self, player: u32, offset: usize) {
        if self.players.get(player).terrain_tick.replace(self.stage.tick) == Some(self.stage.tick) {
            return;
        }
        let part = self.stage.terrain.export_part(offset, TERRAIN_PART_BYTES);
        self.fanout.tell_last(player, Kind::Terrain(part));
    }

    /// The slot of the unit that a movement request names, unless the request is to be dropped.
    pub(super) fn obeying(&self, player: u32, unit: u32, epoch: u32) -> Option<u32> {
        let &slot = self.slots.get(&super::UnitId(unit))?;
        let control = self.units[slot as usize].control.as_ref()?;
        let is_timely = control.epoch == epoch && self.stage.now_ms >= control.frozen_until_ms;
        (control.player == player && control.in_hand && (is_timely || self.is_trial()))
            .then_some(slot)
    }

    pub(super) fn steer(&mut self, player: u32, intent: &Intent) {
        let Some(slot) = self.obeying(player, intent.unit, intent.epoch) else { return };
        self.note_fact(slot, || Fact::Claim(intent.claim));
        if self.bump_on_way(slot, intent.claim) {
            return;
        }
        self.reveal(player);
        let Unit { control: Some(control), motion, pose, .. } = &mut self.units[slot as usize]
        else {
            return;
        };
        let verdict = match self.stage.settings.trails_only {
            true => Err(Fault::NoRoutes),
            false => control.referee.judge(intent, pose.leap.is_some(), self.stage.case(motion)),
        };
        if let Some(accepted) =
            verdict.map(Some).unwrap_or_else(|fault| self.handle_fault(slot, intent, &fault))
        {
            self.set_off(slot, intent, accepted);
        }
    }

    /// Reports a fault, and corrects it if the scene enforces. Returns whether the claim is to stand anyway.
    pub(super) fn report_fault(&mut self, slot: u32, claim: Option<DVec3>, fault: &Fault) -> bool {
        let validation = self.stage.settings.validation;
        let enforced = validation == Validation::Enforce;
        if enforced && self.turn_back_at_obstacle(slot, claim, fault) {
            return false;
        }
        if validation != Validation::Off {
            let (unit, detail) =
                (self.units[slot as usize].id, fault.detail(&self.stage.settings.rules));
            self.notices.push(Notice::Violation {
                unit,
                reason: fault.reason(),
                detail: detail.clone(),
                enforced,
            });
            if enforced && !self.is_trial() {
                self.pull_back(slot, fault, detail);
                return false;
            }
            self.note_fact(slot, || Fact::Violation(fault.reason(), detail));
        }
        true
    }

    /// Reports a fault and corrects it, or returns the claim if it is to stand anyway.
    fn handle_fault(&mut self, slot: u32, intent: &Intent, fault: &Fault) -> Option<Accepted> {
        self.report_fault(slot, intent.claim, fault).then_some(())?;
        let position = onto_map(intent.claim?, self.stage.terrain.grid().bounds());
        let Unit { control, motion, .. } = &mut self.units[slot as usize];
        let (referee, case) = (&mut control.as_mut()?.referee, self.stage.case(motion));
        referee.pardon(case);
        let mut stride = match fault {
            Fault::TooFar { .. } => Stride::placed(case.ground.terrain.surface_at(position)),
            _ => motion.stride(case.now_ms, case.ground),
        };
        stride.set_flying(motion.flies());
        Some(Accepted { position, stride, way: None })
    }

    fn set_off(&mut self, slot: u32, intent: &Intent, accepted: Accepted) {
        let Accepted { position, mut stride, way } = accepted;
        self.survey_claim(slot, way.as_ref());
        if self.units[slot as usize].tracker().is_some() {
            self.end_fall(slot, self.stage.terrain.on_ground(position));
        }
        let (now_ms, ground) = (self.stage.now_ms, self.stage.ground());
        let Unit { control: Some(control), motion, pose, errand, multiplier, .. } =
            &mut self.units[slot as usize]
        else {
            return;
        };
        *errand = None;
        control.referee.stop_tracking();
        let dash = match intent.manner {
            Manner::Move { dash, .. } => control.take_dash(dash, *multiplier, &self.stage),
            _ => None,
        };
        let leap = intent.leap(pose.leap.is_some(), stride.flies());
        if pose.leap.is_none() {
            control.took_off_ms = now_ms;
        }
        stride.lead_to_swim(motion.is_led_to_swim());
        let (airborne, pace, speed_cap) = (leap.is_some(), motion.pace(), motion.speed_cap());
        let outset = Outset { position, stride, now_ms, airborne, pace, speed_cap, dash };
        let (mut plan, mut whole) = intent.plan(outset, ground, |start, rest, passages| {
            Route::lay(start, rest, passages, ground)
        });
        control.referee.begin(&plan);
        if self.stage.settings.validation != Validation::Enforce {
            let bounds = ground.terrain.grid().bounds();
            (plan, whole) = intent.plan(outset, ground, |start, rest, passages| {
                Route::lay_with(start, rest, passages, ground, |route, to| {
                    let to = ground.terrain.level(to, passages.first);
                    let leg = Route::new(route.end(), [to]);
                    let edge = leg.exit(0.0, leg.length(), bounds);
                    route.extend([onto_map(edge.map_or(to, |edge| leg.position(edge)), bounds)]);
                    edge.is_none()
                })
            });
        }
        let pose = Pose {
            facing: intent.rotation.unwrap_or_default() as u16,
            strafing: intent.rotation.is_some(),
            against_wall: matches!(intent.manner, Manner::Move { against_wall: true, .. }),
            slide: if let Manner::Stop { slide } = intent.manner { slide } else { 0 },
            leap,
            ..Pose::default()
        };
        self.set_plan(slot, plan, pose, if whole { Cause::Client } else { Cause::Server });
        if let Manner::GoTo { goal, id, falling } = intent.manner {
            self.take_order(slot, goal, id, falling);
        }
        self.run_client_timers(slot);
    }
}

/// The nearest point within the map's bounds: the one thing that holds with validation off.
pub(super) fn onto_map(point: DVec3, (low, high): (DVec2, DVec2)) -> DVec3 {
    round_to_wire(lift(point.xz().clamp(low, high - 0.01), point.y))
}
