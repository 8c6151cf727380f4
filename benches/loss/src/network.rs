//! Two namespaces joined by the link, with one variant's TCP settings.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::net::UdpSocket;
use tun_rs::{DeviceBuilder, SyncDevice};

use crate::link::{Link, MTU};
use crate::namespace::{DEVICE, Namespace};
use crate::options::Options;
use crate::variant::{Side, Trial};

pub const SERVER_IP: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 1);
pub const CLIENT_IP: Ipv4Addr = Ipv4Addr::new(10, 0, 0, 2);

pub struct Network {
    pub server: Namespace,
    pub client: Namespace,
    pub link: Link,
}

impl Network {
    pub fn new(name: &str, options: &Options, trial: Trial) -> Result<Self> {
        let (server, server_end) = end(name, options, trial, Side::Server)?;
        let (client, client_end) = end(name, options, trial, Side::Client)?;
        let (delay, loss) = (Duration::from_millis(options.delay_ms), options.loss / 100.0);
        let link = Link::start([server_end, client_end], delay, loss, options.seed_of(trial.round));
        Ok(Self { server, client, link })
    }

    /// The median time of five datagrams to the server's namespace and back.
    pub async fn round_trip(&self) -> Result<Duration> {
        let (near, far) = (socket(&self.client, CLIENT_IP)?, socket(&self.server, SERVER_IP)?);
        let mut times = Vec::new();
        for _ in 0..30 {
            let started = Instant::now();
            let echo = async {
                near.send_to(&[0], far.local_addr()?).await?;
                let (_, sender) = far.recv_from(&mut [0]).await?;
                far.send_to(&[0], sender).await?;
                near.recv_from(&mut [0]).await
            };
            if let Ok(answer) = tokio::time::timeout(Duration::from_millis(1200), echo).await {
                answer.context("could not send a probe over the link")?;
                times.push(started.elapsed());
            }
            if times.len() == 5 {
                times.sort();
                return Ok(times[2]);
            }
        }
        bail!("only {} of 30 probes came back over the link", times.len())
    }

    /// Packets that the kernel has dropped from a full device queue or UDP socket. The link never
    /// sees that loss, and the second kind would hit only QUIC.
    pub fn kernel_drops(&self) -> Result<u64> {
        let mut drops = 0;
        for namespace in [&self.server, &self.client] {
            let (devices, protocols) = (namespace.table("dev")?, namespace.table("snmp")?);
            drops += column(&devices, DEVICE, 11).context("no drop count in /proc/net/dev")?;
            drops += column(&protocols, "Udp", 4).context("no RcvbufErrors in /proc/net/snmp")?;
        }
        Ok(drops)
    }
}

fn end(name: &str, options: &Options, trial: Trial, side: Side) -> Result<(Namespace, SyncDevice)> {
    let namespace = Namespace::new(format!("{name}-{side}"))?;
    // Without offloads, the kernel cuts everything to the MTU before the link reads it.
    let device = namespace
        .inside(|| DeviceBuilder::new().name(DEVICE).offload(false).enable(false).build_sync())
        .context("could not make a TUN device")?;
    let (own, peer) = match side {
        Side::Server => (SERVER_IP, CLIENT_IP),
        Side::Client => (CLIENT_IP, SERVER_IP),
    };
    // The queue has to hold a tick's burst, and IPv6's chatter would be counted as traffic.
    namespace.ip(&format!("link set {DEVICE} mtu {MTU} txqueuelen 10000 addrgenmode none"))?;
    namespace.ip(&format!("address add {own}/32 dev {DEVICE}"))?;
    namespace.ip(&format!("link set {DEVICE} up"))?;
    // Players have addresses of their own, so one bot must not inherit what TCP learnt of another.
    namespace.turn_on("tcp_no_metrics_save")?;

    let mut route = format!("route add {peer}/32 dev {DEVICE} congctl {}", options.congestion);
    // TCP_THIN_DUPACK is left out, because it has done nothing since RACK replaced it.
    if trial.variant.is_thin(side) {
        namespace.turn_on("tcp_thin_linear_timeouts")?;
        route += &format!(" rto_min {}ms", options.rto_min_ms);
    }
    namespace.ip(&route)?;
    Ok((namespace, device))
}

fn socket(namespace: &Namespace, ip: Ipv4Addr) -> Result<UdpSocket> {
    let socket = namespace.inside(|| std::net::UdpSocket::bind((ip, 0)))?;
    socket.set_nonblocking(true)?;
    Ok(UdpSocket::from_std(socket)?)
}

/// A number from the row that starts with `label:`, passing over a row of headings.
fn column(table: &str, label: &str, index: usize) -> Option<u64> {
    let rows = table.lines().filter_map(|line| line.split_once(':'));
    rows.filter(|(name, _)| name.trim() == label)
        .find_map(|(_, row)| row.split_whitespace().nth(index)?.parse().ok())
}
