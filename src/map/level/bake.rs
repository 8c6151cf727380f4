//! Bakes a level: cuts its triangles along a square grid. In each cell, the free spaces between the pieces are the spans.
//!
//! A cell's floor is the highest point of the ground in it, and a wall fills every cell that it touches. So nothing thin
//! is ever missed.

use glam::{DVec2, DVec3, Vec3Swizzles};
use smallvec::SmallVec;

use super::Triangle;
use crate::grid::{Cell, Grid, Layout};
use crate::map::Options;
use crate::terrain::{Body, MAX_SPANS, Span, Surface, Terrain};

const MAX_CELLS: u64 = 1 << 24;
/// The most pieces that the triangles are cut into, which bounds the time.
const MAX_PIECES: f64 = (1 << 27) as f64;
/// The most pieces in one row, which bounds the memory.
const MAX_PIECES_A_ROW: f64 = (1 << 20) as f64;
/// A face on the border between two cells belongs to the one behind it.
const EPSILON: f64 = 0.001;

type Polygon = SmallVec<[DVec3; 8]>;

/// What fills a cell from one y to another.
#[derive(Clone, Copy)]
struct Solid {
    bottom_cm: i32,
    top_cm: i32,
    /// Blocked for a face that points down.
    surface: Surface,
    faces_up: bool,
}

pub(super) fn bake(mut triangles: Vec<Triangle>, options: &Options) -> Result<Terrain, String> {
    let (size, body) = (options.cell_size.unwrap_or(0.25), options.body(Body::default()));
    triangles.retain_mut(|Triangle { corners, surface }| {
        let [a, b, c] = *corners;
        let Some(outwards) = (b - a).cross(c - a).try_normalize() else { return false };
        *corners = corners.map(|corner| corner - outwards.with_y(0.0) * EPSILON / 2.0);
        if outwards.y < -0.01 && *surface == Surface::DRY {
            *surface = Surface::BLOCKED;
        }
        true
    });
    if !triangles.iter().any(|triangle| faces_up(&triangle.corners)) {
        return Err(
            "has no faces that point up, so there is nothing to stand on; check --axes".into()
        );
    }
    let grid = grid(&triangles, size)?;
    let rows = |triangle: &Triangle| cells(&triangle.corners, 2, size);
    triangles.sort_by_cached_key(|triangle| -rows(triangle).start());

    // Row by row, so that only one row's solids are ever in memory.
    let mut crossing: Vec<Triangle> = Vec::new();
    let columns = (grid.first().row..=grid.last().row).flat_map(|row| {
        crossing.retain(|triangle| row <= *rows(triangle).end());
        crossing.extend(std::iter::from_fn(|| triangles.pop_if(|next| *rows(next).start() <= row)));
        let mut solids = vec![SmallVec::<[Solid; 2]>::new(); grid.width() as usize];
        for &Triangle { corners, surface } in &crossing {
            let (strip, faces_up) = (clip(&corners, 2, row, size), faces_up(&corners));
            for col in cells(&strip, 0, size) {
                let (low, high) = range(&clip(&strip, 0, col, size), 1);
                if let Some(column) = solids
                    .get_mut(col.wrapping_sub(grid.first().col) as usize)
                    .filter(|_| low <= high)
                {
                    let [bottom_cm, top_cm] = [low, high].map(|y| (y * 100.0).round() as i32);
                    column.push(Solid { bottom_cm, top_cm, surface, faces_up });
                }
            }
        }
        solids.into_iter().map(|mut column| spans(&mut column, body))
    });
    Terrain::with_storeys(grid, columns, body).map_err(|error| error.to_string())
}

fn faces_up(&[a, b, c]: &[DVec3; 3]) -> bool {
    (b - a).cross(c - a).normalize_or_zero().y > 0.01
}

fn grid(triangles: &[Triangle], size: f64) -> Result<Grid, String> {
    Grid::new(1, 1, size).map_err(|error| error.to_string())?;
    let widen = |(low, high): (DVec3, DVec3), &corner| (low.min(corner), high.max(corner));
    let corners = triangles.iter().flat_map(|triangle| &triangle.corners);
    let (low, high) = corners.fold((DVec3::INFINITY, DVec3::NEG_INFINITY), widen);

    let [cols, rows] = [0, 2].map(|axis| cells(&[low, high], axis, size));
    let [width, height] = [&cols, &rows].map(|range| range.end().abs_diff(*range.start()) + 1);
    let too_much = |what: String| {
        let DVec3 { x, z, .. } = high - low;
        format!(
            "is {x:.0} by {z:.0} m, and in cells of {size} m it has {what}; check --scale, raise --cell-size, or --skip a backdrop"
        )
    };
    if u64::from(width) * u64::from(height) > MAX_CELLS {
        return Err(too_much(format!("over {MAX_CELLS} of them")));
    }
    // For each row, how many more pieces it has than the previous row.
    let (mut rises, mut floors) = (vec![0.0; height as usize + 1], 0.0);
    for Triangle { corners, .. } in triangles {
        let [a, b, c] = corners.map(|corner| corner.xz() / size);
        let (area, sides): (f64, DVec2) =
            ((b - a).perp_dot(c - a).abs() / 2.0, (b - a).abs() + (c - b).abs() + (a - c).abs());
        let own = cells(corners, 2, size);
        let [first, last] = [own.start(), own.end()]
            .map(|row| (row - rows.start()).clamp(0, height as i32 - 1) as usize);
        let a_row = (1.0 + area + sides.element_sum() / 2.0) / (last.abs_diff(first) + 1) as f64;
        rises[first] += a_row;
        rises[last + 1] -= a_row;
        floors += if faces_up(corners) { area } else { 0.0 };
    }
    let (_, most, all) =
        rises.iter().fold((0.0, 0.0, 0.0), |(row, most, all): (f64, f64, f64), rise| {
            (row + rise, most.max(row + rise), all + row + rise)
        });
    if floors > MAX_SPANS as f64 {
        return Err(too_much(format!("over {MAX_SPANS} floors")));
    }
    if all > MAX_PIECES || most > MAX_PIECES_A_ROW {
        return Err(too_much("too many triangles over them".into()));
    }
    let first = Cell { col: *cols.start(), row: *rows.start() };
    Grid::with_layout(Layout::Square, first, width, height, size).map_err(|error| error.to_string())
}

fn range(polygon: &[DVec3], axis: usize) -> (f64, f64) {
    let widen =
        |(low, high): (f64, f64), corner: &DVec3| (low.min(corner[axis]), high.max(corner[axis]));
    polygon.iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// The columns or rows that a polygon overlaps, not counting those that it only touches. For a polygon with no width, it
/// is the one that the polygon lies in.
fn cells(polygon: &[DVec3], axis: usize, size: f64) -> std::ops::RangeInclusive<i32> {
    let (low, high) = range(polygon, axis);
    let inset = EPSILON.min((high - low) / 2.0).max(0.0);
    ((low + inset) / size).floor() as i32..=((high - inset) / size).floor() as i32
}

/// The part of a polygon that is in one column or row.
fn clip(polygon: &[DVec3], axis: usize, cell: i32, size: f64) -> Polygon {
    fn keep(polygon: &[DVec3], depth: impl Fn(DVec3) -> f64) -> Polygon {
        let mut kept = Polygon::new();
        for (index, &a) in polygon.iter().enumerate() {
            let b = *polygon.get(index + 1).unwrap_or(&polygon[0]);
            let (here, there) = (depth(a), depth(b));
            if here >= 0.0 {
                kept.push(a);
            }
            if here * there < 0.0 {
                kept.push(a.lerp(b, here / (here - there)));
            }
        }
        kept
    }
    let low = f64::from(cell) * size;
    keep(&keep(polygon, |corner| corner[axis] - low), |corner| low + size - corner[axis])
}

/// The gaps in a cell that a unit fits in. The back of a face is not a floor, which keeps units out of solid objects. A
/// unit swims at the surface of water, and wades if the water is no deeper than a step.
fn spans(solids: &mut [Solid], body: Body) -> SmallVec<[Span; 2]> {
    solids.sort_unstable_by_key(|solid| (solid.bottom_cm, solid.faces_up, solid.top_cm));
    // The top of the last face that points down, as the underside of a box does.
    let mut underside_cm = i32::MIN;
    let mut spans = SmallVec::<[Span; 2]>::new();
    for &Solid { bottom_cm, top_cm, surface, faces_up } in &*solids {
        let was_cm = underside_cm;
        if surface == Surface::BLOCKED {
            underside_cm = top_cm;
        }
        let Some(below) = spans.last_mut() else {
            spans.push(Span::outdoors(top_cm, surface));
            continue;
        };
        let rise = top_cm - below.floor_cm;
        let is_level = rise.abs() <= body.max_step_cm;
        let is_inside = faces_up && was_cm >= below.floor_cm - body.max_step_cm;
        match (below.surface, surface) {
            (Surface::DRY | Surface::SHALLOW, Surface::DEEP) if is_level && rise > 0 => {
                below.surface = Surface::SHALLOW
            }
            _ if surface != Surface::DEEP
                && !is_inside
                && bottom_cm - below.floor_cm >= body.height_cm =>
            {
                below.ceiling_cm = bottom_cm;
                spans.push(Span::outdoors(top_cm, surface));
            }
            // A thin object has a front and a back at about the same height. Use the front, even if the back is higher.
            (front, Surface::BLOCKED) | (Surface::BLOCKED, front) if is_level => {
                *below = Span::outdoors(top_cm.max(below.floor_cm), front);
            }
            _ if rise > 0 => *below = Span::outdoors(top_cm, surface),
            _ => {}
        }
    }
    spans.retain(|span| span.surface != Surface::BLOCKED);
    spans
}
