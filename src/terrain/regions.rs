//! Labels for the parts of a map that are joined up, so that a search between two others need not
//! start. They ignore obstacles, and take two bytes a span.

use std::collections::VecDeque;

use super::relief::Relief;
use super::{Floor, Passage, SpanId, Surface, Terrain};

/// Labels repeat after 65,535 regions. Two regions with one label cost a bounded search.
#[derive(Clone, Debug, Default)]
pub(super) struct Regions {
    /// By the span's place in the terrain. Empty if there is just one region.
    labels: Vec<u16>,
    largest: u16,
}

impl Terrain {
    /// Does the work that the first search and the first download would otherwise pay for.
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
        let labels = &self.regions(passage).labels;
        labels.get(self.place(a.id)) == labels.get(self.place(b.id))
    }

    /// Whether a floor is in the largest area that can be walked. Roofs and the tops of walls are
    /// floors too, and nothing should start on one by chance.
    pub fn is_mainland(&self, floor: Floor) -> bool {
        let Regions { labels, largest } = self.regions(Passage::Walk);
        floor.is_open() && labels.get(self.place(floor.id)).is_none_or(|label| label == largest)
    }

    fn label(&self, aloft: bool) -> Regions {
        let spans = match &self.fixed.relief {
            Relief::Storeys { spans, .. } => spans.len(),
            Relief::Heights(floors) if !aloft => floors.len(),
            _ if self.count(Surface::BLOCKED) == 0 => return Regions::default(),
            _ => self.fixed.cells.len(),
        };
        let (mut labels, mut queue) = (vec![0; spans], VecDeque::new());
        let (mut count, mut largest, body) = (0_usize, (0, 0), self.fixed.body);
        for seed in self.grid.cells().flat_map(|cell| self.floors(cell)) {
            if !seed.is_open() || labels[self.place(seed.id)] != 0 {
                continue;
            }
            let (label, mut size) = ((count % usize::from(u16::MAX)) as u16 + 1, 0_usize);
            labels[self.place(seed.id)] = label;
            queue.push_back(seed);
            while let Some(Floor { cell, span, .. }) = queue.pop_front() {
                size += 1;
                self.grid.edge_neighbours(cell).flat_map(|cell| self.floors(cell)).for_each(
                    |next| {
                        let level =
                            aloft || (next.span.floor_cm - span.floor_cm).abs() <= body.max_step_cm;
                        let its = &mut labels[self.place(next.id)];
                        if *its == 0 && next.is_open() && level && body.fits(span, next.span) {
                            *its = label;
                            queue.push_back(next);
                        }
                    },
                );
            }
            (count, largest) = (count + 1, largest.max((size, label)));
        }
        if count > 1 { Regions { labels, largest: largest.1 } } else { Regions::default() }
    }
}
