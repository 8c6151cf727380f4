//! The towers whose watchers have updates in this tick, and the frames that each tower's watchers share.

use std::ops::Range;

use super::Units;
use super::encodings::Encodings;
use super::enters::{self, EnterGate};
use super::frame::Form;
use super::news::ViewChange;
use super::news_writer::TickNews;
use super::publish::TickInfo;
use super::watcher_index::WatcherIndex;
use crate::aoi::{Tower, Towers, USUAL_PHASE};
use crate::prefetch::prefetch;
use crate::table::PlayerKey;

/// The towers in a strip. They follow each other in a row of the map, so their frames are built from the same few blocks of news.
const STRIP: usize = 64;

/// Some towers of the audience, whose frames one thread builds.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Strip {
    towers: Vec<Tower>,
    /// The watchers of all of them, and for each tower its part of those.
    watchers: Vec<PlayerKey>,
    watcher_ranges: Vec<Range<u32>>,
    bytes: Vec<u8>,
    /// For each tower and form, its frames in `bytes`. With `None`, its watchers cannot share their frames.
    frames: Vec<[Option<Range<u32>>; 2]>,
    events: Vec<u8>,
}

fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

impl Strip {
    /// `forms` has each form that any watcher of the scene has.
    pub fn build(
        &mut self,
        (tick, max_visible): (TickInfo, Option<usize>),
        index: &WatcherIndex,
        (news, forms): (&TickNews<impl Units>, &[Form]),
        encodings: &mut Encodings,
    ) {
        let towers = news.towers;
        prefetch(&self.towers, |tower| index.list(tower, towers).first().copied());
        for &tower in &self.towers {
            let start = self.watchers.len() as u32;
            self.watchers.extend_from_slice(index.list(tower, towers));
            self.watcher_ranges.push(start..self.watchers.len() as u32);
            let is_crowded = max_visible.is_some_and(|most| towers.population(tower) > most);
            let mut frames = [None, None];
            for &form in forms.iter().filter(|_| !is_crowded) {
                let change = ViewChange { from: Some(tower), to: tower, phases: [USUAL_PHASE; 2] };
                let mut gate = EnterGate::new(Default::default(), None, enters::FREE_BYTES);
                self.events.clear();
                news.writer(form, encodings).write(change, &[], &mut gate, &mut self.events);
                if !gate.has_overflowed() {
                    let start = self.bytes.len() as u32;
                    form.write_frames(tick.number, tick.time_ms, &self.events, &mut self.bytes);
                    frames[form as usize] = Some(start..self.bytes.len() as u32);
                }
            }
            self.frames.push(frames);
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Audience {
    towers: Vec<Tower>,
    /// Those beyond the towers' own are empty.
    strips: Vec<Strip>,
    /// By tower: its place in `towers` plus one, or 0.
    place_of: Vec<u32>,
}

impl Audience {
    /// Takes the `candidates` that have watchers. A tower may come several times.
    pub fn fill(
        &mut self,
        candidates: impl Iterator<Item = Tower>,
        has_watchers: impl Fn(Tower) -> bool,
        towers: &Towers,
    ) {
        self.place_of.resize(towers.count(), 0);
        for tower in candidates {
            let place = &mut self.place_of[towers.index(tower)];
            if *place == 0 && has_watchers(tower) {
                *place = 1;
                self.towers.push(tower);
            }
        }
        self.towers.sort_unstable_by_key(|&tower| towers.index(tower));
        for (place, &tower) in (1..).zip(&self.towers) {
            self.place_of[towers.index(tower)] = place;
        }
        self.strips.resize_with(self.strips.len().max(self.strip_count()), Strip::default);
        for (strip, towers) in self.strips.iter_mut().zip(self.towers.chunks(STRIP)) {
            strip.towers.extend_from_slice(towers);
        }
    }

    fn strip_count(&self) -> usize {
        self.towers.len().div_ceil(STRIP)
    }

    pub fn strips(&mut self) -> &mut [Strip] {
        let count = self.strip_count();
        &mut self.strips[..count]
    }

    /// Each tower's watchers, in the order of the towers' indices. Call it once the strips are built.
    pub fn watchers(&self) -> impl DoubleEndedIterator<Item = &[PlayerKey]> {
        let strips = self.strips[..self.strip_count()].iter();
        strips.flat_map(|strip| strip.watcher_ranges.iter().map(|it| part(&strip.watchers, it)))
    }

    /// The frames of one of its towers, if its watchers can share them.
    #[inline]
    pub fn frames(&self, tower: Tower, form: Form, towers: &Towers) -> Option<&[u8]> {
        let place = self.place_of[towers.index(tower)] as usize - 1;
        let strip = &self.strips[place / STRIP];
        Some(part(&strip.bytes, strip.frames[place % STRIP][form as usize].as_ref()?))
    }

    pub fn clear(&mut self, towers: &Towers) {
        for strip in self.strips() {
            strip.towers.clear();
            strip.watchers.clear();
            strip.watcher_ranges.clear();
            strip.bytes.clear();
            strip.frames.clear();
        }
        for tower in self.towers.drain(..) {
            self.place_of[towers.index(tower)] = 0;
        }
    }
}
