//! Sends clients the ground: the parts of the terrain that they ask for, and every obstacle.

use std::collections::BTreeSet;

use glam::Vec3Swizzles;
use serde::{Deserialize, Serialize};

use super::Replication;
use super::obstacle_log::ObstacleLog;
use crate::aoi::Bounds;
use crate::proto::Obstacle;
use crate::proto::scene_event::Kind;
use crate::scene::view::SceneView;
use crate::sync::{Fanout, frame};
use crate::table::{PlayerKey, Table};

const TERRAIN_PART_BYTES: usize = 32 << 10;
/// A client is sent this many bytes of the ground in a tick without waiting for a turn. That is some thirty doors.
const FREE_BYTES: usize = 1 << 10;
/// While writes are paced, this is how often a client is told of obstacles that are out of its view.
const FAR_PERIOD_MS: u64 = 250;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Downloads {
    obstacles: ObstacleLog,
    /// Whether an obstacle has changed in this tick.
    has_changed: bool,
    /// The offset of the part of the terrain that each client has asked for and not been sent.
    terrain_offsets: Table<PlayerKey, Option<u32>>,
    /// The clients to look at in this tick, whether or not they get a turn.
    due: BTreeSet<PlayerKey>,
}

impl Downloads {
    /// Forgets a player's connection. With `is_connected`, it has a new one, which must be sent all the obstacles.
    pub fn reset(&mut self, player: PlayerKey, is_connected: bool) {
        self.obstacles.reset(player);
        *self.terrain_offsets.entry(player) = None;
        if is_connected {
            self.due.insert(player);
        } else {
            self.due.remove(&player);
        }
    }

    pub fn obstacle_events(&self) -> impl Iterator<Item = &[u8]> {
        self.obstacles.closings()
    }

    /// Queues this tick's events. It also gives out the turns at bulk data, and the part of each turn that the
    /// ground does not need goes to the client's Enters.
    pub fn send(&mut self, fanout: &mut Fanout, view: SceneView) {
        fanout.bulk.begin(view.context.tick_ms());
        while let Some((player, portion)) = fanout.bulk.next_turn() {
            if view.players.client(player).is_some() {
                self.due.remove(&player);
                let sent = self.serve(player, portion, fanout, view);
                fanout.bulk.spend(sent);
                fanout.grant_enters(player, portion.saturating_sub(sent));
            }
        }
        let due = std::mem::take(&mut self.due);
        let others = std::mem::take(&mut self.has_changed).then(|| view.players.connected());
        let others = others.into_iter().flatten().filter(|player| !due.contains(player));
        for player in due.iter().copied().chain(others) {
            let can_wait = fanout.is_paced()
                && self.terrain_offsets[player].is_none()
                && !view.context.is_turn_of(player.0, FAR_PERIOD_MS)
                && !self.is_urgent(player, fanout, view);
            if !can_wait {
                let sent = self.serve(
                    player,
                    fanout.bulk.spare(player, fanout.bulk.leftover(1)),
                    fanout,
                    view,
                );
                fanout.bulk.spend(if sent > FREE_BYTES { sent } else { 0 });
            } else if self.obstacles.is_behind(player) {
                self.due.insert(player);
            }
        }
    }

    fn is_urgent(&self, player: PlayerKey, fanout: &Fanout, view: SceneView) -> bool {
        let position = view.world.motion(view.players.hero(player)).position(view.context.now_ms());
        let in_view = Bounds::point(position.xz()).grown(view.context.settings().view_range);
        fanout.is_new(player) || self.obstacles.has_news_in(player, in_view)
    }

    /// Sends a client what it is waiting for, up to about `portion` bytes or else what is free. Returns the bytes.
    fn serve(
        &mut self,
        player: PlayerKey,
        portion: usize,
        fanout: &mut Fanout,
        view: SceneView,
    ) -> usize {
        let (terrain, mut events) = (view.context.terrain(), Vec::new());
        let mut is_urgent = !fanout.is_paced() || self.is_urgent(player, fanout, view);
        // The obstacles are first, because a client starts to move when it has the whole terrain.
        self.obstacles.read(player, portion.max(FREE_BYTES), portion > 0, &mut events);
        let fits = |offset: &mut u32| {
            events.len() < portion || terrain.export().len() <= *offset as usize + FREE_BYTES
        };
        if let Some(offset) = self.terrain_offsets[player].take_if(fits) {
            let part = terrain.export_part(offset as usize, TERRAIN_PART_BYTES);
            frame::write_event(Kind::Terrain(part), &mut events);
            is_urgent = true;
        }
        if self.terrain_offsets[player].is_some() || self.obstacles.is_behind(player) {
            fanout.bulk.wait(player);
        }
        fanout.send_encoded(player, &events, is_urgent);
        events.len()
    }
}

impl Replication {
    pub fn add_obstacle(&mut self, obstacle: &Obstacle, bounds: Bounds) {
        self.fanout.spectators.send(self.downloads.obstacles.add(obstacle, bounds));
        self.downloads.has_changed = true;
    }

    pub fn remove_obstacle(&mut self, name: &str) {
        self.downloads.obstacles.remove(name, |event| self.fanout.spectators.send(event));
        self.downloads.has_changed = true;
    }

    /// Notes that a client has asked for a part of the terrain. It can wait for only one at a time.
    pub fn request_terrain(&mut self, player: PlayerKey, offset: u32) {
        self.downloads.terrain_offsets[player].get_or_insert(offset);
        self.downloads.due.insert(player);
    }

    /// Whether a client is waiting for bulk data. It may then not know of an obstacle or a building.
    pub fn is_behind(&self, player: PlayerKey) -> bool {
        self.fanout.bulk.is_waiting(player)
    }
}
