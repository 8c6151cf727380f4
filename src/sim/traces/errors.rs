//! How far from its true position observers drew a character.

/// Errors are counted in a histogram with this many bins, each 1 cm wide.
const BINS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Errors {
    counts: Vec<u64>,
    /// The largest, in metres.
    pub max: f64,
}

impl Errors {
    pub(super) fn note(&mut self, metres: f64) {
        self.counts.resize(BINS, 0);
        self.counts[((metres * 100.0).ceil() as usize).min(BINS - 1)] += 1;
        self.max = self.max.max(metres);
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.counts.resize(BINS, 0);
        self.counts.iter_mut().zip(&other.counts).for_each(|(count, more)| *count += more);
        self.max = self.max.max(other.max);
    }

    /// The error in metres that the fraction `part` of the samples does not exceed, rounded up to a centimetre.
    pub fn quantile(&self, part: f64) -> f64 {
        let (wanted, mut seen) = (part * self.counts.iter().sum::<u64>() as f64, 0);
        let bin = self.counts.iter().position(|count| {
            seen += count;
            seen as f64 >= wanted
        });
        match bin.unwrap_or(0) {
            bin if bin == BINS - 1 => self.max,
            bin => bin as f64 / 100.0,
        }
    }
}
