//! Makes each cell a room. A player is in one, and its client in the 3×3 around it.

use std::time::Duration;

use bevy::prelude::*;
use lightyear::prelude::*;
use lightyear_peer::protocol::Player;

use crate::players::Clock;

/// As Waystride's towers are at a view range of 50 m.
const CELL_CM: i32 = 5400;
/// As in Waystride, a unit changes cell only once it is this far past the border.
const MARGIN_CM: i32 = 200;

/// A column and a row.
type Cell = (i32, i32);

#[derive(Component)]
pub struct Member {
    link: Entity,
    cell: Option<Cell>,
}

impl Member {
    pub fn new(link: Entity) -> Self {
        Self { link, cell: None }
    }
}

#[derive(Resource)]
pub struct Grid {
    width: i32,
    rooms: Vec<RoomId>,
}

impl Grid {
    fn index(&self, coordinate: i32) -> i32 {
        (coordinate / CELL_CM).clamp(0, self.width - 1)
    }

    fn rooms_within(&self, reach: i32, (column, row): Cell) -> Rooms {
        let span = |index: i32| (index - reach).max(0)..=(index + reach).min(self.width - 1);
        let cells = span(row).flat_map(|row| span(column).map(move |column| (column, row)));
        cells.map(|(column, row)| self.rooms[(row * self.width + column) as usize]).into()
    }
}

pub fn install(app: &mut App, side_cm: i32) {
    app.add_plugins(RoomPlugin);
    let width = side_cm / CELL_CM + 1;
    let mut allocator = app.world_mut().resource_mut::<RoomAllocator>();
    let rooms = (0..width * width).map(|_| allocator.allocate()).collect();
    app.insert_resource(Grid { width, rooms });
}

fn holds(index: i32, coordinate: i32) -> bool {
    (index * CELL_CM - MARGIN_CM..=(index + 1) * CELL_CM + MARGIN_CM).contains(&coordinate)
}

/// Touches rooms only when a cell changes.
pub fn place(
    grid: Res<Grid>,
    clock: Res<Clock>,
    mut players: Query<(Entity, &Player, &mut Member)>,
    mut commands: Commands,
) {
    let now = clock.now();
    for (entity, player, mut member) in &mut players {
        let start = Duration::from_millis(player.start_ms.into());
        let at = player.route.position_after(now.saturating_sub(start));
        if member.cell.is_some_and(|(column, row)| holds(column, at.x) && holds(row, at.z)) {
            continue;
        }
        let cell = (grid.index(at.x), grid.index(at.z));
        if member.cell.replace(cell) != Some(cell) {
            commands.entity(entity).insert(grid.rooms_within(0, cell));
            commands.entity(member.link).try_insert(grid.rooms_within(1, cell));
        }
    }
}
