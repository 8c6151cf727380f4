//! The movement that the benchmarks share.

mod upkeep;

pub use upkeep::Upkeep;
use waystride::glam::DVec2;

/// Walkers in a square, who each turn to a random direction once a second.
pub struct Crowd {
    pub side: f64,
    pub positions: Vec<DVec2>,
    steps: Vec<DVec2>,
    tick: usize,
    rng: fastrand::Rng,
}

impl Crowd {
    pub fn new(count: usize, side: f64) -> Self {
        let mut rng = fastrand::Rng::with_seed(1);
        let positions =
            (0..count).map(|_| DVec2::new(rng.f64(), rng.f64()) * (side - 1.0)).collect();
        Self { side, positions, steps: vec![DVec2::ZERO; count], tick: 0, rng }
    }

    /// Walks for 50 ms at 6 m/s. Each walker that turns is reported, with where it is and the end
    /// of its new 12 m move.
    pub fn step(&mut self, mut turned: impl FnMut(usize, DVec2, DVec2)) {
        self.tick += 1;
        for (index, (position, step)) in self.positions.iter_mut().zip(&mut self.steps).enumerate()
        {
            *position += *step;
            if (index + self.tick).is_multiple_of(20) {
                let inside =
                    |goal: &DVec2| goal.min_element() > 0.0 && goal.max_element() < self.side - 0.1;
                let aim =
                    || *position + DVec2::from_angle(self.rng.f64() * std::f64::consts::TAU) * 12.0;
                let goal = std::iter::repeat_with(aim).find(inside).unwrap();
                *step = (goal - *position) / 40.0;
                turned(index, *position, goal);
            }
        }
    }
}
