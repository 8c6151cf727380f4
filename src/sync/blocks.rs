//! The encoded updates of the units that stayed in their towers. Those of one tower are a *block*, which is copied in one piece.

use std::ops::Range;

use smallvec::SmallVec;

use super::Units;
use super::frame::Form;
use super::news::{News, Role, TowerNews};

/// A thread encodes the blocks of this many towers at a time.
const TOWERS_A_BATCH: usize = 16;
/// More units than this would push each other out of the cache.
const MOST_PREFETCHED: usize = 64;

#[derive(Debug, Default)]
struct Encoded {
    bytes: Vec<u8>,
    /// Where each of the batch's changes starts in `bytes`, and where the last one ends. A crossing has no bytes.
    starts: Vec<u32>,
}

/// The blocks of some towers that follow each other in the news.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Batch {
    first_change: usize,
    /// By form. One that no watcher has is empty.
    forms: [Encoded; 2],
}

impl Batch {
    pub fn encode(
        &mut self,
        towers: &[TowerNews],
        forms: &[Form],
        news: &News,
        units: &impl Units,
    ) {
        let (Some(first), Some(last)) = (towers.first(), towers.last()) else { return };
        self.first_change = first.stayed.start;
        let changes = &news.changes()[first.stayed.start..last.stayed.end];
        let stayed = changes.iter().filter(|change| change.role == Role::Stayed);
        let slots: SmallVec<[_; MOST_PREFETCHED]> =
            stayed.map(|change| change.slot).take(MOST_PREFETCHED).collect();
        units.prefetch(&slots);
        for &form in forms {
            let Encoded { bytes, starts } = &mut self.forms[form as usize];
            starts.push(0);
            for change in changes {
                if change.role == Role::Stayed {
                    units.write_news(change.slot, news.has_moved(change.slot), form, bytes);
                }
                starts.push(bytes.len() as u32);
            }
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Blocks(Vec<Batch>);

impl Blocks {
    /// Empties the batches, and gives each with the towers that it is to [`encode`](Batch::encode).
    pub fn batches<'a>(
        &'a mut self,
        news: &'a News,
    ) -> impl Iterator<Item = (&'a mut Batch, &'a [TowerNews])> {
        let towers = news.changed_towers().chunks(TOWERS_A_BATCH);
        self.0.resize_with(towers.len(), Batch::default);
        for Encoded { bytes, starts } in self.0.iter_mut().flat_map(|batch| &mut batch.forms) {
            let used = bytes.len();
            bytes.clear();
            bytes.shrink_to(8 * used + 1024);
            starts.clear();
        }
        self.0.iter_mut().zip(towers)
    }

    /// The bytes of some of a tower's changes. It is `None` if they have not been encoded in this form.
    #[inline]
    pub fn bytes(&self, tower: &TowerNews, changes: Range<usize>, form: Form) -> Option<&[u8]> {
        let batch = &self.0[tower.place / TOWERS_A_BATCH];
        let Encoded { bytes, starts } = &batch.forms[form as usize];
        let start_of = |change: usize| Some(*starts.get(change - batch.first_change)? as usize);
        Some(&bytes[start_of(changes.start)?..start_of(changes.end)?])
    }
}
