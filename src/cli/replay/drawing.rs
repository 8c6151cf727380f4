//! Draws the positions that a unit's client claimed, and the server's positions for the unit.

use std::collections::BTreeMap;
use std::path::Path;

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::cli::Outcome;
use crate::map::{Map, Picture};
use crate::proto::{self, correction::Reason};
use crate::scene::{Fact, Finding, Scene, UnitId};

const MAX_POINTS: usize = 200_000;
const SIDE: u32 = 1200;
/// The ground that is shown around the points, in metres.
const BORDER: f64 = 6.0;
/// A floor this far above the highest point counts as a roof, and is not drawn.
const HEADROOM: f64 = 1.0;

const SERVER: [u8; 3] = [40, 70, 150];
const CLAIMED: [u8; 3] = [235, 125, 0];
const CORRECTED: [u8; 3] = [220, 20, 60];

#[derive(Default)]
struct Trace {
    /// The server's positions, as lines. A teleport begins a new line.
    shown: Vec<Vec<DVec3>>,
    /// Each claim, and the server's position for the unit when the claim arrived.
    claims: Vec<[DVec3; 2]>,
}

#[derive(Default)]
pub(super) struct Drawing {
    traces: BTreeMap<UnitId, Trace>,
    /// Each correction, as a line from the claim (if there was one) to the corrected position.
    corrections: Vec<([DVec3; 2], String)>,
    last_claim: Option<(UnitId, u64, DVec3)>,
    points: usize,
}

impl Drawing {
    pub fn has(&self, unit: UnitId) -> bool {
        self.traces.contains_key(&unit)
    }

    fn count(&mut self, points: usize) -> Outcome {
        self.points += points;
        if self.points > MAX_POINTS {
            Err("there is too much to draw; narrow it with --from and --to".into())
        } else {
            Ok(())
        }
    }

    pub fn add(
        &mut self,
        &Finding { unit, position, ref fact }: &Finding,
        time_ms: u64,
    ) -> Outcome {
        let trace = self
            .traces
            .entry(unit)
            .or_insert_with(|| Trace { shown: vec![vec![position]], claims: Vec::new() });
        match fact {
            Fact::Claim(claim) => {
                trace.claims.extend(claim.map(|claim| [claim, position]));
                self.last_claim = claim.map(|claim| (unit, time_ms, claim));
            }
            Fact::Correction(Reason::Teleport, _) => trace.shown.push(vec![position]),
            Fact::Correction(reason, _) | Fact::Violation(reason, _) => {
                let claim =
                    self.last_claim.filter(|&(its, then_ms, _)| (its, then_ms) == (unit, time_ms));
                let label = format!(
                    "{} at {}",
                    proto::label(reason.as_str_name()),
                    super::seconds(time_ms)
                );
                self.corrections
                    .push(([claim.map_or(position, |(.., claim)| claim), position], label));
            }
        }
        self.count(1)
    }

    /// Notes where the units are at the end of a tick.
    pub fn follow(&mut self, scene: &Scene) -> Outcome {
        let mut added = 0;
        for (&unit, trace) in &mut self.traces {
            if let Some((line, position)) = trace.shown.last_mut().zip(scene.position(unit))
                && line.last() != Some(&position)
            {
                line.push(position);
                added += 1;
            }
        }
        self.count(added)
    }

    pub fn save(&self, scene: &Scene, file: &Path) -> Outcome {
        let shown = self.traces.values().flat_map(|trace| trace.shown.iter().flatten());
        let top = shown
            .clone()
            .map(|point| point.y)
            .reduce(f64::max)
            .ok_or("there is nothing to draw: no such unit made a claim in that time")?;
        // A client can claim any position, even far outside the map.
        let (edge_low, edge_high) = scene.terrain().grid().bounds();
        let claims =
            self.traces.values().flat_map(|trace| trace.claims.iter().map(|[claim, _]| claim));
        let points = shown.chain(claims).map(|point| point.xz().clamp(edge_low, edge_high));
        let (low, high) = crate::grid::bounds_of(points);
        // Keep the picture wide enough for the legend.
        let reach =
            ((high - low) / 2.0).max(DVec2::splat((high - low).max_element() / 6.0)) + BORDER;
        let (middle, mut map) =
            (low.midpoint(high), Map::from(crate::terrain::Terrain::clone(&scene.map())));
        map.zones.clone_from(&scene.settings().zones);

        let mut picture =
            Picture::within(&map, SIDE, top + HEADROOM, Some((middle - reach, middle + reach)))
                .ok_or("there is no area to draw")?;
        for trace in self.traces.values() {
            for line in &trace.shown {
                picture.line(line, SERVER, 7.0);
            }
            for ends in &trace.claims {
                picture.line(ends, CLAIMED, 2.0);
                picture.dot(ends[0], CLAIMED, String::new());
            }
        }
        for (ends, label) in &self.corrections {
            picture.line(ends, CORRECTED, 3.0);
            picture.dot(ends[0], CORRECTED, label.clone());
        }
        picture.key(&[
            (SERVER, "where the server had it"),
            (CLAIMED, "a claim, joined to the server's place then"),
            (CORRECTED, "a claim that broke a rule"),
        ]);
        Ok(picture.save(file)?)
    }
}
