//! Puts a server together from its config.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::admin::access::{AccessPolicy, is_localhost_or_ip};
use super::control::health::Health;
use super::control::peers::Peers;
use super::control::reload::Reloader;
use super::control::subscriber::EventSources;
use super::control::{Control, ControlParts};
use super::event_log::EventLog;
use super::hook::Hooks;
use super::metrics::Registry;
use super::node::ClusterNode;
use super::scenes::launcher::SceneLauncher;
use super::scenes::loading;
use super::scenes::table::SceneTable;
use super::shutdown::Shutdown;
use super::storage::Storage;
use super::stuck_scenes::StuckScenes;
use super::task::bulk_share::BulkPool;
use super::task::spawner::{StartParams, TaskSpawner};
use super::task::tick_timer::TickSchedule;
use super::workers::Workers;
use super::{Server, admin, listeners, watchdog};
use crate::cluster::{Cluster, NodeLease, Profile, ValkeyStore};
use crate::config::Config;
use crate::net::{Admission, ConnectionLimiter, Directory, Framing, Gateway, Placement};
use crate::proto::control::{NodeInfo, ServerInfo};
use crate::record::Archive;
use crate::scene::Scene;
use crate::store::{Sqlite, Store};

/// Whether the server runs alone or in a cluster. That decides where data is stored and who assigns
/// the scenes.
enum Deployment {
    /// The store, and the scenes to start.
    Alone(Option<Arc<Store>>, Vec<(Scene, StartParams)>),
    Node(Arc<Cluster>, Arc<Store>, Arc<NodeLease>),
}

impl Deployment {
    fn storage(&self) -> Storage {
        match self {
            Self::Alone(store, _) => Storage { store: store.clone(), cluster: None },
            Self::Node(cluster, store, _) => {
                Storage { store: Some(Arc::clone(store)), cluster: Some(Arc::clone(cluster)) }
            }
        }
    }
}

pub(super) fn start(mut config: Config, hooks: Arc<Hooks>) -> Result<Server, String> {
    let (tcp, tcp_address) = listeners::open("tcp", config.tcp)?;
    let (websocket, websocket_address) = listeners::open("websocket", config.websocket)?;
    let (admin, admin_address) = listeners::open("admin", config.admin)?;
    let (addresses, registry) =
        ([tcp_address, websocket_address, admin_address], Arc::new(Registry::new()));
    for scene in &config.scenes {
        registry.expect(&scene.settings().name);
    }
    let archive = open_archive(&config, &registry)?.map(Arc::new);
    let mut table = SceneTable::new(&config.scenes);
    let first_scene = config.scenes.first().map(|scene| scene.settings().name.clone());
    let deployment = match join_cluster(&config, addresses, &registry)? {
        Some(deployment) => deployment,
        None => open_store(&mut config)?,
    };
    if let (Deployment::Alone(store, _), Some(_)) = (&deployment, config.snapshot_period) {
        table.directory = Directory::new(store.clone()).into();
    }
    let (table, storage) = (Arc::new(table), deployment.storage());
    let info = ServerInfo {
        first_scene: first_scene.unwrap_or_default(),
        ..server_info(&config, addresses, storage.cluster.as_deref())
    };
    let (runtime, shutdown) = (tokio::runtime::Handle::current(), Shutdown::new());
    let stop = shutdown.stop.clone().drop_guard();
    let cores = crate::cores();
    let (workers, scene_tasks) = (Workers::new(cores), TaskTracker::new());
    let log = Arc::new(EventLog::new(config.limits.event_bytes));
    let drain_timeout = config.limits.drain_timeout;

    let spawner = TaskSpawner {
        runtime: runtime.clone(),
        tasks: scene_tasks.clone(),
        last_tick: shutdown.last_tick.clone(),
        schedule: TickSchedule::new(),
        bulk_pool: BulkPool::new(config.limits.bulk_bytes_per_second),
        node_name: info.node.clone(),
        storage: storage.clone(),
        snapshot_period: config.snapshot_period,
        archive: archive.clone(),
        log: Arc::clone(&log),
        hooks,
        metrics: Arc::clone(&registry),
    };
    let launcher = Arc::new(SceneLauncher {
        table: Arc::clone(&table),
        spawner,
        workers: workers.clone(),
        max_scenes: config.limits.scenes,
    });
    let node = match deployment {
        Deployment::Node(cluster, store, node_lease) => {
            let node = Arc::new(ClusterNode {
                cluster,
                table: Arc::clone(&table),
                launcher: Arc::clone(&launcher),
                scene_tasks: scene_tasks.clone(),
                lost_leases: registry.lost_leases.clone(),
                stuck_scenes: StuckScenes::new(Arc::clone(&table), registry.stuck_scenes.clone())
                    .into(),
                cores,
                drain_timeout,
            });
            tokio::spawn(Arc::clone(&node).run(shutdown.clone(), store, node_lease));
            Some(node)
        }
        Deployment::Alone(_, scenes) => {
            for (scene, params) in scenes {
                launcher.start(scene, params);
            }
            None
        }
    };

    let directory = Arc::clone(&table.directory);
    let placement = Placement {
        directory: Arc::clone(&directory),
        first_scene: info.first_scene.clone(),
        store: storage.store.clone(),
        draining: shutdown.draining.clone(),
    };
    let ticket_keys = Arc::new(Mutex::new(Arc::new(config.ticket_keys.clone())));
    let admission = Admission {
        placement,
        cluster: storage.cluster.clone(),
        ticket_keys: Arc::clone(&ticket_keys),
        guests: config.guests,
    };
    let limiter = ConnectionLimiter::new(
        config.limits.clone(),
        Arc::clone(&registry.net),
        shutdown.stop.child_token(),
    );
    let gateway = Arc::new(Gateway::new(limiter, admission, config.proxies.clone()));
    for (listener, tls, framing) in [
        (tcp, config.tls.tcp(), Framing::Lengths),
        (websocket, config.tls.websocket(), Framing::WebSocket),
    ] {
        let Some(listener) = listener else { continue };
        gateway.tasks.spawn(Arc::clone(&gateway).accept(listener, tls, framing));
    }
    tokio::spawn(shutdown.stop.clone().run_until_cancelled_owned(Arc::clone(&registry).upkeep()));

    let reloader = Reloader {
        origin: config.origin.clone().into(),
        table: Arc::clone(&table),
        tls: config.tls.clone(),
        ticket_keys,
        log_level: tokio::sync::watch::Sender::new(config.log.level),
        counters: registry.reloads.clone(),
    };
    let health = Health {
        table: Arc::clone(&table),
        storage: storage.clone(),
        draining: shutdown.draining.clone(),
        registry: Arc::clone(&registry),
        max_connections: config.limits.connections,
    };
    let control = Control::new(ControlParts {
        info,
        table,
        launcher,
        workers,
        cluster: storage.cluster.clone(),
        peers: Peers::new(config.admin_token.clone(), runtime.clone()),
        events: EventSources::new(log, storage.cluster.clone(), shutdown.stop.clone()),
        reloader: reloader.into(),
        health,
        drain_timeout,
        can_record: archive.is_some(),
    });
    let access = admin_guard(&config, storage.cluster.as_deref());
    let watchdog =
        serve_admin(admin, config.tls.admin(), access, &control, &registry, &shutdown.stop)
            .map_err(|error| format!("cannot start the admin listener's thread: {error}"))?;
    Ok(Server {
        tcp: tcp_address,
        websocket: websocket_address,
        admin: admin_address,
        control,
        runtime,
        gateway,
        directory,
        node,
        storage,
        archive,
        scene_tasks,
        drain_timeout,
        shutdown,
        watchdog,
        stop,
    })
}

/// The URLs of the listeners tcp, websocket and admin. The URL of a listener that is off is empty.
fn urls(config: &Config, addresses: [Option<String>; 3]) -> [String; 3] {
    let schemes = [
        if config.tls.tcp().is_some() { "tls" } else { "tcp" },
        if config.tls.websocket().is_some() { "wss" } else { "ws" },
        if config.tls.admin().is_some() { "https" } else { "http" },
    ];
    std::array::from_fn(|index| {
        addresses[index]
            .as_ref()
            .map(|address| format!("{}://{address}", schemes[index]))
            .unwrap_or_default()
    })
}

fn open_archive(config: &Config, registry: &Registry) -> Result<Option<Archive>, String> {
    let Some(record) = &config.record else { return Ok(None) };
    let archive = Archive::open(record.clone(), registry.recordings());
    archive
        .map(Some)
        .map_err(|error| format!("record.folder: cannot use {}: {error}", record.folder.display()))
}

fn open_store(config: &mut Config) -> Result<Deployment, String> {
    let scenes = std::mem::take(&mut config.scenes);
    let Some(settings) = &config.store else {
        let fresh = |scene: Scene| {
            let params = StartParams::new(&scene.settings().name);
            (scene, params)
        };
        return Ok(Deployment::Alone(None, scenes.into_iter().map(fresh).collect()));
    };
    let open = || {
        let mut file = Sqlite::open(&settings.path, settings.max_bytes)?;
        let scenes = loading::load(&mut file, scenes, config.snapshot_period.is_some())?;
        let store = Store::start(file).map_err(|error| error.to_string())?;
        Ok(Deployment::Alone(Some(store.into()), scenes))
    };
    open().map_err(|problem: String| {
        format!("store.path: cannot open {}: {problem}", settings.path.display())
    })
}

/// Joins the cluster, if the config has one. It blocks until Valkey answers or the call fails.
fn join_cluster(
    config: &Config,
    addresses: [Option<SocketAddr>; 3],
    registry: &Registry,
) -> Result<Option<Deployment>, String> {
    let Some(settings) = config.cluster.clone() else { return Ok(None) };
    let addresses = settings.addresses(addresses);
    let name = settings.node.clone().or(addresses[2].clone()).unwrap_or_default();
    let ([tcp, websocket, admin], version) =
        (urls(config, addresses), env!("CARGO_PKG_VERSION").into());
    let profile = Profile {
        info: NodeInfo { name, version, tcp, websocket, admin, ..NodeInfo::default() },
        templates: config.scenes.iter().map(|scene| scene.settings().name.clone()).collect(),
        max_scenes: config.limits.scenes,
        event_bytes: config.limits.event_bytes,
    };
    let join = || -> Result<_, Box<dyn std::error::Error>> {
        let cluster = Arc::new(Cluster::new(settings, profile, registry.valkey_calls.clone())?);
        let (store, (sender, joined)) =
            (Arc::new(Store::start(ValkeyStore::new(&cluster))?), std::sync::mpsc::channel());
        let (node, store_for_join) = (Arc::clone(&cluster), Arc::clone(&store));
        cluster.runtime().spawn(async move {
            let node_lease = node.join(&store_for_join).await;
            if node_lease.is_ok() {
                for risk in node.durability_warnings().await {
                    tracing::warn!("{risk}");
                }
            }
            sender.send(node_lease)
        });
        Ok(Deployment::Node(cluster, store, joined.recv()??))
    };
    join().map(Some).map_err(|problem| format!("cluster.url: cannot join the cluster: {problem}"))
}

fn server_info(
    config: &Config,
    addresses: [Option<SocketAddr>; 3],
    cluster: Option<&Cluster>,
) -> ServerInfo {
    let [tcp, websocket, _] = urls(config, addresses.map(|address| Some(address?.to_string())));
    ServerInfo {
        version: env!("CARGO_PKG_VERSION").into(),
        tcp,
        websocket,
        guests: config.guests,
        node: cluster.map(|cluster| cluster.node.info.name.clone()).unwrap_or_default(),
        ..ServerInfo::default()
    }
}

fn admin_guard(config: &Config, cluster: Option<&Cluster>) -> AccessPolicy {
    let mut hosts = config.admin_hosts.clone();
    // Other nodes call this one by the host name that it advertises.
    if let Some(cluster) = cluster
        && let Ok(uri) = cluster.node.info.admin.parse::<axum::http::Uri>()
        && let Some(host) = uri.host()
        && !is_localhost_or_ip(host)
    {
        hosts.push(host.into());
    }
    AccessPolicy { token: config.admin_token.clone(), hosts }
}

fn serve_admin(
    listener: Option<TcpListener>,
    tls: Option<TlsAcceptor>,
    access: AccessPolicy,
    control: &Control,
    registry: &Registry,
    stop: &CancellationToken,
) -> std::io::Result<TaskTracker> {
    let admin = listener.map(TcpListener::into_std).transpose()?.map(|listener| {
        let (control, metrics, stop) = (control.clone(), Arc::clone(&registry.net), stop.clone());
        async move {
            match TcpListener::from_std(listener) {
                Ok(listener) => {
                    admin::serve(listener, tls, access.into(), control, metrics, stop).await
                }
                Err(error) => tracing::error!(%error, "the admin listener has failed"),
            }
        }
    });
    watchdog::start(admin, tokio::runtime::Handle::current(), stop.clone())
}
