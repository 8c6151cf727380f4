//! Takes a unit to one goal, by a path that the server finds.

use glam::DVec3;

use super::Orders;
use super::searches::Priority;
use crate::motion::{Plan, Route};
use crate::proto::control::MoveTo;
use crate::proto::path_answer::Outcome;
use crate::proto::scene_event::Kind;
use crate::proto::unit_motion::Cause;
use crate::proto::{PathAnswer, centimetres};
use crate::scene::control::{Mover, PathProgress, Task};
use crate::scene::error::{CommandError, place_of};
use crate::scene::events::Occurrence;
use crate::scene::movement::Movement;
use crate::scene::view::SceneView;
use crate::scene::world::Pose;
use crate::table::UnitSlot;
use crate::terrain::{Passage, Path, PathError, PathOptions, Search, ground_distance};

/// How often in a row a unit may set off from about the same place, before it gives up.
const MAX_ATTEMPTS: u32 = 8;
/// Making a route over this many cells costs as much as one step of a search.
const CELLS_A_STEP: f64 = 4.0;
/// The longest way that is tried as a straight line at once, with no wait in a queue.
const NEAR_CELLS: f64 = 128.0;

/// Who wants the path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Requester {
    /// The game. The unit's client has no control meanwhile, and the unit goes on after any interruption.
    Game,
    /// A client, by a GoTo with this id. It keeps its epoch, and the path simply becomes its route.
    Client(u32),
    /// An NPC that wanders. It goes no further from its home than it may roam, or than it already is.
    Wanderer { home: DVec3, roam: f64 },
}

#[derive(Debug)]
pub(super) struct PathOrder {
    requester: Requester,
    goal: DVec3,
    /// How the unit goes, unless it flies.
    on_foot: Passage,
    max_length: f64,
    /// How far before the goal it stops.
    stop_short: f64,
    /// Where it last set off from, and how often it has done so from about there.
    last_start: DVec3,
    attempts: u32,
}

impl PathOrder {
    pub fn new(requester: Requester, goal: DVec3, falling: bool, max_length: f64) -> Self {
        let on_foot = if falling { Passage::Drop } else { Passage::Walk };
        Self {
            requester,
            goal,
            on_foot,
            max_length,
            stop_short: 0.0,
            last_start: goal,
            attempts: 0,
        }
    }

    pub fn for_game(goal: DVec3, falling: bool, stop_short: f64) -> Self {
        Self { stop_short, ..Self::new(Requester::Game, goal, falling, f64::INFINITY) }
    }

    /// Starts a search from where a unit is. It fails at once for a goal that the map cuts off.
    pub fn search(&self, slot: UnitSlot, view: SceneView) -> Result<Search, PathError> {
        let ((mut from, gait_state), terrain) = (view.halted(slot), view.context.terrain());
        if view.world.pose(slot).is_exact && !gait_state.flies() {
            from = terrain.nearest_open(from).unwrap_or(from);
        }
        let options = view.context.path_options(gait_state.passage(self.on_foot));
        Search::new(
            terrain,
            from,
            self.goal,
            PathOptions { max_length: self.max_length, ..options },
        )
    }
}

impl Orders {
    /// Sends a unit to a goal for the game. It ends with an [`Occurrence::Arrived`] or an [`Occurrence::NoPath`].
    pub fn move_to(
        &mut self,
        slot: UnitSlot,
        order: &MoveTo,
        movement: &mut Movement,
    ) -> Result<(), CommandError> {
        let mut goal = place_of(order.goal, "a move needs a `goal`")?;
        let (view, terrain) = (movement.view(), movement.context.terrain());
        view.units.check_mobile(slot)?;
        if order.nearest && !terrain.is_open(goal) {
            goal = terrain.approach(view.halted(slot).0, goal).unwrap_or(goal);
        }
        let path = PathOrder::for_game(goal, order.falling, 0.0);
        path.search(slot, view)?;
        self.replace_task(slot, Task::Order, movement);
        self.start_game_path(slot, path, movement);
        Ok(())
    }

    /// The MoveTo that a unit is carrying out, if it has one.
    pub(super) fn as_move_to(&self, slot: UnitSlot, view: SceneView) -> Option<MoveTo> {
        let path = self.path(slot, view).filter(|path| path.requester == Requester::Game)?;
        let (goal, falling) = (Some(path.goal.into()), path.on_foot == Passage::Drop);
        Some(MoveTo { goal, falling, nearest: true })
    }

    /// Acts on a client's GoTo, for a unit that now stands where it claimed to be.
    pub fn go_to(
        &mut self,
        slot: UnitSlot,
        goal: DVec3,
        id: u32,
        falling: bool,
        movement: &mut Movement,
    ) {
        let max_length = movement.context.rules().max_route_length;
        let path = PathOrder::new(Requester::Client(id), goal, falling, max_length);
        self.set_path(slot, path, PathProgress::Searching, movement);
        if self.begin_search(slot, movement).is_some() {
            self.searches.add(slot, Priority::Normal);
        }
    }

    fn path(&self, slot: UnitSlot, view: SceneView) -> Option<&PathOrder> {
        view.controls.path(slot).and(self.units.get(slot)?.path.as_deref())
    }

    pub(super) fn set_path(
        &mut self,
        slot: UnitSlot,
        path: PathOrder,
        progress: PathProgress,
        movement: &mut Movement,
    ) {
        self.units.entry(slot).path = Some(Box::new(path));
        movement.controls.set_path(slot, Some(progress));
    }

    /// Ends a unit's path, and returns it if there was one.
    pub(super) fn take_path(
        &mut self,
        slot: UnitSlot,
        movement: &mut Movement,
    ) -> Option<Box<PathOrder>> {
        movement.controls.path(slot)?;
        movement.controls.set_path(slot, None);
        self.units[slot].path.take()
    }

    /// Starts a unit that has an order on one path.
    pub(super) fn start_game_path(
        &mut self,
        slot: UnitSlot,
        path: PathOrder,
        movement: &mut Movement,
    ) {
        let (view, terrain) = (movement.view(), movement.context.terrain());
        let can_go =
            view.controls.mover(slot) == Mover::Order && !view.controls.is_client_driven(slot);
        let is_near = || {
            ground_distance(view.halted(slot).0, path.goal)
                <= NEAR_CELLS * terrain.grid().cell_size()
        };
        // A short, straight way is found here, because a game may order more of them than the queue could serve.
        let mut steps = 1;
        let search = (can_go && is_near()).then(|| path.search(slot, view).ok()).flatten();
        let straight = search.and_then(|mut search| search.run(terrain, &mut steps));
        self.set_path(slot, path, PathProgress::Interrupted { by_game: true }, movement);
        if let Some(answer) = straight {
            movement.update_pace(slot);
            self.finish_search(slot, answer, &mut steps, movement);
        } else {
            movement.stand_unless_forced(slot);
            self.advance_path(slot, movement);
        }
    }

    /// For a unit that stands: ends its path if it has arrived, or asks for a new one if it was stopped.
    #[inline]
    pub(super) fn advance_path(&mut self, slot: UnitSlot, movement: &mut Movement) {
        let Some(progress) = movement.controls.path(slot) else { return };
        let can_go =
            movement.controls.mover(slot) == Mover::Order || movement.controls.is_free(slot);
        let motion = movement.world.motion(slot);
        if !can_go || motion.is_moving() || progress == PathProgress::Searching {
            return;
        }
        let Some(path) = &mut self.units[slot].path else { return };
        if progress == (PathProgress::Interrupted { by_game: true }) {
            path.attempts = 0;
        }
        let is_at_goal = motion.route().end().distance(path.goal) < path.stop_short + 0.05;
        if path.requester != Requester::Game {
            self.take_path(slot, movement);
        } else if progress == PathProgress::Walking && is_at_goal {
            self.arrive(slot, movement);
        } else if path.attempts >= MAX_ATTEMPTS {
            self.fail(slot, PathError::Unreachable, movement);
        } else {
            movement.controls.set_path(slot, Some(PathProgress::Searching));
            self.searches.add(slot, Priority::Normal);
        }
    }

    fn arrive(&mut self, slot: UnitSlot, movement: &mut Movement) {
        self.take_path(slot, movement);
        let is_news = match &mut self.units[slot].standing {
            Some(standing) => standing.note_arrival(movement.context.now_ms()),
            None => {
                movement.controls.set_task(slot, Task::None);
                true
            }
        };
        if is_news {
            movement.report_arrival(slot);
        }
        // Observers already have the unit standing. Only a client must be told who moves it now.
        if movement.controls.client(slot).is_some() {
            movement.stand(slot);
        }
    }

    /// The search that a unit is waiting for. `None` if it has stopped waiting, or if the search fails at once.
    pub(super) fn begin_search(
        &mut self,
        slot: UnitSlot,
        movement: &mut Movement,
    ) -> Option<Search> {
        let view = movement.view();
        let is_waiting = view.controls.path(slot) == Some(PathProgress::Searching);
        let search = self.path(slot, view).filter(|_| is_waiting)?.search(slot, view);
        search.map_err(|error| self.fail(slot, error, movement)).ok()
    }

    /// Sets a unit off on the path that was found, and takes the cost of that from `steps`.
    pub(super) fn finish_search(
        &mut self,
        slot: UnitSlot,
        answer: Result<Path, PathError>,
        steps: &mut i64,
        movement: &mut Movement,
    ) {
        let Path { points, length } = match answer {
            Ok(path) => path,
            Err(error) => return self.fail(slot, error, movement),
        };
        let Some(path) = &mut self.units[slot].path else { return };
        let mut trip = Some(length);
        if let Requester::Wanderer { home, roam } = path.requester {
            let leash = roam.max(ground_distance(points[0], home)) + 0.01;
            if points.iter().any(|&point| ground_distance(point, home) > leash) {
                return self.fail(slot, PathError::TooFar, movement);
            }
            trip = None;
        }
        path.attempts =
            if path.last_start.distance(points[0]) < 1.0 { path.attempts + 1 } else { 1 };
        (path.last_start, path.goal) = (points[0], points[points.len() - 1]);
        movement.controls.set_path(slot, Some(PathProgress::Walking));
        *steps -= (length / movement.context.terrain().grid().cell_size() / CELLS_A_STEP) as i64;
        answer_client(slot, path.requester, Outcome::Found, length, movement);
        walk_path(slot, &points, (path.on_foot, path.stop_short), trip, movement);
        // A path may have no length.
        if !movement.world.motion(slot).is_moving() {
            movement.world.wake_next_tick(slot);
        }
    }

    /// Gives up a wanderer's search that has not found a path quickly.
    pub(super) fn abandon_wandering(&mut self, slot: UnitSlot, movement: &mut Movement) {
        let requester = self.path(slot, movement.view()).map(|path| path.requester);
        if matches!(requester, Some(Requester::Wanderer { .. })) {
            self.fail(slot, PathError::TooFar, movement);
        }
    }

    fn fail(&mut self, slot: UnitSlot, error: PathError, movement: &mut Movement) {
        let Some(path) = self.take_path(slot, movement) else { return };
        let outcome = match error {
            PathError::Goal => Outcome::Blocked,
            PathError::Start | PathError::Unreachable | PathError::TargetGone => {
                Outcome::Unreachable
            }
            PathError::TooFar => Outcome::TooFar,
        };
        match path.requester {
            Requester::Game => self.give_up(slot, error, movement),
            Requester::Client(_) => answer_client(slot, path.requester, outcome, 0.0, movement),
            Requester::Wanderer { .. } => super::wander::retry_soon(slot, movement),
        }
    }

    /// Ends a unit's order, and tells the game why.
    pub(super) fn give_up(&mut self, slot: UnitSlot, error: PathError, movement: &mut Movement) {
        self.replace_task(slot, Task::None, movement);
        movement.record(Occurrence::NoPath(movement.units.id(slot), error));
        movement.stand(slot);
    }
}

/// Starts a unit along some points, to stop a distance short of the last. `trip` is the length of the whole way,
/// by which it decides whether to sprint. With none, it never does.
pub(super) fn walk_path(
    slot: UnitSlot,
    points: &[DVec3],
    (on_foot, stop_short): (Passage, f64),
    trip: Option<f64>,
    movement: &mut Movement,
) {
    let ground = movement.context.ground();
    let mut gait_state = movement.world.motion(slot).gait_state(movement.context.now_ms(), ground);
    gait_state.set_off(trip, trip.is_none(), ground.rules);
    let mut route =
        Route::draped(points[0], &points[1..], gait_state.passage(on_foot), ground.terrain);
    // A door may have shut on a part of the map that the search had already finished with.
    if let Some(distance) = route.stop(0.0, ground.terrain) {
        route.cut(distance);
    }
    route.cut((route.length() - stop_short).max(0.0));
    let plan = Plan::new(route, gait_state);
    if let Some((client, referee_context)) =
        movement.client(slot).filter(|(client, _)| client.is_driving())
    {
        client.referee_mut().replace_route(&plan, referee_context);
    }
    movement.start(slot, plan, Pose::default(), Cause::Server);
}

fn answer_client(
    slot: UnitSlot,
    requester: Requester,
    outcome: Outcome,
    length: f64,
    movement: &mut Movement,
) {
    if let Requester::Client(id) = requester {
        let (unit, length) = (movement.units.id(slot).0, centimetres(length));
        movement.send(slot, Kind::Path(PathAnswer { unit, id, outcome: outcome.into(), length }));
    }
}
