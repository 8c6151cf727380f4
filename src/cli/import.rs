//! `waystride import`.

use std::io::Write;
use std::path::PathBuf;

use super::{ConfigFile, Outcome};
use crate::cluster::{self, Imported};
use crate::config::Config;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The SQLite file [default: the config's store.path]
    file: Option<PathBuf>,
    #[command(flatten)]
    config: ConfigFile,
}

pub(super) fn run(options: Options) -> Outcome {
    let config = options
        .config
        .path()
        .ok_or("there is no config.toml here; name one that has a [cluster] with --config")?;
    let (cluster, store) = Config::load_cluster(config)?;
    let file =
        options.file.or(store.map(|store| store.path)).ok_or("name the SQLite file to import")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let Imported { players, units, cells } = runtime.block_on(cluster::import(&file, &cluster))?;
    Ok(writeln!(
        std::io::stdout(),
        "copied {players} players, {units} units and {cells} owned cells into the cluster {:?}",
        cluster.name
    )?)
}
