//! `waystride serve`.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use tracing_subscriber::EnvFilter;

use super::{ConfigFile, Outcome, describe};
use crate::config::{Config, Log, LogFormat};
use crate::server::Server;

#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    file: ConfigFile,
    /// Overrides `format` under `[log]`
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
}

pub(super) fn run(options: &Options) -> Outcome {
    let mut config = options.file.load()?;
    config.log.format = options.log_format.unwrap_or(config.log.format);
    start_logging(&config.log);
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    // Each player is an open file, and the usual soft limit is 1,024.
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(files) if files < 10_000 => {
            tracing::warn!(files, "the open-file limit caps the players; raise `ulimit -Hn`")
        }
        Ok(_) => {}
        Err(error) => tracing::warn!(%error, "cannot raise the open-file limit"),
    }
    tokio::runtime::Runtime::new()?.block_on(serve(config))
}

async fn serve(config: Config) -> Outcome {
    // Before anyone can know that the server is up, or an early signal would kill it.
    let stop = stop_signal()?;
    let (format, source) = (config.log.format, config.source.clone());
    let scenes: Vec<String> = config.scenes.iter().map(describe).collect();
    let https = config.tls.admin().is_some();
    let server = Server::start(config)?;
    if format == LogFormat::Json {
        let [tcp, websocket, admin] =
            [server.tcp_address(), server.websocket_address(), server.admin_address()]
                .map(|address| address.map(|address| address.to_string()));
        tracing::info!(config = source, tcp, websocket, admin, scenes = scenes.len(), "listening");
    } else {
        // A closed stdout is no reason to stop serving.
        let _ = io::stdout().write_all(greeting(&server, https, &source, &scenes)?.as_bytes());
    }
    stop.await;
    tracing::info!("stopping");
    server.shutdown().await;
    Ok(())
}

fn greeting(
    server: &Server,
    https: bool,
    source: &str,
    scenes: &[String],
) -> Result<String, std::fmt::Error> {
    let mut text = format!("Waystride {} is serving {source}\n\n", env!("CARGO_PKG_VERSION"));
    scenes.iter().try_for_each(|scene| writeln!(text, "  {scene}"))?;
    let (mut next, info) = (String::new(), server.control().describe_server());
    for address in [info.tcp, info.websocket].iter().filter(|address| !address.is_empty()) {
        writeln!(text, "  clients: {address}")?;
    }
    if let Some(tcp) = server.tcp_address() {
        writeln!(next, "  cargo run --release -p waystride-loadtest -- --addr {tcp} --bots 200")?;
    }
    if let Some(admin) = server.admin_address() {
        let scheme = if https { "https" } else { "http" };
        writeln!(
            text,
            "  admin:   {scheme}://{admin} (the page, /metrics, /healthz, /readyz, gRPC)"
        )?;
        writeln!(text, "\nOpen {scheme}://{admin} in a browser.")?;
        writeln!(next, "  curl {scheme}://{admin}/metrics")?;
        writeln!(next, "  cargo run --release -- ctl --addr {admin} events")?;
    }
    Ok(format!("{text}\nCtrl-C stops it. In another terminal, try:\n\n{next}\n"))
}

fn start_logging(log: &Log) {
    let filter = EnvFilter::builder().with_default_directive(log.level.into()).from_env_lossy();
    let logger = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_target(false);
    match log.format {
        LogFormat::Text => logger.with_ansi(io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
