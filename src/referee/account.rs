//! The time rule: what a unit has earned against what its claims have spent.
//!
//! There are two balances. `credit` is the truth: seconds earned, less the seconds that the travel
//! took at the right gait for its ground. `reach` is what the client could know: metres earned at
//! the best speed that it was told lately, since news of a slow or of deep water takes a while to
//! arrive. A claim needs only one of them, but always spends both, so a client that heard late is
//! left with a debt to work off instead of a correction.

use super::RefereeContext;
use super::peak::Peak;
use crate::motion::Cost;

/// Clocks differ, so a client's second may be this much of the server's.
const CLOCK_DRIFT: f64 = 1.005;
/// The deepest debt that `reach` can excuse, in units of `max_lag`.
const MAX_DEBT: f64 = 4.0;

/// Both balances count from the start of the unit's route, with none of that route yet charged.
#[derive(Debug)]
pub(super) struct Account {
    credit: f64,
    reach: f64,
    updated_ms: u64,
    multiplier: Peak,
    speed: Peak,
    /// The best speed that the client may have used on this route.
    top_speed: f64,
    /// The longest lag allowed on this route. A lead from a server pause is still there when a long
    /// route is next reported on.
    top_lag_ms: u64,
}

impl Account {
    pub fn new(now_ms: u64, speed: f64) -> Self {
        let (multiplier, top_speed, speed) = (Peak::new(1.0), speed, Peak::new(speed));
        Self {
            credit: 0.0,
            reach: 0.0,
            updated_ms: now_ms,
            multiplier,
            speed,
            top_speed,
            top_lag_ms: 0,
        }
    }

    fn earn(&mut self, now_ms: u64) {
        let since_ms = std::mem::replace(&mut self.updated_ms, now_ms);
        self.credit +=
            self.multiplier.current() * (now_ms - since_ms) as f64 / 1000.0 * CLOCK_DRIFT;
        self.reach += self.speed.integral(since_ms, now_ms) * CLOCK_DRIFT;
    }

    pub fn set_rates(&mut self, multiplier: f64, speed: f64, context: RefereeContext) {
        let RefereeContext { now_ms, lag_ms, .. } = context;
        if (multiplier, speed) != (self.multiplier.current(), self.speed.current()) {
            self.earn(now_ms);
            // The news can be stalled on its way down, and the claims made without it on their way up.
            let known_ms = now_ms + 2 * lag_ms;
            self.multiplier.set(multiplier, now_ms, known_ms);
            self.speed.set(speed, now_ms, known_ms);
            self.top_speed = self.top_speed.max(speed);
            self.top_lag_ms = self.top_lag_ms.max(lag_ms);
        }
    }

    pub fn top_speed(&self) -> f64 {
        self.top_speed
    }

    pub fn top_multiplier(&self, now_ms: u64) -> f64 {
        self.multiplier.top(now_ms)
    }

    /// Travel that takes longer than this is sure to be refused.
    pub fn most_seconds(&self, context: RefereeContext) -> f64 {
        let rules = context.ground.rules;
        let slowest = rules.run_speed.min(rules.swim_speed).min(rules.fly_speed);
        let debt =
            (MAX_DEBT * rules.max_lag_ms as f64 / 1000.0).max(rules.correction_limit / slowest);
        context.spent().seconds + self.cap(context).seconds + debt
    }

    /// The most that can be saved up: enough for the claims that one stall holds back.
    fn cap(&self, context: RefereeContext) -> Cost {
        let lag = context.lag_ms.max(self.top_lag_ms) as f64 / 1000.0;
        // A client that chose to go slowly got no lead from a speed that it was told long ago.
        let speed =
            self.top_speed.min(context.shown.speed_cap()).max(self.speed.top(context.now_ms));
        Cost { seconds: lag * self.multiplier.top(context.now_ms).max(1.0), metres: lag * speed }
    }

    /// Pays for the way to a claim, or fails with the overdraft in metres. `speed` is that of the
    /// gait at the claim.
    pub fn spend(&mut self, cost: Cost, speed: f64, context: RefereeContext) -> Result<(), f64> {
        self.earn(context.now_ms);
        // Time spent standing at the route's end, or walking slowly, is saved only up to the cap.
        let (shown, cap) = (context.spent(), self.cap(context));
        let credit = self.credit.min(shown.seconds + cap.seconds) - cost.seconds;
        let reach = self.reach.min(shown.metres + cap.metres) - cost.metres;

        let rules = context.ground.rules;
        let excusable = credit >= -MAX_DEBT * rules.max_lag_ms as f64 / 1000.0;
        let left = if excusable { reach.max(credit * speed) } else { credit * speed };
        if left < -rules.correction_limit {
            return Err(-left);
        }
        self.start_route(credit, left, context);
        Ok(())
    }

    /// Pays for travel that is not in question.
    pub fn charge(&mut self, cost: Cost, context: RefereeContext) {
        self.earn(context.now_ms);
        self.start_route(self.credit - cost.seconds, self.reach - cost.metres, context);
    }

    fn start_route(&mut self, credit: f64, reach: f64, context: RefereeContext) {
        let cap = self.cap(context);
        (self.credit, self.reach) = (credit.min(cap.seconds), reach.min(cap.metres));
        self.top_speed = self.speed.top(context.now_ms);
        self.top_lag_ms = context.lag_ms;
    }

    pub fn empty(&mut self, now_ms: u64) {
        self.earn(now_ms);
        (self.credit, self.reach) = (self.credit.min(0.0), self.reach.min(0.0));
    }

    pub fn refill(&mut self, context: RefereeContext) {
        self.earn(context.now_ms);
        self.start_route(f64::INFINITY, f64::INFINITY, context);
    }

    pub fn fine(&mut self, cost: Cost) {
        self.credit -= cost.seconds;
        self.reach -= cost.metres;
    }

    /// How long the unit must stand to clear its debt. A slow does not make a freeze longer.
    pub fn time_to_repay(&self) -> f64 {
        (-self.credit).max(0.0) / self.multiplier.current().max(1.0)
    }

    pub fn debt(&mut self, shown: Cost, now_ms: u64) -> f64 {
        self.earn(now_ms);
        (shown.seconds - self.credit).max(0.0)
    }

    pub fn forgive(&mut self, shown: Cost, now_ms: u64) {
        self.earn(now_ms);
        (self.credit, self.reach) = (self.credit.max(shown.seconds), self.reach.max(shown.metres));
    }

    pub fn excuse(&mut self, shown: Cost, now_ms: u64) {
        self.earn(now_ms);
        if self.reach >= shown.metres {
            self.credit = self.credit.max(shown.seconds);
        }
    }
}
