//! The end of a tick: who has news, what each is told, and who is written to now.

use smallvec::SmallVec;

use super::allowance::Rate;
use super::list::Turn;
use super::news::Shift;
use super::pins::Hold;
use super::{Fanout, Units, frame};
use crate::aoi::{Tower, Towers, USUAL_PHASE};

/// How often the units of a crowded view are picked anew.
const REVIEW_MS: u64 = 250;

/// A tick's number, its time, and the usual time between two.
#[derive(Clone, Copy)]
pub(crate) struct Beat {
    pub tick: u32,
    pub time_ms: u64,
    pub period_ms: u64,
}

impl Fanout {
    /// Calls `send` at most once for each watcher, with its length-prefixed frames, the most urgent first.
    pub fn publish(
        &mut self,
        beat: Beat,
        towers: &Towers,
        units: &mut impl Units,
        mut send: impl FnMut(u32, &[u8]),
    ) {
        let rate = self.limits.byte_budget.map(|bytes| Rate {
            bytes_a_ms: f64::from(bytes) / 1000.0,
            now_ms: beat.time_ms as f64,
        });
        self.post.begin(beat.time_ms);
        self.news.file(towers, |tower| {
            self.spectators.count() > 0 || self.seats.is_watched(tower, towers)
        });
        if self.post.quota.is_some() {
            self.find_urgent(beat.time_ms, towers, units);
        }
        self.find_newcomers(towers, units);
        self.vacated.clear();
        self.find_audience(beat.time_ms, towers);
        // Neighbours in turn, since they read the same news.
        self.audience.sort_unstable_by_key(|&tower| towers.index(tower));
        while let Some(tower) = self.audience.pop() {
            self.write_shared(tower, (beat, rate), towers, units, &mut send);
        }
        while let Some(key) = self.apart.pop() {
            self.write_own(key, (beat, rate), towers, units, &mut send);
        }
        let ticks_to_wait = self.limits.far_delay_ms / beat.period_ms.max(1);
        // Half a period less, since ticks do not come exactly on time.
        let patience_ms = (ticks_to_wait * beat.period_ms).saturating_sub(beat.period_ms / 2);
        let share = self.post.share(ticks_to_wait);
        while let Some((key, since_ms)) = self.post.next_due(share, patience_ms) {
            let mail = self.watchers[key as usize].as_mut().map(|watcher| &mut watcher.mail);
            mail.filter(|mail| mail.has_waited_since(since_ms))
                .into_iter()
                .for_each(|mail| self.post.release(key, mail, &mut send));
        }
        self.spectators.publish(&mut self.news, towers, units);
        self.nearest.clear();
        self.news.clear(towers);
    }

    /// Lists the watched towers next to news, and sets apart the watchers that cannot share.
    fn find_audience(&mut self, time_ms: u64, towers: &Towers) {
        for tower in self
            .news
            .towers()
            .filter(|&tower| self.seats.is_watched(tower, towers))
            .flat_map(Tower::around)
        {
            let index = towers.index(tower);
            if !self.seats.list(tower, towers).is_empty()
                && !std::mem::replace(&mut self.in_audience[index], true)
            {
                self.audience.push(tower);
            }
        }
        let mut set_apart = |key: u32, pinned: Option<u32>| {
            let Some(watcher) = &mut self.watchers[key as usize] else { return };
            if pinned
                .and_then(|slot| super::Pin::find(&watcher.pins, slot))
                .is_some_and(|pin| pin.hold == Some(Hold::Always))
            {
                watcher.mail.urgent_ms = time_ms;
            }
            if !std::mem::replace(&mut watcher.apart, true) {
                self.apart.push(key);
            }
        };
        self.listed.drain(..).for_each(|key| set_apart(key, None));
        for slot in towers.crossings() {
            self.watcher_of
                .get(slot as usize)
                .copied()
                .flatten()
                .into_iter()
                .for_each(|(key, _)| set_apart(key, None));
        }
        if !self.pinned_by.is_empty() {
            for slot in towers.crossings().chain(self.news.moved().iter().copied()) {
                self.pinned_by
                    .get(&slot)
                    .into_iter()
                    .flatten()
                    .for_each(|&key| set_apart(key, Some(slot)));
            }
        }
    }

    /// Gives the same frames to all the ordinary watchers in a tower, and sets the others apart.
    fn write_shared(
        &mut self,
        tower: Tower,
        (beat, rate): (Beat, Option<Rate>),
        towers: &Towers,
        units: &mut impl Units,
        send: &mut impl FnMut(u32, &[u8]),
    ) {
        self.in_audience[towers.index(tower)] = false;
        let (is_crowded, mut written) =
            (self.limits.max_visible.is_some_and(|most| towers.population(tower) > most), false);
        // Reads that do not depend on each other wait for memory together.
        for watcher in
            self.seats.list(tower, towers).iter().flat_map(|&key| &self.watchers[key as usize])
        {
            std::hint::black_box((
                watcher.apart,
                watcher.pins.len(),
                watcher.mail.held.last().copied(),
            ));
        }
        for &key in self.seats.list(tower, towers) {
            let Some(watcher) =
                self.watchers[key as usize].as_mut().filter(|watcher| !watcher.apart)
            else {
                continue;
            };
            let shares = !is_crowded && watcher.pins.is_empty() && watcher.phases[0] == USUAL_PHASE;
            if shares && !std::mem::replace(&mut written, true) {
                let shift = Shift { from: Some(tower), to: tower, phases: [USUAL_PHASE; 2] };
                self.events.clear();
                self.frames.clear();
                self.news.write(shift, &[], towers, units, &mut self.events);
                frame::write_frames(beat.tick, beat.time_ms, &self.events, &mut self.frames);
            }
            if shares && self.frames.len() as f64 <= watcher.allowance.bytes(rate) {
                watcher.allowance.spend(self.frames.len(), rate);
                self.post.deliver(key, &mut watcher.mail, &self.frames, send);
            } else {
                watcher.apart = true;
                self.apart.push(key);
            }
        }
    }

    /// Writes the frames of a watcher that was set apart, and moves it to its eye's tower.
    fn write_own(
        &mut self,
        key: u32,
        (beat, rate): (Beat, Option<Rate>),
        towers: &Towers,
        units: &mut impl Units,
        send: &mut impl FnMut(u32, &[u8]),
    ) {
        let Some(watcher) = self.watchers[key as usize].as_mut().filter(|watcher| watcher.apart)
        else {
            return;
        };
        let Some(to) = watcher.camera.map(|(tower, _)| tower).or(towers.tower(watcher.eye)) else {
            return;
        };
        let shift = Shift { from: watcher.tower.replace(to), to, phases: watcher.phases };
        (watcher.phases[1], watcher.apart) = (watcher.phases[0], false);
        if shift.from != Some(to) {
            self.seats.transfer(key, [shift.from, Some(to)], towers);
        }

        // Taken, not drained: private events are rare, and a Welcome's worth would stay allocated.
        let (first, last) = watcher.private.take().map(|private| *private).unwrap_or_default();
        let private = first.len() + last.len();
        if private > 0
            || shift.phases[0] != shift.phases[1]
            || (shift.has_changed() && watcher.camera.is_some())
        {
            watcher.mail.urgent_ms = beat.time_ms;
        }
        self.events.clone_from(&first);
        let room = first.len() as f64 + watcher.allowance.bytes(rate);
        let (most, population) =
            self.limits.max_visible.map_or((usize::MAX, 0), |most| (most, towers.population(to)));
        let mut turn = Turn {
            shift,
            hero: watcher.eye,
            news: &mut self.news,
            towers,
            units,
            out: &mut self.events,
        };

        let mut shares = watcher.list.is_none() && population <= most;
        if shares {
            let pinned: SmallVec<[u32; 8]> = watcher.pins.iter().map(|pin| pin.slot).collect();
            turn.news.write(shift, &pinned, towers, turn.units, turn.out);
            shares = turn.out.len() as f64 <= room;
        }
        if shares {
            watcher.pins.retain_mut(|pin| {
                let (knew, knows) = pin.settle(shift, towers);
                turn.tell(pin.slot, knew, knows);
                pin.hold.is_some()
            });
        } else {
            turn.out.truncate(first.len());
            let is_due = beat
                .tick
                .wrapping_add(key)
                .is_multiple_of((REVIEW_MS / beat.period_ms.max(1)).max(1) as u32);
            let is_square = watcher
                .reviewed_list((most, is_due), &self.newcomers, &mut self.nearest, &mut turn)
                .write(room, is_due, &mut turn);
            if is_square && population <= most - most / 8 && watcher.allowance.is_half_full(rate) {
                watcher.list = None;
            } else {
                self.listed.push(key);
            }
        }
        self.events.extend(last);
        self.frames.clear();
        frame::write_frames(beat.tick, beat.time_ms, &self.events, &mut self.frames);
        watcher.allowance.spend(self.frames.len() - private, rate);
        self.post.deliver(key, &mut watcher.mail, &self.frames, send);
    }
}
