//! Fan-out: turns a tick's changes into one run of bytes for each client that has news.
//!
//! As a rule, no list of known units is kept for a client. What it knew and what it knows follow from its
//! tower and each unit's, before and after the tick. So all the clients that stayed in a tower, and
//! have nothing private to hear, are sent the very same bytes.

mod allowance;
pub(crate) mod frame;
mod list;
mod nearest;
mod news;
mod pacing;
mod pins;
mod publish;
mod seats;
mod spectators;
mod urgency;

use glam::DVec2;
use rustc_hash::FxHashMap;

use crate::aoi::{Tower, Towers, USUAL_PHASE, entry};
use crate::proto::scene_event::Kind;
use allowance::Allowance;
use news::News;
pub use pacing::Pacing;
use pacing::{Mail, Post};
pub(crate) use pins::Hold;
use pins::Pin;
pub(crate) use publish::Beat;
use spectators::Spectators;

/// The scene's units, by slot.
pub(crate) trait Units {
    fn id(&self, slot: u32) -> u32;
    /// Its motion if it `moved`, and whatever it has said in this tick.
    fn write_news(&mut self, slot: u32, moved: bool, out: &mut Vec<u8>);
    fn write_enter(&mut self, slot: u32, out: &mut Vec<u8>);
    /// What is left of its motion, for a client that has missed some.
    fn write_motion(&mut self, slot: u32, out: &mut Vec<u8>);
    fn position(&self, slot: u32) -> DVec2;
    /// Whether its motion of this tick is a teleport, a knock-back or the like.
    fn is_abrupt(&self, slot: u32) -> bool;
    /// Whether it blocks cells, which a client must know of or be corrected.
    fn is_building(&self, slot: u32) -> bool;
}

/// As in a scene's settings.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub max_visible: Option<usize>,
    pub byte_budget: Option<u32>,
    pub far_delay_ms: u64,
}

#[derive(Debug)]
struct Watcher {
    /// The unit whose tower it watches from, unless it has a camera.
    eye: u32,
    camera: Option<(Tower, DVec2)>,
    tower: Option<Tower>,
    /// Now, and at the end of the last tick.
    phases: [u32; 2],
    /// In the order of their slots.
    pins: Vec<Pin>,
    /// Private events, to go before and after the news.
    private: Option<Box<(Vec<u8>, Vec<u8>)>>,
    list: Option<Box<list::List>>,
    allowance: Allowance,
    mail: Mail,
    /// Whether it needs a frame of its own this tick.
    apart: bool,
}

#[derive(Debug)]
pub(crate) struct Fanout {
    pub spectators: Spectators,
    limits: Limits,
    post: Post,
    nearest: nearest::Nearest,
    news: News,
    watchers: Vec<Option<Watcher>>,
    seats: seats::Seats,
    /// By slot: the watcher whose eye the unit is, and those that have it pinned.
    watcher_of: Vec<Option<(u32, Option<urgency::Anchor>)>>,
    pinned_by: FxHashMap<u32, Vec<u32>>,
    apart: Vec<u32>,
    /// The watchers that had a list at the end of the last tick.
    listed: Vec<u32>,
    /// Units that were teleported in this tick, and where from.
    vacated: Vec<(u32, DVec2)>,
    /// Where units have turned up in this tick, and in which phases, if any watcher has a list.
    newcomers: Vec<(DVec2, u32)>,
    /// The towers whose watchers have news, as a list and as a flag for each tower.
    audience: Vec<Tower>,
    in_audience: Vec<bool>,
    events: Vec<u8>,
    frames: Vec<u8>,
}

impl Fanout {
    pub fn new(towers: &Towers, limits: Limits) -> Self {
        Self {
            limits,
            post: Post::default(),
            nearest: Default::default(),
            listed: Vec::new(),
            vacated: Vec::new(),
            newcomers: Vec::new(),
            spectators: Spectators::default(),
            news: News::new(towers),
            watchers: Vec::new(),
            seats: seats::Seats::new(towers),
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
            private: None,
            list: None,
            allowance: Allowance::FULL,
            mail: Mail::default(),
            apart: false,
        });
        *entry(&mut self.watcher_of, eye) = Some((key, None));
        self.set_apart(key);
    }

    /// Drops a watcher, with anything that it has not been sent.
    pub fn unwatch(&mut self, key: u32, towers: &Towers) {
        self.set_pins(key, Vec::new());
        let Some(watcher) = entry(&mut self.watchers, key).take() else { return };
        self.seats.transfer(key, [watcher.tower, None], towers);
        self.watcher_of[watcher.eye as usize] = None;
    }

    /// The frames that a watcher who is leaving is still owed: those held back, and this tick's answers and messages.
    pub fn take_unsent(&mut self, key: u32, tick: u32, time_ms: u64) -> Vec<u8> {
        // One that has no tower has not even had its Welcome.
        let Some(Some(watcher @ Watcher { tower: Some(_), .. })) =
            self.watchers.get_mut(key as usize)
        else {
            return Vec::new();
        };
        let mut frames = std::mem::take(&mut watcher.mail.held);
        frame::write_frames(
            tick,
            time_ms,
            &watcher.private.take().unwrap_or_default().1,
            &mut frames,
        );
        frames
    }

    /// Sets the phases that a watcher sees.
    pub fn set_phases(&mut self, key: u32, phases: u32) {
        self.set_apart(key).into_iter().for_each(|watcher| watcher.phases[0] = phases);
    }

    /// Has a watcher look from a point, or from its eye.
    pub fn set_camera(&mut self, key: u32, point: Option<DVec2>, towers: &Towers) {
        if let Some(watcher) = self.set_apart(key) {
            watcher.camera = point
                .map(|point| (towers.follow(watcher.camera.map(|(tower, _)| tower), point), point));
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

    /// Notes that a unit's new motion tells its own client nothing.
    pub fn note_echo(&mut self, slot: u32) {
        self.news.note_echo(slot);
    }

    /// Notes that a unit has been whisked away from a point.
    pub fn note_vacancy(&mut self, slot: u32, at: DVec2) {
        self.vacated.push((slot, at));
    }

    pub fn set_write_quota(&mut self, writes: Option<usize>) {
        self.post.quota = writes.filter(|_| self.limits.far_delay_ms > 0);
    }

    pub fn pacing(&self) -> Pacing {
        self.post.last
    }

    /// Queues a private event ahead of the tick's news.
    pub fn tell_first(&mut self, key: u32, event: Kind) {
        if let Some(watcher) = self.set_apart(key) {
            frame::write_event(event, &mut watcher.private.get_or_insert_default().0);
        }
    }

    /// Queues a private event behind the tick's news.
    pub fn tell_last(&mut self, key: u32, event: Kind) {
        if let Some(watcher) = self.set_apart(key) {
            frame::write_event(event, &mut watcher.private.get_or_insert_default().1);
        }
    }

    fn set_apart(&mut self, key: u32) -> Option<&mut Watcher> {
        let watcher = self.watchers.get_mut(key as usize)?.as_mut()?;
        if !std::mem::replace(&mut watcher.apart, true) {
            self.apart.push(key);
        }
        Some(watcher)
    }
}
