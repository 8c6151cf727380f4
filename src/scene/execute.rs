//! Runs the control API's commands.

use glam::Vec3Swizzles;

use super::error::{place_of, require};
use super::traveller::Destination;
use super::{CommandError, Scene, Spawn, UnitId};
use crate::proto::control::command::Action;
use crate::proto::control::unit_ref::By;
use crate::proto::control::{self, Command, Outcome, UnitRef};
use crate::terrain::Floor;

impl Scene {
    /// Runs a command of the control API. One that fails changes nothing.
    pub fn execute(&mut self, command: &Command) -> Outcome {
        self.try_execute(command).unwrap_or_else(Outcome::from)
    }

    /// The unit with a key.
    pub fn find(&self, key: &str) -> Option<UnitId> {
        self.keys.members(key).first().map(|&slot| self.units[slot as usize].id)
    }

    fn resolve(
        &self,
        unit: Option<&UnitRef>,
        missing: &'static str,
    ) -> Result<UnitId, CommandError> {
        match unit.and_then(|unit| unit.by.as_ref()).ok_or(CommandError::Invalid(missing))? {
            &By::Id(id) => self.slot(UnitId(id)).and(Ok(UnitId(id))),
            By::Key(key) => {
                self.find(key).ok_or_else(|| CommandError::unknown("unit with the key", key))
            }
        }
    }

    fn check_store(&self) -> Result<(), CommandError> {
        self.saving.trouble.clone().map_or(Ok(()), |trouble| Err(CommandError::Store(trouble)))
    }

    /// As [`execute`](Self::execute), with a failure as an error.
    pub fn try_execute(&mut self, command: &Command) -> Result<Outcome, CommandError> {
        let action = command
            .action
            .as_ref()
            .ok_or(CommandError::Invalid("the command has no action that this server knows"))?;
        let unit = || self.resolve(command.unit.as_ref(), "the command needs a `unit`");
        let mut outcome = Outcome::default();
        match action {
            Action::Spawn(order) => outcome.unit = self.spawn_as_ordered(order)?.0,
            Action::Build(order) => {
                if !order.check_only {
                    self.check_store()?;
                }
                outcome.unit = self.build(order)?.map_or(0, |slot| self.units[slot as usize].id.0);
            }
            Action::FindUnits(query) => {
                let own = command.unit.as_ref().map(|_| self.slot(unit()?)).transpose()?;
                outcome.units = self.find_units(own, query)?;
            }
            Action::Describe(_) => outcome.units = vec![self.describe(self.slot(unit()?)?, 0)],
            Action::FindPath(query) => outcome = self.path_query(query)?.run()?,
            Action::LineOfSight(query) => outcome.clear = self.line_of_sight(query)?,
            Action::FindCells(query) => outcome.cells = self.find_cells(query)?,
            Action::SetDoor(order) => self.set_door(&order.name, order.open)?,
            Action::SetObstacle(order) => self.block_as_ordered(order)?,
            Action::SetCellOwner(order) => {
                if !order.owner.is_empty() {
                    self.check_store()?;
                }
                self.set_cell_owner(order)?;
            }
            Action::Tell(order) => self.tell(unit()?, &order.data, order.observers)?,
            action => {
                let (unit, slot) = (unit()?, self.slot(unit()?)?);
                // Removing things is how a full store gets room again.
                if self.saving.is_stored(slot) && !matches!(action, Action::Despawn(_)) {
                    self.check_store()?;
                }
                self.act_on(unit, slot, action)?;
                self.saving.touch(slot);
            }
        }
        Ok(outcome)
    }

    fn act_on(&mut self, unit: UnitId, slot: u32, action: &Action) -> Result<(), CommandError> {
        match action {
            Action::Despawn(_) => self.despawn(unit),
            Action::SetProfile(change) => self.set_profile(slot, change),
            Action::MoveTo(order) => {
                let goal = place_of(order.goal, "a move needs a `goal`")?;
                let near =
                    order.nearest.then(|| self.stage.terrain.approach(self.halted(slot).0, goal));
                self.send_to(
                    unit,
                    near.flatten().filter(|_| !self.stage.terrain.is_open(goal)).unwrap_or(goal),
                    order.falling,
                )
            }
            Action::Patrol(order) => {
                let points = order.points.iter().map(|&point| place_of(Some(point), ""));
                self.patrol(unit, &points.collect::<Result<Vec<_>, _>>()?, order.rest_ms)
            }
            Action::Chase(order) => self.chase(
                unit,
                self.resolve(order.target.as_ref(), "a chase needs a `target`")?,
                order.distance,
            ),
            Action::Follow(order) => self.follow(
                unit,
                self.resolve(order.leader.as_ref(), "a follower needs a `leader`")?,
                order.gap,
            ),
            Action::Ride(order) => self.attach(
                unit,
                self.resolve(order.mount.as_ref(), "a rider needs a `mount`")?,
                order.seat,
            ),
            Action::Halt(_) => self.halt(unit),
            Action::Teleport(order) => {
                self.teleport(unit, place_of(order.position, "a teleport needs a `position`")?)
            }
            Action::Transfer(order) => {
                require(!order.scene.is_empty(), "a transfer needs a `scene`")?;
                let position =
                    order.position.map(|position| place_of(Some(position), "")).transpose()?;
                let place = (!order.place.is_empty()).then(|| order.place.clone());
                self.transfer(unit, Destination { scene: order.scene.clone(), position, place })
            }
            Action::SetSpeed(order) => self.set_speed(
                unit,
                order.multiplier.ok_or(CommandError::Invalid("a speed needs a `multiplier`"))?,
            ),
            Action::SetRooted(order) => self.set_rooted(unit, order.rooted),
            Action::KnockBack(order) => {
                let away = (self.halted(slot).0
                    - place_of(order.from, "a knock-back needs a `from`")?)
                .xz();
                // From its very own spot, it goes backwards.
                let facing = self.units[slot as usize].facing(self.stage.now_ms);
                let away = away.try_normalize().unwrap_or(-crate::proto::direction(facing.into()));
                self.knock_back(unit, away, order.distance, order.speed)
            }
            Action::Pull(order) => {
                self.pull(unit, place_of(order.to, "a pull needs a `to`")?, order.speed)
            }
            Action::GrantDash(order) => {
                self.grant_dash(unit, order.distance, order.speed, order.valid_ms.into())
            }
            Action::GrantLaunch(order) => self.grant_launch(slot, order),
            Action::SetBody(change) => self.set_body(self.mobile(unit)?, *change),
            Action::SetFlying(order) => self.set_flying(unit, order.flying),
            Action::SetSolid(order) => self.set_solid(unit, order.solid),
            Action::SetControl(order) => match &order.hero {
                Some(hero) => self.give_control(
                    unit,
                    self.resolve(Some(hero), "`hero` needs an id or a key")?,
                    order.borrowed,
                ),
                None => self.take_control(unit),
            },
            Action::Kick(order) => self.kick(unit, &order.reason),
            Action::SetRange(order) => self.set_range(unit, order.radius),
            Action::SetVisibility(change) => self.set_visibility(slot, change),
            Action::MoveBuilding(order) => self.move_building(slot, order),
            _ => Err(CommandError::Invalid("the action is not one for a unit")),
        }
    }

    fn spawn_as_ordered(&mut self, order: &control::Spawn) -> Result<UnitId, CommandError> {
        let mut spawn = Spawn::of(
            order.profile.as_ref(),
            place_of(order.position, "a spawn needs a `position`")?,
        );
        if order.stored {
            self.check_store()?;
            require(!spawn.key.is_empty(), "a stored unit needs a key")?;
        }
        self.check_owner(&order.owner)?;
        if self.saving.is_restoring {
            spawn.position = self.open_place(Some(spawn.position));
        } else if order.nearest {
            spawn.position =
                self.stage.terrain.nearest_open(spawn.position).unwrap_or(spawn.position);
        }
        let slot = self.place(spawn)?;
        self.enter_zones(slot);
        self.set_unit_owner(slot, &order.owner);
        if order.stored {
            self.saving.store(slot);
            self.watch_place(slot);
        }
        Ok(self.units[slot as usize].id)
    }

    fn block_as_ordered(&mut self, order: &control::SetObstacle) -> Result<(), CommandError> {
        if order.cells.is_empty() {
            return self
                .unblock(&order.name)
                .then_some(())
                .ok_or_else(|| CommandError::unknown("obstacle", &order.name));
        }
        let terrain = &self.stage.terrain;
        require(order.y.is_none_or(f64::is_finite), "y must be a number")?;
        require(
            order.cells.iter().all(|&cell| terrain.grid().contains(cell.into())),
            "a cell is off the map",
        )?;
        let floors = order.cells.iter().flat_map(|&cell| {
            let chosen = order.y.and_then(|y| terrain.floor_in(cell.into(), y));
            terrain
                .floors(cell.into())
                .filter(move |floor| chosen.is_none_or(|chosen| chosen.id == floor.id))
        });
        self.block(&order.name, &floors.collect::<Vec<Floor>>())
    }
}
