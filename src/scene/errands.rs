//! Units that the server takes somewhere by a path: for the game, for a client, or for a stroll.

use glam::DVec3;

use super::unit::Pose;
use super::{CommandError, Scene, UnitId};
use crate::motion::{Plan, Route};
use crate::proto::path_answer::Outcome;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::proto::{PathAnswer, centimetres};
use crate::terrain::{Passage, Path, PathError, PathOptions, Search, ground_distance};

/// How often in a row a unit may be stopped without getting anywhere, before it gives up.
const MAX_SETBACKS: u32 = 8;
/// Laying this many cells of a route counts as one step of a search.
const CELLS_A_STEP: f64 = 4.0;
/// The longest way that is tried as a straight line at once.
const NEAR_CELLS: f64 = 128.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sender {
    /// It holds the unit, and sees the errand through whatever interrupts it.
    Game,
    /// By the id of its GoTo. The client keeps its epoch, and the path is simply its route.
    Client(u32),
    /// It strays no further from home than it roams, or than it already is.
    Stroll { home: DVec3, roam: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Progress {
    /// It needs a search, once the unit is free.
    Interrupted,
    Waiting,
    UnderWay,
}

#[derive(Debug)]
pub(super) struct Errand {
    sender: Sender,
    progress: Progress,
    goal: DVec3,
    /// How it goes unless it flies.
    on_foot: Passage,
    max_length: f64,
    /// How far short of the goal it stops.
    short: f64,
    /// Where it last set off from, and how often it has done so from about there.
    setbacks: (DVec3, u32),
}

impl Errand {
    fn new(sender: Sender, goal: DVec3, falling: bool, max_length: f64) -> Box<Self> {
        let on_foot = if falling { Passage::Drop } else { Passage::Walk };
        let (progress, setbacks) = (Progress::Waiting, (goal, 0));
        Box::new(Self { sender, progress, goal, on_foot, max_length, short: 0.0, setbacks })
    }

    pub fn is_the_games(&self) -> bool {
        self.sender == Sender::Game
    }

    /// The game's goal, and whether the way there may have falls.
    pub fn order(&self) -> Option<(DVec3, bool)> {
        self.is_the_games().then_some((self.goal, self.on_foot == Passage::Drop))
    }
}

impl Scene {
    /// Sends a unit to a goal by a path, which drops off ledges only if `falling`. A goal that the
    /// map cuts off is refused here. Otherwise the unit stands until its search has had its turn,
    /// finds another way whenever it is stopped, and ends with [`Arrived`](super::Notice::Arrived) or
    /// [`NoPath`](super::Notice::NoPath). Its client, if it has one, has no say meanwhile.
    #[doc(hidden)]
    pub fn send_to(
        &mut self,
        unit: UnitId,
        goal: DVec3,
        falling: bool,
    ) -> Result<(), CommandError> {
        let slot = self.mobile(unit)?;
        self.can_reach(slot, goal, falling)?;
        self.drop_orders(slot);
        self.start_errand(slot, goal, falling, 0.0);
        Ok(())
    }

    /// Refuses a goal that the map cuts off from a unit.
    pub(super) fn can_reach(
        &self,
        slot: u32,
        goal: DVec3,
        falling: bool,
    ) -> Result<(), CommandError> {
        self.search_for(slot, &Errand::new(Sender::Game, goal, falling, f64::INFINITY))?;
        Ok(())
    }

    /// Sends a unit on an errand of the game's, to stop `short` of a goal.
    pub(super) fn start_errand(&mut self, slot: u32, goal: DVec3, falling: bool, short: f64) {
        let errand = Errand {
            short,
            progress: Progress::Interrupted,
            ..*Errand::new(Sender::Game, goal, falling, f64::INFINITY)
        };
        let unit = &mut self.units[slot as usize];
        let is_free = !unit.is_detained() && !unit.is_client_driven();
        // A short, straight way is found here, since a game may order more than the steps would serve.
        let mut steps = 1;
        let search = is_free.then(|| self.search_for(slot, &errand).ok()).flatten();
        let is_near = ground_distance(self.halted(slot).0, goal)
            <= NEAR_CELLS * self.stage.terrain.grid().cell_size();
        let straight = search
            .filter(|_| is_near)
            .and_then(|mut search| search.run(&self.stage.terrain, &mut steps));
        self.units[slot as usize].errand = Some(Box::new(errand));
        if let Some(answer) = straight {
            self.trim_breadcrumbs(slot);
            self.update_pace(slot);
            return self.end_search(slot, answer, &mut steps);
        }
        self.stand_unless_shoved(slot);
        self.run_errand(slot);
    }

    /// Acts on a GoTo, for a unit that now stands where it claimed to be.
    pub(super) fn take_order(&mut self, slot: u32, goal: DVec3, id: u32, falling: bool) {
        let max_length = self.stage.settings.rules.max_route_length;
        self.units[slot as usize].errand =
            Some(Errand::new(Sender::Client(id), goal, falling, max_length));
        if self.start_search(slot).is_some() {
            self.searches.add(slot, false);
        }
    }

    /// Sends an NPC to a goal, if there is a way near its home that is easy to find.
    pub(super) fn stroll(&mut self, slot: u32, goal: DVec3, home: DVec3, roam: f64) {
        let (terrain, (from, stride)) = (&self.stage.terrain, self.halted(slot));
        // Most need no search, and a scene may have more of them than its steps would serve.
        match terrain.cross(from, goal, stride.passage(Passage::Walk)) {
            Some(to) => self.set_out(slot, &[from, to], Passage::Walk, None),
            None => {
                self.units[slot as usize].errand = Some(Errand::new(
                    Sender::Stroll { home, roam },
                    goal,
                    false,
                    3.0 * roam + from.distance(home),
                ));
                self.searches.add(slot, true);
            }
        }
    }

    pub(super) fn give_up_stroll(&mut self, slot: u32) {
        let errand = self.units[slot as usize].errand.as_ref();
        if errand.is_some_and(|errand| matches!(errand.sender, Sender::Stroll { .. })) {
            self.fail(slot, PathError::TooFar);
        }
    }

    /// The server is about to put a unit on another plan.
    pub(super) fn interrupt_errand(&mut self, slot: u32, cause: Cause) {
        let super::Unit { errand, rooted, .. } = &mut self.units[slot as usize];
        // What the game does to it is no sign that the way is barred.
        errand
            .iter_mut()
            .filter(|_| *rooted || cause != Cause::Server)
            .for_each(|errand| errand.setbacks.1 = 0);
        errand.take_if(|errand| !errand.is_the_games());
        errand.iter_mut().for_each(|errand| errand.progress = Progress::Interrupted);
    }

    /// Ends an errand whose route is over, or asks for the path that it needs.
    pub(super) fn run_errand(&mut self, slot: u32) {
        let unit = &mut self.units[slot as usize];
        let idle = !unit.is_detained() && !unit.motion.is_moving();
        let Some(errand) = unit.errand.as_mut().filter(|_| idle) else { return };
        let here = unit.motion.route().end();
        match (errand.sender, errand.progress) {
            (_, Progress::Waiting) => {}
            (Sender::Client(_) | Sender::Stroll { .. }, _) => unit.errand = None,
            (Sender::Game, Progress::UnderWay)
                if here.distance(errand.goal) < errand.short + 0.05 =>
            {
                unit.errand = None;
                self.note_arrival(slot);
                self.saving.touch(slot);
                // Observers have it standing already.
                if self.units[slot as usize].control.is_some() {
                    self.stand(slot);
                }
            }
            (Sender::Game, _) if errand.setbacks.1 >= MAX_SETBACKS => {
                self.fail(slot, PathError::Unreachable);
            }
            (Sender::Game, _) => {
                errand.progress = Progress::Waiting;
                self.searches.add(slot, false);
            }
        }
    }

    pub(super) fn awaits_path(&self, slot: u32) -> bool {
        let errand = self.units.get(slot as usize).and_then(|unit| unit.errand.as_ref());
        errand.is_some_and(|errand| errand.progress == Progress::Waiting)
    }

    fn search_for(&self, slot: u32, errand: &Errand) -> Result<Search, PathError> {
        let (mut from, stride) = self.halted(slot);
        if self.units[slot as usize].pose.is_exact && !stride.flies() {
            from = self.stage.terrain.nearest_open(from).unwrap_or(from);
        }
        let options = PathOptions {
            max_length: errand.max_length,
            ..self.path_options(stride.passage(errand.on_foot))
        };
        Search::new(&self.stage.terrain, from, errand.goal, options)
    }

    pub(super) fn path_options(&self, passage: Passage) -> PathOptions {
        let rules = &self.stage.settings.rules;
        PathOptions { water_cost: rules.run_speed / rules.swim_speed, ..PathOptions::new(passage) }
    }

    /// The search that a unit waits for, unless it has stopped waiting or is refused here.
    pub(super) fn start_search(&mut self, slot: u32) -> Option<Search> {
        self.awaits_path(slot).then_some(())?;
        let search = self.search_for(slot, self.units[slot as usize].errand.as_ref()?);
        search.map_err(|error| self.fail(slot, error)).ok()
    }

    pub(super) fn end_search(
        &mut self,
        slot: u32,
        answer: Result<Path, PathError>,
        steps: &mut i64,
    ) {
        let Path { points, length } = match answer {
            Ok(path) => path,
            Err(error) => return self.fail(slot, error),
        };
        let Some(errand) = &mut self.units[slot as usize].errand else { return };
        let mut trip = Some(length);
        if let Sender::Stroll { home, roam } = errand.sender {
            let leash = roam.max(ground_distance(points[0], home)) + 0.01;
            if points.iter().any(|&point| ground_distance(point, home) > leash) {
                return self.fail(slot, PathError::TooFar);
            }
            trip = None;
        }
        let (start, count) = errand.setbacks;
        errand.setbacks = (points[0], if start.distance(points[0]) < 1.0 { count + 1 } else { 1 });
        (errand.progress, errand.goal) = (Progress::UnderWay, points[points.len() - 1]);
        let (sender, on_foot) = (errand.sender, errand.on_foot);
        *steps -= (length / self.stage.terrain.grid().cell_size() / CELLS_A_STEP) as i64;
        self.answer(slot, sender, Outcome::Found, length);
        self.set_out(slot, &points, on_foot, trip);
        // A path may have no length.
        if !self.units[slot as usize].motion.is_moving() {
            self.wheel.wake_by(slot, self.stage.now_ms);
        }
    }

    /// Starts a standing unit on a path. Without a `trip`, it never sprints.
    fn set_out(&mut self, slot: u32, points: &[DVec3], on_foot: Passage, trip: Option<f64>) {
        let (unit, ground) = (&mut self.units[slot as usize], self.stage.ground());
        let mut stride = unit.motion.stride(self.stage.now_ms, ground);
        stride.set_off(trip, trip.is_none(), ground.rules);
        let mut route =
            Route::draped(points[0], &points[1..], stride.passage(on_foot), ground.terrain);
        // A door may have shut on a part of the map that the search was done with.
        if let Some(distance) = route.stop(0.0, ground.terrain) {
            route.cut(distance);
        }
        route.cut(
            (route.length() - unit.errand.as_ref().map_or(0.0, |errand| errand.short)).max(0.0),
        );
        let plan = Plan::new(route, stride);
        if let Some(control) = unit.control.as_mut().filter(|control| control.in_hand) {
            control.referee.settle(self.stage.case(&unit.motion));
            control.referee.begin(&plan);
        }
        self.set_plan(slot, plan, Pose::default(), Cause::Server);
    }

    fn fail(&mut self, slot: u32, error: PathError) {
        let Some(errand) = self.units[slot as usize].errand.take() else { return };
        let outcome = match error {
            PathError::Goal => Outcome::Blocked,
            PathError::Start | PathError::Unreachable | PathError::TargetGone => {
                Outcome::Unreachable
            }
            PathError::TooFar => Outcome::TooFar,
        };
        self.answer(slot, errand.sender, outcome, 0.0);
        match errand.sender {
            Sender::Game => self.give_up(slot, error),
            Sender::Client(_) => {}
            Sender::Stroll { .. } => self.rest_briefly(slot),
        }
    }

    fn answer(&mut self, slot: u32, sender: Sender, outcome: Outcome, length: f64) {
        let unit = &self.units[slot as usize];
        if let (Sender::Client(id), Some(control)) = (sender, &unit.control) {
            let (unit, outcome, length) = (unit.id.0, outcome.into(), centimetres(length));
            self.fanout
                .tell_first(control.player, Kind::Path(PathAnswer { unit, id, outcome, length }));
        }
    }
}
