//! Whether the server is ready for players, and the metrics that are computed at each scrape.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::lock;
use crate::server::metrics::Registry;
use crate::server::scenes::table::SceneTable;
use crate::server::storage::Storage;

/// A scene that has not ticked for this long has stalled. The slowest tick rate is one a second.
const STALL: Duration = Duration::from_secs(3);
const MAX_NAMED: usize = 10;

pub(in crate::server) struct Health {
    pub table: Arc<SceneTable>,
    pub storage: Storage,
    pub draining: CancellationToken,
    pub registry: Arc<Registry>,
    pub max_connections: usize,
}

impl Health {
    /// One line of text for each scene that has stalled or has not started yet.
    fn stalls(&self) -> Vec<String> {
        let scenes = self.table.handles();
        let stalls = scenes.iter().filter_map(|handle| {
            let (info, ticked) = &*lock(&handle.state);
            if ticked.elapsed() > STALL {
                Some(format!(
                    "scene {:?} has not ticked for {} s",
                    info.name,
                    ticked.elapsed().as_secs()
                ))
            } else {
                // Only scenes that start with the server count here. One that is added later does
                // not make the server unready.
                (info.ticks == 0 && info.template.is_empty() && handle.scene_lease.is_none())
                    .then(|| format!("scene {:?} is starting", info.name))
            }
        });
        stalls.collect()
    }

    fn store_error(&self) -> Option<String> {
        Some(format!("the store cannot be written: {}", self.storage.error()?))
    }

    /// One line for each reason why the server is not ready.
    pub fn readiness_errors(&self) -> Vec<String> {
        let is_drained = self.storage.cluster.as_ref().is_some_and(|cluster| cluster.is_draining());
        let stopping = self.draining.is_cancelled().then_some("the server is stopping");
        stopping
            .or(is_drained.then_some("the node is draining"))
            .map(Into::into)
            .into_iter()
            .chain(self.store_error())
            .chain(self.stalls().into_iter().take(MAX_NAMED))
            .collect()
    }

    /// All metrics, in Prometheus's text format.
    pub fn metrics(&self) -> String {
        let scenes = self.table.count();
        for (name, help, value) in [
            (
                "waystride_ready",
                "1 if /readyz answers 200.",
                self.readiness_errors().is_empty().into(),
            ),
            ("waystride_scenes", "Scenes, instances included.", scenes),
            (
                "waystride_stalled_scenes",
                "Scenes that have not ticked for 3 s.",
                self.stalls().len(),
            ),
            (
                "waystride_store_failing",
                "1 while the store cannot be written.",
                self.store_error().is_some().into(),
            ),
            (
                "waystride_online_players",
                "Players that a resume could reach, in scenes and between them.",
                self.table.directory.players(),
            ),
            ("waystride_max_connections", "The limit on connections.", self.max_connections),
        ] {
            self.registry.set_gauge(name, help, value as f64);
        }
        self.registry.render() + &process().unwrap_or_default()
    }
}

/// The usual metrics of a process, on Linux.
fn process() -> Option<String> {
    let [stat, status] =
        ["stat", "status"].map(|file| std::fs::read_to_string(format!("/proc/self/{file}")).ok());
    // User and system time are fields 14 and 15, in hundredths of a second. Field 2 may contain
    // spaces, so counting starts after it.
    let times = stat.as_ref()?.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let seconds = times.map(|ticks| ticks.parse::<f64>().ok()).sum::<Option<f64>>()? / 100.0;
    let kibibytes: f64 = status?.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    let lines = [
        ("process_cpu_seconds_total", "User and system time.", "counter", seconds),
        ("process_resident_memory_bytes", "Resident memory.", "gauge", kibibytes * 1024.0),
    ];
    Some(
        lines
            .map(|(name, help, kind, value)| {
                format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}\n")
            })
            .concat(),
    )
}
