//! Labels for the parts of a map that are joined up, so that a search between two others need not
//! start. They ignore obstacles, and take one byte a span.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::relief::Relief;
use super::{Floor, Passage, SpanId, Surface, Terrain};

/// By each span's place in the terrain, or empty if there is just one region. The 256 largest
/// regions have their ranks as labels. Smaller ones share labels, which at worst costs a search.
#[derive(Debug, Default)]
pub(super) struct Regions(Vec<u8>);

impl Terrain {
    /// Does the work that the first search and the first download would otherwise pay for.
    #[doc(hidden)]
    pub fn prepare(&self) {
        self.export();
        self.regions(Passage::Walk);
        self.regions(Passage::Fly);
    }

    fn regions(&self, passage: Passage) -> &Regions {
        // A ledge is one way, but joins two regions as far as labels can tell.
        let aloft = passage != Passage::Walk && !self.is_flat();
        self.fixed.regions[usize::from(aloft)].get_or_init(|| self.bare().label(aloft))
    }

    fn place(&self, id: SpanId) -> usize {
        match &self.fixed.relief {
            Relief::Storeys { starts, .. } => starts[id.cell_id() as usize] as usize + id.storey(),
            _ => id.cell_id() as usize,
        }
    }

    /// Whether the map alone leaves any chance of a way from one floor to another.
    pub(super) fn may_join(&self, a: Floor, b: Floor, passage: Passage) -> bool {
        let labels = &self.regions(passage).0;
        labels.get(self.place(a.id)) == labels.get(self.place(b.id))
    }

    /// Whether a floor is in the largest area that can be walked, counting only floors with none below
    /// them. Roofs and the tops of walls are floors too, and nothing should start on one by chance.
    #[doc(hidden)]
    pub fn is_mainland(&self, floor: Floor) -> bool {
        let labels = &self.regions(Passage::Walk).0;
        floor.is_open() && labels.get(self.place(floor.id)).is_none_or(|&label| label == 0)
    }

    fn label(&self, aloft: bool) -> Regions {
        let spans = match &self.fixed.relief {
            Relief::Storeys { spans, .. } => spans.len(),
            Relief::Heights(floors) if !aloft => floors.len(),
            _ if self.count(Surface::BLOCKED) == 0 => return Regions::default(),
            _ => self.fixed.cells.len(),
        };
        // Numbered from 1 as they are found.
        let (mut numbers, mut sizes, mut queue) =
            (vec![0_u32; spans], vec![0_u32], VecDeque::new());
        for cell in self.grid.cells() {
            for seed in self.floors(cell) {
                if seed.is_open() && numbers[self.place(seed.id)] == 0 {
                    numbers[self.place(seed.id)] = sizes.len() as u32;
                    queue.push_back(seed);
                    sizes.push(self.flood(&mut queue, &mut numbers, aloft));
                }
            }
        }
        if sizes.len() <= 2 {
            return Regions::default();
        }
        let mut by_size: Vec<u32> = (1..sizes.len() as u32).collect();
        by_size.sort_by_key(|&number| Reverse(sizes[number as usize]));
        let mut labels = vec![0; sizes.len()];
        for (rank, &number) in by_size.iter().enumerate().skip(1) {
            labels[number as usize] = ((rank - 1) % 255 + 1) as u8;
        }
        Regions(numbers.iter().map(|&number| labels[number as usize]).collect())
    }

    /// Gives the number of the floor in the queue to all that are joined to it, and counts the lowest.
    fn flood(&self, queue: &mut VecDeque<Floor>, numbers: &mut [u32], aloft: bool) -> u32 {
        let (body, mut size) = (self.fixed.body, 0);
        while let Some(Floor { cell, id, span }) = queue.pop_front() {
            let number = numbers[self.place(id)];
            for cell in self.grid.around(cell) {
                // Most have been seen to, and this is the quick way to tell.
                if !self.has_storeys()
                    && self.grid.id(cell).is_none_or(|id| numbers[id as usize] != 0)
                {
                    continue;
                }
                for next in
                    self.floors(cell).filter(|next| next.is_open() && body.fits(span, next.span))
                {
                    let its = &mut numbers[self.place(next.id)];
                    if *its == 0
                        && (aloft || (next.span.floor_cm - span.floor_cm).abs() <= body.max_step_cm)
                    {
                        *its = number;
                        queue.push_back(next);
                    }
                }
            }
            size += u32::from(id.storey() == 0);
        }
        size
    }
}
