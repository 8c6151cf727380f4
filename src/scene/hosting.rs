//! What a server, a replay or the simulator needs of a scene, beyond its public methods. Each method only passes
//! the call on to a part.

use std::sync::Arc;

use glam::{DVec2, DVec3};
use smallvec::SmallVec;

use super::collision::clearing;
use super::commands::queries::PathQuery;
use super::commands::recipe;
use super::error::CommandError;
use super::events::{Finding, Occurrence};
use super::io::{ClientId, ResumeToken, UnitId};
use super::parts::Parts;
use super::players::handoff::PlayerHandoff;
use super::players::transfer_queue::Destination;
use super::players::transfers;
use super::replication::Replication;
use super::saving::{Change, Phase, Record, SaveScope};
use super::view::SceneView;
use super::{Scene, requests};
use crate::motion::Rules;
use crate::prefetch::prefetch;
use crate::proto::control::command::Action;
use crate::proto::control::event::Cause;
use crate::proto::control::{Command, FindPath, SceneDetails, SetCellOwner};
use crate::proto::unit_motion;
use crate::referee::Validation;
use crate::sync::Pacing;
use crate::table::PlayerKey;
use crate::terrain::Terrain;

/// Running it.
impl Scene {
    /// Says that some clients' requests are about to be applied.
    pub(crate) fn prefetch_clients(&self, clients: impl Iterator<Item = ClientId>) {
        let players: SmallVec<[_; 16]> =
            clients.filter_map(|it| self.players.by_client(it)).collect();
        let heroes: SmallVec<[_; 16]> = players.iter().map(|&it| self.players.hero(it)).collect();
        prefetch(&players, |player| self.sessions.token(player));
        self.world.prefetch(&heroes);
        self.controls.prefetch(&heroes);
        self.replication.prefetch(&heroes);
        prefetch(&heroes, |slot| self.units.slot(self.units.id(slot)).is_ok());
        prefetch(&heroes, |slot| self.controls.client(slot).map(|client| client.epoch()));
    }

    /// What has happened since this tick began. The list is complete after [`publish`](Self::publish).
    #[doc(hidden)]
    pub fn occurrences(&self) -> &[Occurrence] {
        self.events.this_tick()
    }

    /// Has each tick send to about this many clients, or with `None` to all that have news. A client's
    /// own events and news from within 10 m never wait. The rest waits for `far_delay_ms` at most.
    #[doc(hidden)]
    pub fn set_write_quota(&mut self, writes: Option<usize>) {
        self.replication.set_write_quota(writes);
    }

    /// What the last [`publish`](Self::publish) sent and held back.
    #[doc(hidden)]
    pub fn pacing(&self) -> Pacing {
        self.replication.pacing()
    }

    /// Whether a client has used up its share of the scene's work. Its next request should then wait for a later tick.
    #[doc(hidden)]
    pub fn is_over_share(&self, client: ClientId) -> bool {
        self.players
            .by_client(client)
            .is_some_and(|it| self.players.share(it).must_wait(self.now_ms()))
    }

    /// About how many units are in the view of a client's hero.
    pub(crate) fn view_size(&self, client: ClientId) -> usize {
        let (towers, hero) =
            (self.world.towers(), self.players.by_client(client).map(|it| self.players.hero(it)));
        hero.and_then(|hero| towers.tower(hero)).map_or(0, |tower| towers.population(tower))
    }

    /// Whether the game keeps a client's player in this scene.
    pub(crate) fn is_kept(&self, client: ClientId) -> bool {
        let player = self.players.by_client(client);
        player.is_some_and(|it| self.sessions.kept_ms(it, self.context.now_ms()) > 0)
    }

    /// Says whether a client has left many bytes unread. It is sent no bulk data while that is so.
    #[doc(hidden)]
    pub fn set_congested(&mut self, client: ClientId, is_congested: bool) {
        if let Some(player) = self.players.by_client(client) {
            self.replication.bulk_mut().set_congested(player, is_congested);
        }
    }

    /// Sets how much bulk data the scene may send to all its clients together.
    #[doc(hidden)]
    pub fn set_bulk_rate(&mut self, bytes_a_second: u32) {
        self.replication.bulk_mut().set_rate(bytes_a_second);
    }

    /// Whether the last tick sent more than a little bulk data, and whether it had more to send than it might.
    pub(crate) fn bulk_demand(&self) -> (bool, bool) {
        (self.replication.bulk().is_busy(), self.replication.bulk().is_exhausted())
    }

    /// The bytes that this tick's commands will send to all clients together.
    pub(crate) fn command_bytes(&self) -> usize {
        self.replication.command_bytes()
    }

    /// Changes the validation. From `rules` it takes `max_lag_ms`, the tolerances, the correction limit and the
    /// limits on jumps. Like a command, it must be called within a tick.
    #[doc(hidden)]
    pub fn retune(&mut self, rules: &Rules, validation: Validation) {
        if self.context.retune(rules, validation) {
            requests::clear_all_debts(&mut self.parts().movement);
        }
    }

    /// The map, without this scene's obstacles, for another scene to share.
    pub(crate) fn map(&self) -> Arc<Terrain> {
        Arc::new(self.terrain().bare())
    }

    /// Whether a portal or a Transfer can name a place.
    pub(crate) fn has_place(&self, name: &str) -> bool {
        self.context.place(name).is_some()
    }

    pub(crate) fn last_id(&self) -> u32 {
        self.units.last_id()
    }

    /// Whether nothing can happen until there is an input or a command.
    pub(crate) fn is_idle(&self) -> bool {
        self.players.count() == 0
            && !self.world.has_timers()
            && !self.orders.is_searching()
            && self.timed_effects.is_empty()
            && self.projectiles.is_empty()
            && self.transfers.is_empty()
            && !self.replication.has_spectators()
    }

    /// Lets the next tick come at any time without being late.
    pub(crate) fn pause(&mut self) {
        self.context.pause();
    }

    /// Adds something that the server knows of to the scene's stream.
    pub(crate) fn record(&mut self, occurrence: Occurrence) {
        self.parts().movement.record(occurrence);
    }

    pub(crate) fn path_query(&self, query: &FindPath) -> Result<PathQuery, CommandError> {
        PathQuery::new(query, &self.context)
    }
}

/// Moving players between scenes.
impl Scene {
    pub(crate) fn has_transfers(&self) -> bool {
        !self.transfers.is_empty()
    }

    /// The heroes that are to go to other scenes. Call it just before [`publish`](Self::publish).
    #[doc(hidden)]
    pub fn take_transfers(&mut self) -> Vec<(UnitId, Destination)> {
        let Parts { orders, movement, .. } = &mut self.parts();
        transfers::move_within(orders, movement);
        self.transfers.take_all()
    }

    /// Takes a hero's player out of the scene. Its connection stays open.
    #[doc(hidden)]
    pub fn depart(&mut self, hero: UnitId) -> Option<PlayerHandoff> {
        let player = self.controls.player_of_hero(self.units.slot(hero).ok()?)?;
        let handoff = self.pack(player);
        let mut parts = self.parts();
        let handoff = handoff.with_ties(player, parts.ties, &parts.movement);
        Some(handoff.after(&parts.take_player(player, Cause::Transfer)))
    }

    /// Brings a player in and returns its hero, or gives the player back with the reason.
    #[doc(hidden)]
    pub fn arrive(
        &mut self,
        handoff: PlayerHandoff,
        to: &Destination,
    ) -> Result<UnitId, (Box<PlayerHandoff>, String)> {
        handoff.arrive(to, &mut self.parts())
    }

    /// Copies of all the players, for the scene that is to take this one's place after a panic.
    pub(crate) fn salvage(&self) -> Vec<PlayerHandoff> {
        self.players.keys().map(|player| self.pack(player).salvaged()).collect()
    }

    pub(super) fn pack(&self, player: PlayerKey) -> PlayerHandoff {
        let Self { sessions, replication, timed_effects, .. } = self;
        PlayerHandoff::pack(player, sessions, replication, timed_effects, self.view())
    }

    /// The last tokens of the players who have left for good, in this tick and since the last call.
    pub(crate) fn take_ended_sessions(&mut self) -> Vec<ResumeToken> {
        self.sessions.take_ended()
    }
}

/// Storing it.
impl Scene {
    /// Puts back what was stored, and from then on keeps records. Returns what could not be put back.
    pub(crate) fn restore(&mut self, commands: Vec<Command>) -> Vec<(Command, CommandError)> {
        self.saving.set_phase(Phase::Restoring);
        let failed = self.execute_stored(commands);
        clearing::clear_all(&mut self.parts().movement);
        self.saving.set_phase(Phase::On);
        failed
    }

    /// Notes what the store has of the units that have been put back, by their keys.
    pub(crate) fn note_digests(&mut self, digests: Vec<(String, u64)>) {
        for (key, digest) in digests {
            if let Some(slot) = self.units.find(&key).filter(|&it| self.saving.is_stored(it)) {
                self.saving.set_digest(slot, Some(digest));
            }
        }
    }

    pub(super) fn execute_stored(
        &mut self,
        commands: Vec<Command>,
    ) -> Vec<(Command, CommandError)> {
        let (grid, mut failed) = (*self.terrain().grid(), Vec::new());
        for mut command in commands {
            // The map may have got smaller. The cells that are still on it keep their owners.
            if let Some(Action::SetCellOwner(order)) = &mut command.action {
                let cells: Vec<_> =
                    order.cells.extract_if(.., |cell| !grid.contains((*cell).into())).collect();
                if !cells.is_empty() {
                    let lost = Command::new(SetCellOwner { cells, owner: order.owner.clone() });
                    failed.push((lost, CommandError::Invalid("a cell is off the map")));
                }
            }
            failed.extend(self.try_execute(&command).err().map(|error| (command, error)));
        }
        failed
    }

    /// Says why the store cannot be written, or that it can again.
    pub(crate) fn set_store_error(&mut self, error: Option<String>) {
        if self.saving.set_error(error.clone()) {
            self.record(Occurrence::StoreFailed(error.unwrap_or_default()));
        }
    }

    /// A number that goes up whenever a command changes something that is stored. It goes up by the
    /// [weight](Record::weight) of the change, or by 1.
    pub(crate) fn stored_changes(&self) -> u64 {
        self.saving.change_count()
    }

    /// Whether a command would change what is stored, if it succeeded.
    pub(crate) fn would_store(&self, command: &Command) -> bool {
        self.saving.has_store() && super::commands::would_store(command, self)
    }

    /// The changes since the last call.
    pub(crate) fn take_records(&mut self, scope: SaveScope) -> Vec<Record> {
        let parts = self.parts();
        for (slot, change) in parts.saving.take_changed(scope, parts.movement.view()) {
            if parts.saving.is_stored(slot) {
                let commands = recipe::of(slot, change != Change::Progress, &parts);
                parts.saving.save_unit(slot, change, commands, parts.movement.view());
            } else {
                parts.saving.save_hero(slot, parts.movement.view());
            }
        }
        self.saving.take_records()
    }
}

/// Showing it to tools.
impl Scene {
    pub(crate) fn details(&self) -> SceneDetails {
        Replication::describe_scene(self.view())
    }

    /// Starts keeping the news between two corners. An error says which limit that would pass.
    pub(crate) fn add_spectator(
        &mut self,
        area: Option<(DVec2, DVec2)>,
    ) -> Result<usize, &'static str> {
        let Self { context, units, world, controls, players, obstacles, replication, .. } = self;
        replication
            .add_spectator(area, SceneView { context, units, world, controls, players, obstacles })
    }

    pub(crate) fn remove_spectator(&mut self, key: usize) {
        self.replication.remove_spectator(key);
    }

    /// A spectator's frames. Take them after each tick.
    pub(crate) fn take_spectator_frames(&mut self, key: usize, is_first: bool) -> Vec<u8> {
        self.replication.take_spectator_frames(key, is_first, &self.context)
    }
}

/// Replaying it.
impl Scene {
    /// Has each claim and correction recorded as a [`Finding`].
    pub(crate) fn keep_findings(&mut self) {
        self.events.keep_findings();
    }

    /// This tick's findings, from those that follow its first `skip` occurrences.
    pub(crate) fn findings(&self, skip: usize) -> impl Iterator<Item = &Finding> {
        let recent = self.occurrences().iter().skip(skip);
        recent.filter_map(
            |it| if let Occurrence::Finding(finding) = it { Some(finding) } else { None },
        )
    }

    /// Makes this scene a trial: it judges a recording under other rules, and corrects nobody.
    pub(crate) fn begin_trial(&mut self) {
        self.context.begin_trial();
    }

    /// Puts a trial's unit where its client was really sent.
    pub(crate) fn follow_correction(&mut self, unit: UnitId, position: DVec3) {
        let movement = &mut self.parts().movement;
        if let Some(slot) =
            movement.units.slot(unit).ok().filter(|&it| !movement.units.is_building(it))
        {
            let plan = movement.view().plan_on_grid(slot, position);
            movement.overrule(slot, plan, unit_motion::Cause::Server);
        }
    }

    /// A unit's key and name.
    pub(crate) fn names(&self, unit: UnitId) -> Option<[String; 2]> {
        let profile = self.units.profile(self.units.slot(unit).ok()?).names();
        Some([profile.key, profile.name])
    }
}
