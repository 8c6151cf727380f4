//! One variant's network, server and relays, and a run of the load tester through them.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::network::Network;
use crate::options::{LOAD_TESTER, Options, SERVER};
use crate::outcome::{Outcome, Report, Window};
use crate::process::{self, Service};
use crate::relay::{ACROSS, GAME};
use crate::variant::{Side, Trial};

const AREA_PER_BOT: f64 = 420.0;
/// Joins a second.
const RAMP: u32 = 25;
/// For the slowest join and the leaving, beyond the time that a run should take.
const SPARE_SECONDS: u64 = 90;
const MAX_OUTPUT: u64 = 1 << 20;

/// The fields are dropped in order: processes first, and then what they were using.
pub struct Rig {
    server: Service,
    server_relay: Service,
    client_relay: Service,
    network: Network,
    folder: Folder,
    options: Options,
    trial: Trial,
}

/// A temporary folder for the config, the certificate and the logs.
struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

impl Rig {
    pub async fn start(options: &Options, trial: Trial) -> Result<Self> {
        let name = format!("waystride-loss-{}-{}", std::process::id(), trial.variant);
        let path = std::path::absolute(std::env::temp_dir().join(&name))?;
        std::fs::create_dir(&path).with_context(|| format!("could not make {}", path.display()))?;
        let folder = Folder(path.clone());
        let network = Network::new(&name, options, trial)?;

        let side = (AREA_PER_BOT * f64::from(options.bots)).sqrt().ceil();
        let config = format!(
            "[listen]\ntcp = \"{GAME}\"\n[[scene]]\nname = \"field\"\nsize = [{side}, {side}]\nview_range = 50.0\n"
        );
        std::fs::write(path.join("config.toml"), config).context("could not write the config")?;
        let mut serve = process::command(&network.server, &options.binaries.join(SERVER), &path);
        serve.args(["serve", "--config", "config.toml", "--log-format", "json"]);
        let server =
            Service::start("server", &mut serve, &network.server, GAME.port(), &path).await?;

        let own_binary = std::env::current_exe()?;
        let relay = async |side: Side, namespace, port| {
            let mut command = process::command(namespace, &own_binary, &path);
            command.args(["relay", &side.to_string(), &trial.variant.to_string()]);
            command.arg(options.congestion.to_string()).arg(&path);
            Service::start(&format!("{side} relay"), &mut command, namespace, port, &path).await
        };
        let server_relay = relay(Side::Server, &network.server, ACROSS.port()).await?;
        let client_relay = relay(Side::Client, &network.client, GAME.port()).await?;
        let options = options.clone();
        Ok(Self { server, server_relay, client_relay, network, folder, options, trial })
    }

    pub async fn measure(mut self) -> Result<Outcome> {
        let round_trip = self.network.round_trip().await?;
        let Options { bots, seconds, warm_up, .. } = self.options;
        let limit = u64::from(bots / RAMP) + warm_up + seconds + SPARE_SECONDS;
        let result = tokio::time::timeout(Duration::from_secs(limit), self.run_load()).await;
        // If one of these ended, that is the cause of whatever the load tester saw.
        for service in [&mut self.server, &mut self.server_relay, &mut self.client_relay] {
            service.check()?;
        }
        let (report, window) =
            result.with_context(|| format!("the load tester did not end within {limit} s"))??;
        // Corrections count from each bot's join, which on average is half-way up the ramp.
        let before = f64::from(bots) / f64::from(RAMP) / 2.0 + warm_up as f64;
        let minutes_played = report.connected * (before + report.seconds) / 60.0;
        Ok(Outcome { trial: self.trial, report, window, round_trip, minutes_played })
    }

    async fn run_load(&mut self) -> Result<(Report, Window)> {
        let Options { bots, seconds, warm_up, .. } = self.options;
        let (load, seed) = (self.trial.load, self.options.seed_of(self.trial.round));
        let arguments = format!(
            "--addr {GAME} --json --bots {bots} --ramp {RAMP} --warm-up {warm_up}s \
             --duration {seconds}s --area-per-bot {AREA_PER_BOT} --play {load} --seed {seed}"
        );
        let program = self.options.binaries.join(LOAD_TESTER);
        let mut command = process::command(&self.network.client, &program, &self.folder.0);
        command.args(arguments.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = process::spawn(&mut command)?;
        let mut stdout = child.stdout.take().context("no standard output")?.take(MAX_OUTPUT);
        let stderr = child.stderr.take().context("no standard error")?.take(MAX_OUTPUT);

        let (mut lines, mut complaints) = (BufReader::new(stderr).lines(), String::new());
        let mut window = None;
        while let Some(line) = lines.next_line().await? {
            if line == "measuring" {
                window = Some(self.watch(Duration::from_secs(seconds)).await?);
            } else {
                complaints += &line;
            }
        }
        let mut json = String::new();
        stdout.read_to_string(&mut json).await?;
        let status = child.wait().await?;
        // Code 1 means corrections, view errors or disconnects, which are results here.
        ensure!(
            matches!(status.code(), Some(0 | 1)),
            "the load tester failed ({status}): {complaints} (the client relay's log: {:?})",
            self.client_relay.last_words()
        );
        let report = Report::parse(&json).context("the load tester's report is not usable")?;
        Ok((report, window.context("the load tester never said that it was measuring")?))
    }

    /// Watches the link and the server relay for the same time that the load tester measures.
    async fn watch(&mut self, time: Duration) -> Result<Window> {
        let (drops, cpu) = (self.network.kernel_drops()?, self.server_relay.cpu_time()?);
        let started = Instant::now();
        self.network.link.take_counts();
        tokio::time::sleep(time).await;
        let (link, time) = (self.network.link.take_counts(), started.elapsed());
        ensure!(link.merged == 0, "an offload merged {} packets on the link", link.merged);
        Ok(Window {
            link,
            time,
            relay_cpu: self.server_relay.cpu_time()? - cpu,
            kernel_drops: self.network.kernel_drops()? - drops,
        })
    }
}
