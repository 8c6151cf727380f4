//! Forwards a control call to the node that runs its scene.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig};
use tonic::{Code, Request, Response, Status};

use super::Control;
use crate::auth::Secret;
use crate::cluster::{Cluster, ClusterError};
use crate::lock;
use crate::net::no_scene;
use crate::proto::control::NodeInfo;
use crate::proto::control::control_client::ControlClient;
use crate::server::task::handle::SceneHandle;

/// The header that marks a call from another node.
pub(in crate::server) const FORWARDED: &str = "waystride-forwarded";
/// The most entries in each of the two caches. A full cache is cleared.
const MAX_KEPT: usize = 16_384;
/// How long a node may take to accept a connection, or to answer a ping.
const PEER_TIMEOUT: Duration = Duration::from_secs(2);
/// A call waits for a scene that is on its way to a node. This is the first pause between tries,
/// and each later pause is twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(5);
const TRIES: u32 = 10;

pub(super) type Peer = ControlClient<InterceptedService<Channel, Credentials>>;

#[derive(Clone)]
pub(super) struct Credentials(Option<Secret>);

impl Interceptor for Credentials {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        request.metadata_mut().insert(FORWARDED, 1.into());
        if let Some(token) = &self.0 {
            let value = token
                .bearer()
                .parse()
                .map_err(|_| Status::internal("the admin token is not ASCII"))?;
            request.metadata_mut().insert("authorization", value);
        }
        Ok(request)
    }
}

pub(in crate::server) struct Peers {
    credentials: Credentials,
    runtime: tokio::runtime::Handle,
    /// The connections to other nodes, by admin address.
    channels: Mutex<HashMap<String, Channel>>,
    /// The last known node of each scene. This cache lets commands through during a Valkey outage.
    routes: Mutex<HashMap<String, NodeInfo>>,
}

fn keep<T>(map: &Mutex<HashMap<String, T>>, key: &str, value: T) {
    let mut map = lock(map);
    if map.len() >= MAX_KEPT {
        map.clear();
    }
    map.insert(key.into(), value);
}

impl Peers {
    pub fn new(admin_token: Option<Secret>, runtime: tokio::runtime::Handle) -> Self {
        Self {
            credentials: Credentials(admin_token),
            runtime,
            channels: Mutex::default(),
            routes: Mutex::default(),
        }
    }
}

pub(super) enum Routed<T> {
    Here(Arc<SceneHandle>),
    /// The response from the other node that runs the scene.
    There(T),
}

impl<T> Routed<T> {
    pub fn or_here(self, answer: impl FnOnce(&SceneHandle) -> T) -> T {
        match self {
            Self::Here(handle) => answer(&handle),
            Self::There(answer) => answer,
        }
    }
}

impl From<ClusterError> for Status {
    fn from(error: ClusterError) -> Self {
        Self::unavailable(error.to_string())
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(error.source(), |&error| error.source())
}

impl Control {
    /// The cluster, if this call may be forwarded to other nodes.
    pub(super) fn cluster(&self) -> Option<&Cluster> {
        self.parts.cluster.as_deref().filter(|_| !self.is_forwarded)
    }

    pub(super) async fn has_scene(&self, name: &str) -> Result<bool, ClusterError> {
        match &self.parts.cluster {
            _ if self.parts.table.directory.has(name) => Ok(true),
            Some(cluster) => {
                if let Some(error) = cluster.last_error() {
                    return Err(error);
                }
                Ok(cluster.find_scene(name).await?.is_some())
            }
            None => Ok(false),
        }
    }

    pub(super) fn peer(&self, cluster: &Cluster, node: &NodeInfo) -> Result<Peer, Status> {
        let peers = &self.parts.peers;
        let connect = || {
            let mut endpoint = Channel::from_shared(node.admin.clone())?
                .connect_timeout(PEER_TIMEOUT)
                // A stream that nobody reads keeps its part of the connection's window. A few such
                // streams would use up the default window.
                .initial_connection_window_size(i32::MAX as u32)
                .http2_keep_alive_interval(PEER_TIMEOUT)
                .keep_alive_timeout(PEER_TIMEOUT);
            if node.admin.starts_with("https:") {
                let ca = cluster.settings.ca.as_ref().ok_or("it has TLS, so set cluster.ca")?;
                endpoint = endpoint
                    .tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(ca)))?;
            }
            // Use the server's runtime, because the caller's may end before the connection does.
            let _runtime = peers.runtime.enter();
            let channel = endpoint.connect_lazy();
            keep(&peers.channels, &node.admin, channel.clone());
            Ok(channel)
        };
        let known = lock(&peers.channels).get(&node.admin).cloned();
        let channel = known
            .map_or_else(connect, Ok)
            .map_err(|error: Box<dyn Error>| unreachable(node, &*error))?;
        Ok(ControlClient::with_interceptor(channel, peers.credentials.clone()))
    }

    /// Finds a scene on this node, or makes the `call` to the node that runs it. A call is retried
    /// only if it is known not to have run.
    pub(super) async fn route<R: Clone, T, F: Future<Output = Result<Response<T>, Status>>>(
        &self,
        scene: &str,
        request: &R,
        call: impl Fn(Peer, R) -> F,
    ) -> Result<Routed<T>, Status> {
        let routes = &self.parts.peers.routes;
        for tries in 0..TRIES {
            if let Some(handle) = self.parts.table.get(scene) {
                return Ok(Routed::Here(handle));
            }
            let Some(cluster) = self.cluster() else {
                return Err(Status::new(
                    if self.is_forwarded { Code::Aborted } else { Code::NotFound },
                    no_scene(scene),
                ));
            };
            let known = lock(routes).get(scene).cloned();
            let (was_known, node) = match known {
                Some(node) => (true, node),
                None => {
                    let listing = cluster.find_scene(scene).await?;
                    let node = listing.ok_or_else(|| Status::not_found(no_scene(scene)))?.node;
                    if let Some(unavailable_reason) = node.unavailable_reason(scene) {
                        return Err(Status::unavailable(unavailable_reason));
                    }
                    keep(routes, scene, node.info.clone());
                    (false, node.info)
                }
            };
            let status = match call(self.peer(cluster, &node)?, request.clone()).await {
                Ok(answer) => return Ok(Routed::There(answer.into_inner())),
                // A status without a source is the other node's answer. One with a source is a
                // connection error.
                Err(status) if status.code() != Code::Aborted && status.source().is_none() => {
                    return Err(status);
                }
                Err(status) => status,
            };
            lock(routes).remove(scene);
            let was_unsent = causes(&status).any(|cause| cause.is::<tonic::ConnectError>());
            if status.code() != Code::Aborted && !(was_known && was_unsent) {
                return Err(unreachable(&node, &status));
            }
            tokio::time::sleep(FIRST_PAUSE * (1 << tries)).await;
        }
        Err(Status::unavailable(format!("the scene {scene:?} is between two nodes")))
    }
}

fn unreachable(NodeInfo { name, admin, .. }: &NodeInfo, error: &(dyn Error + 'static)) -> Status {
    Status::unavailable(format!(
        "the node {name:?} cannot be reached at {admin}: {}",
        causes(error).last().unwrap_or(error)
    ))
}
