//! A network namespace that is removed when it is dropped.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use nix::sched::{CloneFlags, setns};

/// The namespace's end of the link.
pub const DEVICE: &str = "lossy";

pub struct Namespace {
    name: String,
}

impl Namespace {
    pub fn new(name: String) -> Result<Self> {
        ip(&format!("netns add {name}"))
            .context("could not make a network namespace, which needs root and iproute2")?;
        let namespace = Self { name };
        namespace.ip("link set lo up")?;
        Ok(namespace)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn ip(&self, arguments: &str) -> Result<()> {
        ip(&format!("-netns {} {arguments}", self.name))
    }

    /// Runs `work` on a thread in the namespace. The sockets and devices that it opens stay there.
    pub fn inside<T: Send>(&self, work: impl FnOnce() -> std::io::Result<T> + Send) -> Result<T> {
        let enter = || {
            let file = File::open(format!("/var/run/netns/{}", self.name));
            file.and_then(|file| Ok(setns(file, CloneFlags::CLONE_NEWNET)?))
                .with_context(|| format!("could not enter the namespace {}", self.name))?;
            Ok(work()?)
        };
        std::thread::scope(|scope| scope.spawn(enter).join())
            .map_err(|_| anyhow!("a thread in the namespace {} panicked", self.name))?
    }

    /// Turns on a setting under `net.ipv4`, of which each namespace has its own copy.
    pub fn turn_on(&self, setting: &str) -> Result<()> {
        self.inside(|| std::fs::write(format!("/proc/sys/net/ipv4/{setting}"), "1"))
            .with_context(|| format!("could not set net.ipv4.{setting}"))
    }

    /// Reads one of the kernel's tables under `/proc/net`.
    pub fn table(&self, name: &str) -> Result<String> {
        self.inside(|| std::fs::read_to_string(format!("/proc/thread-self/net/{name}")))
            .with_context(|| format!("could not read /proc/net/{name}"))
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        // The link's threads would keep the namespace alive. Losing the device ends them.
        _ = self.ip(&format!("link delete {DEVICE}"));
        if let Err(error) = ip(&format!("netns delete {}", self.name)) {
            eprintln!("warning: {error:#}");
        }
    }
}

fn ip(arguments: &str) -> Result<()> {
    // In a process group of its own, a second Ctrl-C cannot cut the cleaning up short.
    let output = Command::new("ip").args(arguments.split_whitespace()).process_group(0).output();
    let output = output.context("could not run `ip`")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`ip {arguments}` failed: {}", complaint.trim());
    Ok(())
}
