//! Buildings, and where they may stand.

use std::sync::Arc;

use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;

use super::error::require;
use super::{CommandError, Scene, Spawn, labels};
use crate::grid::{Cell, Footprint};
use crate::motion::{Plan, Stride};
use crate::proto::control::failure::Refusal;
use crate::proto::control::{Build, GridCell, MoveBuilding, Site};
use crate::proto::unit_motion::Cause;
use crate::terrain::{Floor, SpanId, Surface, ZoneClass, lift};

pub(super) const MAX_SIDE: u32 = 64;
/// The most cells under a scene's buildings, and the most that have owners.
pub(super) const MAX_CELLS: usize = 1 << 23;

#[derive(Debug)]
pub(super) struct Building {
    footprint: Footprint,
    pub owner: String,
}

impl Building {
    pub fn site(&self) -> Site {
        let Footprint { anchor, width, depth } = self.footprint;
        Site { anchor: Some(anchor.into()), width: width.into(), depth: depth.into() }
    }
}

#[derive(Debug, Default)]
pub(super) struct Estate {
    buildings: FxHashMap<u32, Building>,
    pub built: FxHashMap<Cell, u32>,
    pub owners: FxHashMap<Cell, Arc<str>>,
}

impl Estate {
    pub fn building(&self, slot: u32) -> Option<&Building> {
        self.buildings.get(&slot)
    }
}

fn footprint(anchor: Option<GridCell>, width: u32, depth: u32) -> Result<Footprint, CommandError> {
    require(
        [width, depth].iter().all(|side| (1..=MAX_SIDE).contains(side)),
        "a site's width and depth must be from 1 to 64",
    )?;
    let anchor = anchor.ok_or(CommandError::Invalid("a site needs an anchor"))?.into();
    Ok(Footprint { anchor, width: width as u16, depth: depth as u16 })
}

impl Scene {
    /// Returns the new unit's slot, unless the site is only to be checked.
    pub(super) fn build(&mut self, order: &Build) -> Result<Option<u32>, CommandError> {
        let site = order.site.unwrap_or_default();
        let footprint = footprint(site.anchor, site.width, site.depth)?;
        labels::check(&order.owner)?;
        let spawn = Spawn::of(order.profile.as_ref(), DVec3::ZERO);
        require(order.check_only || !spawn.key.is_empty(), "a building needs a key")?;
        self.check_key(&spawn.key)?;
        require(
            self.estate.built.len() < MAX_CELLS,
            "a scene's buildings may cover 8 million cells",
        )?;
        // What was stored comes back even if the map has changed under it.
        if !self.saving.is_restoring {
            self.check_site(footprint, &order.owner, order.spacing, None)?;
        }
        self.check_unit_room()?;
        if order.check_only {
            return Ok(None);
        }
        let (floors, middle) = self.ground_of(footprint);
        let slot = self.place_at(Spawn { position: middle, ..spawn }, None, &floors)?;
        self.saving.store(slot);
        self.enter_zones(slot);
        self.occupy(slot, Building { footprint, owner: order.owner.clone() }, &floors);
        Ok(Some(slot))
    }

    pub(super) fn move_building(
        &mut self,
        slot: u32,
        order: &MoveBuilding,
    ) -> Result<(), CommandError> {
        let Building { footprint: old, owner } = self
            .estate
            .building(slot)
            .ok_or(CommandError::Invalid("the unit is not a building"))?;
        let building = Building {
            footprint: footprint(order.anchor, old.width.into(), old.depth.into())?,
            owner: owner.clone(),
        };
        self.check_site(building.footprint, &building.owner, order.spacing, Some(slot))?;
        let (floors, middle) = self.ground_of(building.footprint);
        self.vacate(slot);
        self.edit_profile(slot, |enter| {
            enter.blocks = floors.iter().map(|floor| floor.id.0).collect()
        })?;
        self.overrule(slot, Plan::standing(middle, Stride::default()), Cause::Snap);
        self.occupy(slot, building, &floors);
        Ok(())
    }

    /// The lowest floors of a footprint's cells, and its middle.
    fn ground_of(&self, footprint: Footprint) -> (Vec<Floor>, DVec3) {
        let (terrain, grid) = (&self.stage.terrain, self.stage.terrain.grid());
        let floors: Vec<Floor> =
            grid.covered(footprint).filter_map(|cell| terrain.floors(cell).next()).collect();
        let cells = f64::from(footprint.width) * f64::from(footprint.depth);
        let middle = grid.covered(footprint).map(|cell| grid.centre(cell)).sum::<DVec2>() / cells;
        let y = floors.first().map_or(0.0, |floor| floor.span.floor());
        (floors, crate::proto::round_to_wire(lift(middle, y)))
    }

    fn occupy(&mut self, slot: u32, building: Building, floors: &[Floor]) {
        self.estate.built.extend(floors.iter().map(|floor| (floor.cell, slot)));
        self.estate.buildings.insert(slot, building);
        self.units[slot as usize].is_building = true;
        self.close(floors);
    }

    /// Frees a unit's cells, if it is a building.
    pub(super) fn vacate(&mut self, slot: u32) {
        if let Some(building) = self.estate.buildings.remove(&slot) {
            let (floors, _) = self.ground_of(building.footprint);
            floors.iter().for_each(|floor| _ = self.estate.built.remove(&floor.cell));
            let spans: Vec<SpanId> = floors.iter().map(|floor| floor.id).collect();
            Arc::make_mut(&mut self.stage.terrain).reopen(spans);
        }
    }

    /// `own` is a building that is moving, and so is not in its own way.
    fn check_site(
        &self,
        footprint: Footprint,
        owner: &str,
        spacing: u32,
        own: Option<u32>,
    ) -> Result<(), CommandError> {
        require(spacing <= MAX_SIDE, "a spacing may be 64 cells")?;
        let (terrain, grid, bare) =
            (&self.stage.terrain, self.stage.terrain.grid(), self.stage.terrain.bare());
        let refuse = |refusal,
                      mut cells: &mut dyn Iterator<Item = Cell>,
                      why: &dyn Fn(Cell) -> Option<String>| {
            let flaw = Iterator::find_map(&mut cells, |cell| {
                Some(format!("cell {}, {} {}", cell.col, cell.row, why(cell)?))
            });
            flaw.map_or(Ok(()), |flaw| Err(CommandError::Refused(refusal, flaw)))
        };
        let check = |refusal, why: &dyn Fn(Cell) -> Option<String>| {
            refuse(refusal, &mut grid.covered(footprint), why)
        };
        let other = |cell| {
            self.estate
                .built
                .get(&cell)
                .filter(|&&slot| Some(slot) != own)
                .and_then(|&slot| self.keys.of(slot))
        };
        let zone = |cell, class: ZoneClass| {
            let middle = terrain.on_ground(lift(grid.centre(cell), f64::MIN));
            let mut near = self
                .zone_index
                .near(grid.centre(cell), grid.centre(cell))
                .into_iter()
                .map(|zone| &self.stage.settings.zones[zone as usize]);
            near.find(|zone| zone.class == class && zone.contains(middle))
                .map(|zone| format!("is in the zone {:?}", zone.name))
        };
        let level = bare.floors(footprint.anchor).next().map_or(0, |floor| floor.span.floor_cm);

        check(Refusal::OffTheMap, &|cell| (!grid.contains(cell)).then(|| "is off the map".into()))?;
        check(Refusal::Overlap, &|cell| {
            let is_shut = terrain.surface(cell) != bare.surface(cell)
                && !self.estate.built.contains_key(&cell);
            other(cell)
                .map(|key| format!("is under the building {key:?}"))
                .or(is_shut.then(|| "is under an obstacle".into()))
        })?;
        check(Refusal::Terrain, &|cell| match bare
            .floors(cell)
            .next()
            .filter(Floor::is_open)
            .map(|floor| floor.span)
        {
            None => Some("is a wall".into()),
            Some(span) if span.surface.has(Surface::DEEP | Surface::SHALLOW) => {
                Some("is water".into())
            }
            Some(span) => ((span.floor_cm - level).abs() > bare.body().max_step_cm)
                .then(|| "is not level with the anchor".into()),
        })?;
        check(Refusal::SafeZone, &|cell| zone(cell, ZoneClass::Safe))?;
        check(Refusal::NoBuildZone, &|cell| zone(cell, ZoneClass::NoBuild))?;
        check(Refusal::Owned, &|cell| {
            self.estate
                .owners
                .get(&cell)
                .filter(|its| its.as_ref() != owner)
                .map(|its| format!("belongs to {its:?}"))
        })?;
        refuse(
            Refusal::Spacing,
            &mut grid.covered(grid.widen(footprint, spacing as u16)),
            &|cell| {
                other(cell).map(|key| {
                    format!("is under the building {key:?}, within the spacing of {spacing}")
                })
            },
        )
    }
}
