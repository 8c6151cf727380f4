//! The `[cluster]` table.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use serde::Deserialize;
use tokio_rustls::rustls::RootCertStore;

use super::error::InvalidValue;
use super::values::{Span, millis};
use super::{scene_table, security};

const URL: &str = "WAYSTRIDE_CLUSTER_URL";
const HOST: &str = "WAYSTRIDE_CLUSTER_HOST";

/// Where Valkey is. Its password is never printed.
#[derive(Clone)]
pub(crate) struct Valkey(pub redis::Client);

impl std::fmt::Debug for Valkey {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.0.get_connection_info().addr())
    }
}

/// The `[cluster]` table.
#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    pub(crate) valkey: Valkey,
    /// The world's name, which its keys in Valkey start with.
    pub name: String,
    /// This node's name. The default is the admin address that it advertises.
    pub node: Option<String>,
    /// How long a node keeps its scenes without contact with Valkey.
    pub lease: Duration,
    /// How long the first node waits for other nodes before scenes are assigned.
    pub gather: Duration,
    host: Option<String>,
    /// The addresses to advertise for the listeners tcp, websocket and admin.
    addresses: [Option<String>; 3],
    /// The PEM certificates that other nodes' admin listeners are checked against.
    pub(crate) ca: Option<String>,
}

impl Cluster {
    /// The `host:port` to advertise for each of the listeners tcp, websocket and admin that is on.
    pub(crate) fn addresses(&self, listeners: [Option<SocketAddr>; 3]) -> [Option<String>; 3] {
        std::array::from_fn(|index| {
            let listener = listeners[index]?;
            let on_host = || self.host.as_ref().map(|host| format!("{host}:{}", listener.port()));
            self.addresses[index].clone().or_else(on_host).or_else(|| Some(listener.to_string()))
        })
    }

    /// Checks that other nodes and their clients can reach these listeners.
    pub(super) fn check_listeners(
        &self,
        listeners: [Option<SocketAddr>; 3],
    ) -> Result<(), InvalidValue> {
        if listeners[2].is_none() {
            return Err(InvalidValue::new(
                "listen.admin",
                "must be set in a cluster, since nodes pass commands to each other there",
            ));
        }
        for ((key, listener), given) in
            ["tcp", "websocket", "admin"].iter().zip(listeners).zip(&self.addresses)
        {
            if listener.is_some_and(|listener| listener.ip().is_unspecified())
                && given.is_none()
                && self.host.is_none()
            {
                let problem = format!(
                    "is not an address that others can be sent to; set cluster.host or {HOST} to this machine's"
                );
                return Err(InvalidValue::new(format!("listen.{key}"), problem));
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Table {
    // Any type is accepted here and checked later. serde's error for a wrong type would print the
    // value, which may hold a password.
    url: Option<toml::Value>,
    name: Option<String>,
    node: Option<String>,
    lease: Option<Span>,
    gather: Option<Span>,
    host: Option<String>,
    tcp: Option<String>,
    websocket: Option<String>,
    admin: Option<String>,
    ca: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.trim().is_empty())
}

/// A host name or an IP address, in the form that is written before a port.
fn host(text: &str) -> Option<String> {
    let is_name = !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    match text.trim_matches(['[', ']']).parse::<std::net::IpAddr>() {
        Ok(ip) if ip.is_unspecified() => None,
        Ok(ip) if ip.is_ipv6() => Some(format!("[{ip}]")),
        _ => is_name.then(|| text.into()),
    }
}

fn address(key: &str, text: Option<&str>) -> Result<Option<String>, InvalidValue> {
    let read = |text: &str| {
        let (name, port) = text.trim().rsplit_once(':')?;
        Some(format!("{}:{}", host(name)?, port.parse::<std::num::NonZeroU16>().ok()?))
    };
    let wrong = |text| {
        InvalidValue::new(
            key,
            format!("must be a host and a port, such as \"eu1.example.com:7450\", not {text:?}"),
        )
    };
    text.map(|text| read(text).ok_or_else(|| wrong(text))).transpose()
}

impl Table {
    /// `certificate` is the file that this node's own listeners use.
    pub fn check(&self, folder: &Path, certificate: Option<&str>) -> Result<Cluster, InvalidValue> {
        let url =
            variable(URL).or_else(|| Some(self.url.as_ref()?.as_str()?.into())).unwrap_or_default();
        let no_delay = redis::io::tcp::TcpSettings::default().set_nodelay(true);
        let client = redis::IntoConnectionInfo::into_connection_info(url.trim()).and_then(|info| redis::Client::open(info.set_tcp_settings(no_delay))).map_err(|_| {
            InvalidValue::new("url", format!("this or {URL} must be like \"redis://127.0.0.1:6379\", or \"rediss://user:password@host\" for TLS"))
        })?;
        if client.get_connection_info().redis_settings().protocol() != redis::ProtocolVersion::RESP2
        {
            return Err(InvalidValue::new("url", "must not choose a `protocol`"));
        }
        let name = scene_table::name("name", self.name.as_deref().unwrap_or("waystride"))?;
        if name.contains(['{', '}']) {
            return Err(InvalidValue::new("name", "must have no braces"));
        }
        let host = variable(HOST).or(self.host.clone()).map(|text| {
            host(text.trim()).ok_or_else(|| {
                InvalidValue::new(
                    "host",
                    format!("must be a name or an IP address with no port, not {text:?}"),
                )
            })
        });
        let ca = self.ca.as_deref().or(certificate).map(|file| {
            let pem = security::read_pem("ca", folder, file)?;
            // Check the certificates now. tonic silently skips those that it cannot use, and every
            // call to another node would then fail.
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(security::certificates("ca", &pem)?);
            match roots.is_empty() {
                true => Err(InvalidValue::new("ca", "has no certificate that can be used")),
                false => Ok(pem),
            }
        });
        Ok(Cluster {
            valkey: Valkey(client),
            name,
            node: self.node.as_deref().map(|node| scene_table::name("node", node)).transpose()?,
            lease: Duration::from_millis(millis("lease", self.lease, 1000..=300_000, 7000)?),
            gather: Duration::from_millis(millis("gather", self.gather, 0..=300_000, 2000)?),
            host: host.transpose()?,
            addresses: [
                address("tcp", self.tcp.as_deref())?,
                address("websocket", self.websocket.as_deref())?,
                address("admin", self.admin.as_deref())?,
            ],
            ca: ca.transpose()?,
        })
    }
}
