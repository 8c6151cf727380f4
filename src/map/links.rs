//! Adds the links that a map or a config gives to a terrain.

use glam::{DVec3, Vec3Swizzles};

use super::marks::{property, same_name};
use super::tiled::{Object, Shape, TiledMap};
use super::zones;
use crate::terrain::{Link, LinkKind, MAX_LINKS, Terrain, ground_distance, lift};

/// How many of the links that are left out get a warning each.
const MAX_WARNINGS: usize = 5;
/// The farthest that an end is moved to a floor, in cells.
const MAX_REACH_CELLS: f64 = 32.0;

/// How far an end may be from its floor, in metres, along the ground and in height.
const NEAR: f64 = 1.0;

/// The kind of link with a name, in any letter case.
pub(crate) fn kind(name: &str) -> Option<LinkKind> {
    LinkKind::ALL.into_iter().find(|kind| same_name(kind.name(), name))
}

/// How the ends of a link find their floors.
#[derive(Clone, Copy)]
pub(crate) enum Reach {
    /// The nearest floor within these distances, along the ground and in height.
    Within { across: f64, up: f64 },
    /// The floor that the end is over.
    Under,
    /// The nearest floor within [`NEAR`], or else the floor that the end is over. A ladder is drawn against its wall, and so
    /// its foot is often in a cell that the wall fills.
    Near,
}

/// A link as its author has placed it.
pub(super) struct Drawn {
    /// What a message calls it.
    pub source: String,
    pub link: Link,
    pub reach: Reach,
}

impl Reach {
    /// A position on the open floor that an end belongs to, or over it.
    pub fn floor(self, terrain: &Terrain, end: DVec3) -> Result<DVec3, String> {
        let under = terrain.is_open(end).then_some(end);
        let (found, place) = match self {
            Self::Within { across, up } => {
                (nearest_floor(terrain, end, across, up), "off the navmesh")
            }
            Self::Near if terrain.has_storeys() => {
                (nearest_floor(terrain, end, NEAR, NEAR).or(under), "where there is no floor")
            }
            Self::Near | Self::Under => (under, "in a wall or off the map"),
        };
        found.ok_or_else(|| format!("at x {:.2}, z {:.2} m, a link ends {place}", end.x, end.z))
    }
}

impl Drawn {
    /// The link with its ends on floors.
    fn place(&self, terrain: &Terrain) -> Result<Link, String> {
        let [from, to] = [self.link.from, self.link.to].map(|end| self.reach.floor(terrain, end));
        let link = Link { from: from?, to: to?, ..self.link };
        terrain.place_link(link).map_err(|error| error.to_string())
    }
}

fn nearest_floor(terrain: &Terrain, point: DVec3, across: f64, up: f64) -> Option<DVec3> {
    let (grid, (low, high)) = (terrain.grid(), terrain.bounds());
    let across = across.max(0.0).min(MAX_REACH_CELLS * grid.cell_size()) + grid.cell_size();
    if !(point.xz().cmpge(low - across) & point.xz().cmple(high + across)).all() {
        return None;
    }
    let cells = grid.cells_between(point.xz() - across, point.xz() + across);
    let floors = cells.flat_map(|cell| terrain.floors(cell)).filter(|floor| floor.is_open());
    let places = floors.map(|floor| {
        let is_own = floor.cell == grid.cell_at(point.xz());
        lift(if is_own { point.xz() } else { grid.centre(floor.cell) }, floor.span.floor())
    });
    let up = up.max(f64::from(terrain.body().max_step_cm) / 100.0);
    places
        .filter(|&place| ground_distance(place, point) <= across && (place.y - point.y).abs() <= up)
        .min_by(|a, b| a.distance_squared(point).total_cmp(&b.distance_squared(point)))
}

/// Adds the links of a map file. One that cannot be placed is left out with a warning, since the rest of the map is of use
/// without it.
pub(super) fn add_drawn(
    terrain: Terrain,
    drawn: impl ExactSizeIterator<Item = Drawn>,
    warnings: &mut Vec<String>,
) -> Result<Terrain, String> {
    if drawn.len() > MAX_LINKS {
        return Err(format!("has {} links, and a map may have {MAX_LINKS}", drawn.len()));
    }
    let (mut links, mut left_out) = (Vec::new(), Vec::new());
    for drawn in drawn {
        match drawn.place(&terrain) {
            Ok(link) => links.push(link),
            Err(problem) => left_out.push(format!("{} is left out: {problem}", drawn.source)),
        }
    }
    let more = left_out.len().saturating_sub(MAX_WARNINGS);
    warnings.extend(left_out.into_iter().take(MAX_WARNINGS));
    warnings.extend((more > 0).then(|| format!("{more} more links are left out")));
    terrain.with_links(links).map_err(|error| error.to_string())
}

/// Adds a link for each polyline whose class is a kind of link, from its first point to its last.
pub(super) fn add_tiled(
    terrain: Terrain,
    map: &TiledMap,
    warnings: &mut Vec<String>,
) -> Result<Terrain, String> {
    let classed = map.objects.iter().filter_map(|object| Some((object, kind(object.kind())?)));
    let (lines, others): (Vec<_>, Vec<_>) =
        classed.partition(|(object, _)| object.shape == Shape::Line);
    let is_zone = |object: &Object| {
        matches!(zones::of_object(object, object.kind(), map, terrain.grid()), Ok(Some(_)))
    };
    if let Some((object, kind)) = others.iter().find(|(it, _)| !it.is_tile() && !is_zone(it)) {
        let or_zone =
            if *kind == LinkKind::Ladder { ", and a ladder zone needs max_y" } else { "" };
        warnings.push(format!(
            "object {} has the class {}, but only a polyline makes a link{or_zone}",
            object.id,
            kind.name()
        ));
    }
    let drawn = |(object, kind): (&Object, LinkKind)| {
        let outline = object.ground_outline(&map.screen, terrain.grid());
        let mut link = Link::new(kind, lift(*outline.first()?, 0.0), lift(*outline.last()?, 0.0));
        if let Some(value) = property(&object.properties, "two_way") {
            link.two_way = !same_name(value, "false") && value != "0";
        }
        Some(Drawn { source: format!("object {}", object.id), link, reach: Reach::Under })
    };
    let drawn: Vec<Drawn> = lines.into_iter().filter_map(drawn).collect();
    add_drawn(terrain, drawn.into_iter(), warnings)
}
