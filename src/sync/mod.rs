//! Fan-out: turns a tick's changes into one run of bytes for each client that has news.
//!
//! No list of known units is kept for a client. What it knew and what it knows follow from its
//! tower and each unit's, before and after the tick. So all the clients that stayed in a tower, and
//! have nothing private to hear, are sent the very same bytes.

pub(crate) mod frame;
mod news;
mod pins;
mod spectators;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::aoi::{Roster, Tower, Towers, USUAL_PHASE, entry};
use crate::proto::scene_event::Kind;
use news::{News, Shift};
pub(crate) use pins::Hold;
use pins::Pin;
use spectators::Spectators;

/// The scene's units, by slot.
pub(crate) trait Units {
    fn id(&self, slot: u32) -> u32;
    /// Its motion if it `moved`, and whatever it has said in this tick.
    fn write_news(&mut self, slot: u32, moved: bool, out: &mut Vec<u8>);
    fn write_enter(&mut self, slot: u32, out: &mut Vec<u8>);
}

#[derive(Debug)]
struct Watcher {
    /// The unit whose tower it watches from, unless it has a camera.
    eye: u32,
    camera: Option<Tower>,
    tower: Option<Tower>,
    /// Now, and at the end of the last tick.
    phases: [u32; 2],
    /// In the order of their slots.
    pins: Vec<Pin>,
    /// Private events, to go before and after the news.
    first: Vec<u8>,
    last: Vec<u8>,
    /// Whether it needs a frame of its own this tick.
    apart: bool,
}

#[derive(Debug)]
pub(crate) struct Fanout {
    pub spectators: Spectators,
    news: News,
    watchers: Vec<Option<Watcher>>,
    /// The watchers in each tower.
    roster: Roster,
    /// By slot: the watcher whose eye the unit is, and those that have it pinned.
    watcher_of: Vec<Option<u32>>,
    pinned_by: FxHashMap<u32, Vec<u32>>,
    apart: Vec<u32>,
    /// The towers whose watchers have news, as a list and as a flag for each tower.
    audience: Vec<Tower>,
    in_audience: Vec<bool>,
    events: Vec<u8>,
    frames: Vec<u8>,
}

impl Fanout {
    pub fn new(towers: &Towers) -> Self {
        Self {
            spectators: Spectators::default(),
            news: News::new(towers),
            watchers: Vec::new(),
            roster: Roster::new(towers.count()),
            watcher_of: Vec::new(),
            pinned_by: FxHashMap::default(),
            apart: Vec::new(),
            audience: Vec::new(),
            in_audience: vec![false; towers.count()],
            events: Vec::new(),
            frames: Vec::new(),
        }
    }

    /// Adds a watcher that knows nothing yet.
    pub fn watch(&mut self, key: u32, eye: u32) {
        *entry(&mut self.watchers, key) = Some(Watcher {
            eye,
            camera: None,
            tower: None,
            phases: [USUAL_PHASE; 2],
            pins: Vec::new(),
            first: Vec::new(),
            last: Vec::new(),
            apart: false,
        });
        *entry(&mut self.watcher_of, eye) = Some(key);
        self.set_apart(key);
    }

    /// Drops a watcher, with anything that it has not been sent.
    pub fn unwatch(&mut self, key: u32, towers: &Towers) {
        self.set_pins(key, Vec::new());
        let Some(watcher) = entry(&mut self.watchers, key).take() else { return };
        self.roster.transfer(key, watcher.tower.map(|tower| towers.index(tower)), None);
        self.watcher_of[watcher.eye as usize] = None;
    }

    /// Sets the phases that a watcher sees.
    pub fn set_phases(&mut self, key: u32, phases: u32) {
        self.set_apart(key).into_iter().for_each(|watcher| watcher.phases[0] = phases);
    }

    /// Has a watcher look from a point, or from its eye.
    pub fn set_camera(&mut self, key: u32, point: Option<glam::DVec2>, towers: &Towers) {
        if let Some(watcher) = self.set_apart(key) {
            watcher.camera = point.map(|point| towers.follow(watcher.camera, point));
        }
    }

    /// Notes that a unit has something to tell its observers.
    pub fn note_speech(&mut self, slot: u32) {
        self.news.note_speech(slot);
    }

    /// Whether a unit has had a new motion in this tick.
    pub fn has_moved(&self, slot: u32) -> bool {
        self.news.has_moved(slot)
    }

    /// Notes that a unit has a new motion, and returns whether it is the first of this tick.
    pub fn note_motion(&mut self, slot: u32) -> bool {
        self.news.note_motion(slot)
    }

    /// Queues a private event ahead of the tick's news.
    pub fn tell_first(&mut self, key: u32, event: Kind) {
        if let Some(watcher) = self.set_apart(key) {
            frame::write_event(event, &mut watcher.first);
        }
    }

    /// Queues a private event behind the tick's news.
    pub fn tell_last(&mut self, key: u32, event: Kind) {
        if let Some(watcher) = self.set_apart(key) {
            frame::write_event(event, &mut watcher.last);
        }
    }

    fn set_apart(&mut self, key: u32) -> Option<&mut Watcher> {
        let watcher = self.watchers.get_mut(key as usize)?.as_mut()?;
        if !std::mem::replace(&mut watcher.apart, true) {
            self.apart.push(key);
        }
        Some(watcher)
    }

    /// Calls `send` at most once for each watcher, with its length-prefixed frames.
    pub fn publish(
        &mut self,
        (tick, time_ms): (u32, u64),
        towers: &Towers,
        units: &mut impl Units,
        mut send: impl FnMut(u32, &[u8]),
    ) {
        self.news.file(towers);
        self.find_audience(towers);
        for tower in self.audience.drain(..) {
            self.in_audience[towers.index(tower)] = false;
            self.frames.clear();
            let mut written = false;
            for &key in self.roster.list(towers.index(tower)) {
                let Some(watcher) =
                    self.watchers[key as usize].as_mut().filter(|watcher| !watcher.apart)
                else {
                    continue;
                };
                if !watcher.pins.is_empty() || watcher.phases[0] != USUAL_PHASE {
                    watcher.apart = true;
                    self.apart.push(key);
                    continue;
                }
                if !std::mem::replace(&mut written, true) {
                    self.events.clear();
                    self.news.write(
                        Shift { from: Some(tower), to: tower, phases: [USUAL_PHASE; 2] },
                        &[],
                        towers,
                        units,
                        &mut self.events,
                    );
                    frame::write_frames(tick, time_ms, &self.events, &mut self.frames);
                }
                if !self.frames.is_empty() {
                    send(key, &self.frames);
                }
            }
        }
        while let Some(key) = self.apart.pop() {
            self.events.clear();
            self.frames.clear();
            self.write_own(key, towers, units);
            frame::write_frames(tick, time_ms, &self.events, &mut self.frames);
            if !self.frames.is_empty() {
                send(key, &self.frames);
            }
        }
        self.spectators.publish(&mut self.news, towers, units);
        self.news.clear(towers);
    }

    /// Lists the watched towers next to news, and sets apart the watchers that cannot share.
    fn find_audience(&mut self, towers: &Towers) {
        for tower in self.news.towers().flat_map(Tower::around) {
            let index = towers.index(tower);
            if !self.roster.list(index).is_empty()
                && !std::mem::replace(&mut self.in_audience[index], true)
            {
                self.audience.push(tower);
            }
        }
        let changed = towers
            .crossings()
            .map(|slot| (slot, true))
            .chain(self.news.moved().iter().map(|&slot| (slot, false)));
        for (slot, crossed) in changed {
            let own =
                self.watcher_of.get(slot as usize).and_then(Option::as_ref).filter(|_| crossed);
            for &key in own.into_iter().chain(self.pinned_by.get(&slot).into_iter().flatten()) {
                if let Some(watcher) = &mut self.watchers[key as usize]
                    && !std::mem::replace(&mut watcher.apart, true)
                {
                    self.apart.push(key);
                }
            }
        }
    }

    /// Writes the events of a watcher that was set apart, and moves it to its eye's tower.
    fn write_own(&mut self, key: u32, towers: &Towers, units: &mut impl Units) {
        let Some(watcher) = self.watchers[key as usize].as_mut().filter(|watcher| watcher.apart)
        else {
            return;
        };
        let Some(to) = watcher.camera.or(towers.tower(watcher.eye)) else { return };
        let shift = Shift { from: watcher.tower.replace(to), to, phases: watcher.phases };
        watcher.phases[1] = watcher.phases[0];
        if shift.from != Some(to) {
            self.roster.transfer(
                key,
                shift.from.map(|from| towers.index(from)),
                Some(towers.index(to)),
            );
        }
        watcher.apart = false;

        // Taken, not drained: private events are rare, and a Welcome's worth would stay allocated.
        self.events.extend(std::mem::take(&mut watcher.first));
        let pinned: SmallVec<[u32; 8]> = watcher.pins.iter().map(|pin| pin.slot).collect();
        self.news.write(shift, &pinned, towers, units, &mut self.events);
        watcher.pins.retain_mut(|pin| {
            let (knew, knows) = pin.settle(shift, towers);
            self.news.tell(pin.slot, knew, knows, units, &mut self.events);
            pin.hold.is_some()
        });
        self.events.extend(std::mem::take(&mut watcher.last));
    }
}
