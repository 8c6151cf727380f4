//! Decides whether a unit can be where its client claims. docs/movement.md gives the rules.

mod account;
mod burst;
mod fault;
mod peak;
pub(crate) mod trail;

use glam::DVec3;

use crate::motion::{Cost, Ground, Intent, Manner, Miss, Motion, Plan, Route, Stride, Way};
use crate::proto::Leap;
use crate::proto::jump::Phase;
use account::Account;
use burst::Burst;
pub(crate) use fault::Fault;

/// The half-life of the correction vector.
const DRIFT_HALF_LIFE_MS: f64 = 2000.0;
/// The part of `tolerance` within which an offset does not count towards the correction vector.
const FREE_OFFSET: f64 = 2.0 / 3.0;
/// The longest freeze. Any debt that is left after it is paid off by going slower.
const MAX_FREEZE_MS: f64 = 10_000.0;

/// What a scene does about a claim that breaks the rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Validation {
    /// Corrects and reports it.
    #[default]
    Enforce,
    /// Reports it and lets it stand.
    Observe,
    /// Lets it stand.
    Off,
}

/// The circumstances of a ruling.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub now_ms: u64,
    /// `max_lag`, and any time that the server itself has just lost.
    pub lag_ms: u64,
    pub ground: Ground<'a>,
    /// The unit as the scene shows it, on the route of the last accepted request.
    pub shown: &'a Motion,
}

impl Case<'_> {
    fn spent(&self) -> Cost {
        self.shown.spent(self.now_ms, self.ground)
    }
}

/// A claim that stands.
pub(crate) struct Accepted {
    pub position: DVec3,
    pub stride: Stride,
    /// How the unit got there, if that is known.
    pub way: Option<Way>,
}

/// The referee's file on one client-driven unit.
#[derive(Debug)]
pub(crate) struct Referee {
    /// The last accepted route, and the stride at its start. The next claim is priced along it.
    route: Route,
    stride: Stride,
    account: Account,
    /// The correction vector, as it was at `drift_ms`.
    drift: DVec3,
    drift_ms: u64,
    pub burst: Burst,
    /// Set while the unit's client sends trails.
    tracker: Option<Box<trail::Tracker>>,
}

impl Referee {
    /// For a unit that has just been put where it stands.
    pub fn new(case: Case) -> Self {
        Self {
            route: case.shown.route().clone(),
            stride: case.shown.stride(case.now_ms, case.ground),
            account: Account::new(case.now_ms, case.shown.allowed_speed(case.ground)),
            drift: DVec3::ZERO,
            drift_ms: case.now_ms,
            burst: Burst::default(),
            tracker: None,
        }
    }

    /// Notes the unit's present speed, and the game's multiplier at which it earns credit.
    pub fn watch(&mut self, multiplier: f64, case: Case) {
        self.account.set_rates(multiplier, case.shown.allowed_speed(case.ground), case);
    }

    /// Rules on a request's claim, and charges for it if it stands. [`Self::begin`] must follow.
    pub fn judge(
        &mut self,
        intent: &Intent,
        airborne: bool,
        case: Case,
    ) -> Result<Accepted, Fault> {
        let Case { now_ms, ground, .. } = case;
        let claim = intent.claim.ok_or(Fault::Malformed)?;
        let leap = intent.leap(airborne, self.stride.flies());
        leap.map_or(Ok(()), |leap| check_leap(intent, leap, airborne, ground))?;

        let way = self.way_to((claim, intent.is_in_jump()), case).map_err(|miss| match miss {
            Miss::TooFar(gap) => Fault::TooFar { claim, gap },
            Miss::InWall => Fault::InWall { claim },
            Miss::BehindWall => Fault::BehindWall { claim },
            Miss::OtherStorey => Fault::OtherStorey { claim },
        })?;
        let position = way.tail.end().with_y(claim.y);
        if leap.is_some() {
            let floor = ground.terrain.on_ground(position).y;
            let height =
                claim.y - if airborne { floor.max(self.stride.took_off_y()) } else { floor };
            // On uneven ground, the client may have left from the step beside the one that it claimed.
            let doubt =
                if ground.terrain.is_flat() { 0 } else { ground.terrain.body().max_step_cm };
            if height > ground.rules.jump_max_height + f64::from(doubt) / 100.0 {
                return Err(Fault::JumpHeight { height });
            }
        }

        let mut drift =
            self.drift * 0.5_f64.powf((now_ms - self.drift_ms) as f64 / DRIFT_HALF_LIFE_MS);
        if way.offset.length() > ground.rules.tolerance * FREE_OFFSET {
            drift += way.offset;
        }
        if drift.length() > ground.rules.correction_limit {
            return Err(Fault::Drift { metres: drift.length() });
        }

        let mut stride = self.stride;
        let cost = way.cover(&self.route, &mut stride, ground);
        let spending = self.account.spend(cost, stride.speed(ground.rules), case);
        spending.map_err(|overdraft| Fault::TooFast { claim, travel: cost.metres, overdraft })?;
        (self.drift, self.drift_ms) = (drift, now_ms);
        self.burst.add(cost, case);
        Ok(Accepted { position, stride, way: Some(way) })
    }

    /// The way to a claim from the unsettled part of the route.
    pub fn way_to(&self, claim: (DVec3, bool), case: Case) -> Result<Way, Miss> {
        Way::find(
            &self.route,
            self.settled(case)..case.shown.distance(case.now_ms),
            claim,
            self.stride.passages(case.now_ms, case.ground.rules),
            case.ground,
        )
    }

    /// The distance along the route that the unit walked too long ago to take back.
    pub fn settled(&self, Case { now_ms, lag_ms, shown, .. }: Case) -> f64 {
        let stood_ms = if shown.is_moving() { 0.0 } else { now_ms as f64 - shown.since_ms() };
        let speed = self.account.top_speed().min(shown.speed_cap());
        let unsettled = (lag_ms as f64 - stood_ms).max(0.0) / 1000.0;
        let dash = self.stride.dash().filter(|_| unsettled > 0.0).map_or(0.0, |dash| dash.metres);
        (shown.distance(now_ms) - speed * unsettled - dash).max(0.0)
    }

    /// Takes a plan as the one that the next claim is judged against.
    pub fn begin(&mut self, plan: &Plan) {
        self.route.clone_from(&plan.route);
        self.stride = plan.stride;
    }

    /// Ends the route at a distance, where something is now in its way.
    pub fn cut(&mut self, distance: f64) {
        self.route.cut(distance);
    }

    /// A companion's master has left the water. That happened at a time and not at a place, so the
    /// route that spans it is priced as if the master had not been swimming.
    pub fn stop_leading(&mut self) {
        self.stride.lead_to_swim(false);
    }

    /// Charges for all the travel shown so far, which makes it final. [`Self::begin`] must follow.
    pub fn settle(&mut self, case: Case) {
        self.account.charge(case.spent(), case);
    }

    /// Empties the credit, as each new epoch does. Debt stays.
    pub fn start_epoch(&mut self, case: Case) {
        self.account.empty(case.now_ms);
        self.drift = DVec3::ZERO;
    }

    /// Starts afresh after a fault that is not corrected. The client was not stopped, so what it
    /// has in flight is still to come, and the credit for it is full. [`Self::begin`] must follow.
    pub fn pardon(&mut self, case: Case) {
        self.account.refill(case);
        self.drift = DVec3::ZERO;
    }

    /// How long a fault keeps the unit still, once its epoch has started.
    pub fn freeze_ms(&mut self, fault: &Fault, case: Case) -> u64 {
        match *fault {
            Fault::Drift { metres } => {
                self.account.fine(Cost { seconds: metres / case.ground.rules.run_speed, metres })
            }
            Fault::TooFast { .. } => {}
            _ => return 0,
        }
        (self.account.time_to_repay() * 1000.0).min(MAX_FREEZE_MS).ceil() as u64
    }

    /// The seconds of travel that the unit has had and not yet earned.
    pub fn debt(&mut self, case: Case) -> f64 {
        self.account.debt(case.spent(), case.now_ms)
    }

    /// Charges a new unit with what its player still owed.
    pub fn bring_debt(&mut self, seconds: f64, case: Case) {
        self.account
            .fine(Cost { seconds, metres: seconds * case.shown.allowed_speed(case.ground) });
    }

    /// Writes off any debt and drift.
    pub fn forgive(&mut self, case: Case) {
        self.account.forgive(case.spent(), case.now_ms);
        self.drift = DVec3::ZERO;
    }

    /// Writes off a debt that late news excuses, where the unit cannot be slowed to repay it.
    pub fn excuse_debt(&mut self, case: Case) {
        self.account.excuse(case.spent(), case.now_ms);
    }
}

/// The factor on the speed of a unit in debt. Once it is below 1 it stays so until all is repaid.
pub(crate) fn ease(debt: f64, before: f64, case: Case) -> f64 {
    match debt / (case.ground.rules.max_lag_ms as f64 / 1000.0) {
        2.0.. => 0.25,
        1.0.. => 0.5,
        0.5.. => 0.75,
        0.125.. => 0.9,
        lags if lags > 0.0 && before < 1.0 => 0.9,
        _ => 1.0,
    }
}

fn check_leap(intent: &Intent, leap: Leap, airborne: bool, ground: Ground) -> Result<(), Fault> {
    let speed = f64::from(leap.vertical_speed) / 100.0;
    if airborne && matches!(intent.manner, Manner::Jump { phase: Phase::Start, .. }) {
        Err(Fault::AirJump)
    } else if speed > ground.rules.jump_max_speed {
        Err(Fault::JumpSpeed { speed })
    } else {
        Ok(())
    }
}
