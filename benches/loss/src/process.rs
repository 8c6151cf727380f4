//! Programs in a namespace, which end when they are dropped.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use tokio::process::{Child, Command};

use crate::namespace::Namespace;

const START_LIMIT: Duration = Duration::from_secs(15);

pub fn command(namespace: &Namespace, program: &Path, folder: &Path) -> Command {
    // `setpriv` has the kernel end the program even if the benchmark is killed outright. Both it
    // and `ip` replace themselves with the next program, so the process id is the program's own.
    let mut command = Command::new("setpriv");
    command.args(["--pdeathsig", "KILL", "ip", "netns", "exec", namespace.name()]).arg(program);
    command.current_dir(folder).stdin(Stdio::null()).process_group(0).kill_on_drop(true);
    // The caller's settings for a server of their own must not reach this one.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"WAYSTRIDE_") {
            command.env_remove(name);
        }
    }
    command
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().context("could not run `setpriv`, which is part of util-linux")
}

/// A program that listens on a port for as long as a measurement lasts.
pub struct Service {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Service {
    /// Returns once the program listens on `port`.
    pub async fn start(
        name: &str,
        command: &mut Command,
        namespace: &Namespace,
        port: u16,
        folder: &Path,
    ) -> Result<Self> {
        let log = folder.join(format!("{name}.log"));
        let file =
            File::create(&log).with_context(|| format!("could not make the {name}'s log"))?;
        let child = spawn(command.stdout(file.try_clone()?).stderr(file))?;
        let (mut service, started) = (Self { name: name.into(), child, log }, Instant::now());
        // Connecting to find out would send a relay's traffic over the link.
        let listener = format!(":{port:04X} 00000000:0000 ");
        while !(namespace.table("tcp")? + &namespace.table("udp")?).contains(&listener) {
            service.check()?;
            ensure!(
                started.elapsed() < START_LIMIT,
                "the {name} did not listen within {START_LIMIT:?}: {}",
                service.last_words()
            );
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(service)
    }

    /// Fails if the program has ended.
    pub fn check(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("the {} ended ({status}): {}", self.name, self.last_words()),
            None => Ok(()),
        }
    }

    pub fn cpu_time(&mut self) -> Result<Duration> {
        self.check()?;
        let id = self.child.id().context("the process has no id")?;
        Ok(clock_getcpuclockid(Pid::from_raw(id.try_into()?))?.now()?.into())
    }

    pub fn last_words(&self) -> String {
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(3)..].join("; ")
    }
}
