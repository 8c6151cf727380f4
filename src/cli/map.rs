//! `waystride map`.

use std::io::{BufRead, Read, Write};
use std::path::PathBuf;

use clap::{Args, Subcommand};
use glam::DVec2;
use serde_json::{Value, json};

use super::Outcome;
use crate::config::Config;
use crate::map::{self, Map};
use crate::terrain::Surface;

const MAX_LINE_BYTES: u64 = 4096;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Describe a map: its grid, what is blocked, its layers and its objects
    Info {
        #[command(flatten)]
        source: Source,
        /// Print it as JSON
        #[arg(long)]
        json: bool,
    },
    /// Read lines of `x y` in Tiled's screen pixels, and print `col row` for each
    Locate(Source),
    /// Write the terrain as clients download it, so that it can ship with them
    Export {
        #[command(flatten)]
        source: Source,
        /// The file to write
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
}

#[derive(Args)]
pub(super) struct Source {
    /// A Tiled map, read with the default settings
    #[arg(required_unless_present = "config", conflicts_with_all = ["config", "scene"])]
    map: Option<PathBuf>,
    /// A config, to read a scene's map as that scene does
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The scene in that config [default: the first]
    #[arg(long)]
    scene: Option<String>,
}

impl Source {
    fn load(&self) -> Result<Map, Box<dyn std::error::Error>> {
        Ok(match &self.config {
            Some(config) => Config::load_map(config, self.scene.as_deref())?,
            None => Map::load(&self.map.clone().unwrap_or_default(), &map::Options::default())?,
        })
    }
}

pub(super) fn run(command: &Command) -> Outcome {
    match command {
        Command::Info { source, json } => info(&source.load()?, *json),
        Command::Locate(source) => locate(&source.load()?),
        Command::Export { source, output } => {
            let terrain = source.load()?.terrain;
            std::fs::write(output, terrain.export())
                .map_err(|error| format!("cannot write {}: {error}", output.display()))?;
            Ok(writeln!(
                std::io::stdout(),
                "{} has terrain_hash {}",
                output.display(),
                terrain.hash()
            )?)
        }
    }
}

fn info(map: &Map, as_json: bool) -> Outcome {
    let (terrain, grid) = (&map.terrain, map.terrain.grid());
    let metres = |point: DVec2| ((point * 100.0).round() / 100.0).to_array();
    let objects = map.source.objects.iter().map(|object| {
        let middle = map.middle(object);
        json!({
            "layer": object.layer,
            "id": object.id,
            "name": object.name,
            "class": object.kind(),
            "middle": metres(DVec2::new(middle.x, middle.z)),
            "outline": map.outline(object).into_iter().map(metres).collect::<Vec<_>>(),
            "properties": object.properties,
        })
    });
    let facts = [
        ("orientation", json!(grid.layout().orientation())),
        // The header's, as Tiled shows them. An infinite map's ground is from `first_cell` to `last_cell`.
        ("width", json!(map.source.size.x)),
        ("height", json!(map.source.size.y)),
        ("infinite", json!(map.source.infinite)),
        ("first_cell", json!([grid.first().col, grid.first().row])),
        ("last_cell", json!([grid.last().col, grid.last().row])),
        ("cell_size", json!(grid.cell_size())),
        ("bounds", json!([metres(grid.bounds().0), metres(grid.bounds().1)])),
        ("blocked_cells", json!(terrain.count(Surface::BLOCKED))),
        ("water_cells", json!(terrain.count(Surface::DEEP))),
        ("shallow_cells", json!(terrain.count(Surface::SHALLOW))),
        ("no_sprint_cells", json!(terrain.count(Surface::NO_SPRINT))),
        ("terrain_hash", json!(terrain.hash())),
        ("layers", json!(map.layers())),
    ];
    map.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    let mut out = std::io::stdout().lock();
    if as_json {
        let all: Value = facts.into_iter().chain([("objects", objects.collect())]).collect();
        return Ok(writeln!(out, "{all:#}")?);
    }
    facts.iter().try_for_each(|(name, value)| {
        writeln!(out, "{name:<17}{}", value.as_str().map_or(value.to_string(), Into::into))
    })?;
    for object in objects {
        writeln!(
            out,
            "{:<17}{} of class {} at {}",
            format!("object {}", object["id"]),
            object["name"],
            object["class"],
            object["middle"]
        )?;
    }
    Ok(())
}

fn locate(map: &Map) -> Outcome {
    let (mut input, mut out) = (std::io::stdin().lock(), std::io::stdout().lock());
    for number in 1.. {
        let mut bytes = Vec::new();
        match input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? as u64 {
            0 => break,
            MAX_LINE_BYTES => {
                return Err(format!(
                    "line {number} of the input is over {MAX_LINE_BYTES} bytes long"
                )
                .into());
            }
            _ => {}
        }
        let line = String::from_utf8_lossy(&bytes);
        let fields = line.trim_start_matches('\u{feff}').split_whitespace();
        match fields
            .map(|field| field.parse().ok().filter(|value: &f64| value.abs() < 1e9))
            .collect::<Vec<_>>()[..]
        {
            [] => {}
            [Some(x), Some(y)] => {
                let cell = map.source.screen.cell_at(DVec2::new(x, y));
                writeln!(out, "{} {}", cell.col, cell.row)?;
            }
            _ => {
                return Err(format!(
                    "line {number} of the input must be two numbers, such as `96 40.5`, not {:?}",
                    line.trim()
                )
                .into());
            }
        }
    }
    Ok(())
}
