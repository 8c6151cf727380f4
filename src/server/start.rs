//! Puts a server together from its config.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::guard::Guard;
use super::metrics::Registry;
use super::peers::Peers;
use super::shared::Shared;
use super::ticker::{self, Birth};
use super::{Control, Hooks, Server, admin, events, listeners, lookout, node};
use crate::cluster::{Cluster, Profile, Term, Vault};
use crate::config::Config;
use crate::net::{self, Framing, Lobby};
use crate::proto::control::{Command, NodeInfo, ServerInfo};
use crate::record::Archive;
use crate::store::{Backend, Sqlite, Store};

/// Where things are stored, and so where the scenes come from.
enum Footing {
    /// With what the store has for each of the config's scenes.
    Alone(Option<Arc<Store>>, Vec<Vec<Command>>),
    Node(Arc<Cluster>, Arc<Store>, Arc<Term>),
}

pub(super) fn start(mut config: Config, hooks: Box<Hooks>) -> Result<Server, String> {
    let (tcp, tcp_address) = listeners::open("tcp", config.tcp)?;
    let (websocket, websocket_address) = listeners::open("websocket", config.websocket)?;
    let (admin, admin_address) = listeners::open("admin", config.admin)?;
    let (addresses, registry) = ([tcp_address, websocket_address, admin_address], Registry::new());
    config.scenes.iter().for_each(|scene| registry.expect(&scene.settings().name));
    let archive = open_archive(&config, &registry)?;
    let footing = match join_cluster(&config, addresses, &registry)? {
        Some(footing) => footing,
        None => open_store(&config)?,
    };
    let shared = Arc::new(share(&config, addresses, (registry, archive), &footing, hooks));
    let stop = shared.stop.clone().drop_guard();
    match footing {
        Footing::Node(cluster, store, term) => {
            _ = tokio::spawn(node::run(Arc::clone(&shared), cluster, store, term))
        }
        Footing::Alone(_, stored) => {
            let mut stored = stored.into_iter();
            for scene in config.scenes.drain(..) {
                let name = scene.settings().name.clone();
                let handle = ticker::start(
                    scene,
                    Birth { stored: stored.next(), ..Birth::new(&name) },
                    &shared,
                );
                crate::lock(&shared.scenes).insert(name, handle);
            }
        }
    }

    let lobby = Arc::new(lobby(&config, &shared));
    for (listener, tls, framing) in [
        (tcp, config.tls.tcp(), Framing::Lengths),
        (websocket, config.tls.websocket(), Framing::WebSocket),
    ] {
        let Some(listener) = listener else { continue };
        lobby.tasks.spawn(net::accept(listener, (tls, framing), Arc::clone(&lobby)));
    }
    tokio::spawn(
        shared.stop.clone().run_until_cancelled_owned(Arc::clone(&shared.registry).upkeep()),
    );
    let control = Control { shared, is_forwarded: false };
    let lookout = serve_admin(admin, config, &control)
        .map_err(|error| format!("cannot start the admin listener's thread: {error}"))?;
    Ok(Server {
        tcp: tcp_address,
        websocket: websocket_address,
        admin: admin_address,
        control,
        lobby,
        lookout,
        stop,
    })
}

/// The addresses of the listeners tcp, websocket and admin, each with its scheme. One that is off is empty.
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

fn open_store(config: &Config) -> Result<Footing, String> {
    let Some(settings) = &config.store else { return Ok(Footing::Alone(None, Vec::new())) };
    let open = || {
        let mut file = Sqlite::open(&settings.path, settings.max_bytes)?;
        let stored =
            config.scenes.iter().map(|scene| file.load(&scene.settings().name)?.commands());
        let stored = stored.collect::<Result<_, _>>()?;
        Ok(Footing::Alone(
            Some(Store::start(file).map_err(|error| error.to_string())?.into()),
            stored,
        ))
    };
    open().map_err(|problem: String| {
        format!("store.path: cannot open {}: {problem}", settings.path.display())
    })
}

/// It blocks until Valkey has answered, or has failed to.
fn join_cluster(
    config: &Config,
    addresses: [Option<SocketAddr>; 3],
    registry: &Registry,
) -> Result<Option<Footing>, String> {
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
            (Arc::new(Store::start(Vault::new(&cluster))?), std::sync::mpsc::channel());
        let (node, its_store) = (Arc::clone(&cluster), Arc::clone(&store));
        cluster.runtime().spawn(async move {
            let term = node.join(&its_store).await;
            if term.is_ok() {
                node.risks().await.into_iter().for_each(|risk| tracing::warn!("{risk}"));
            }
            sender.send(term)
        });
        Ok(Footing::Node(cluster, store, joined.recv()??))
    };
    join().map(Some).map_err(|problem| format!("cluster.url: cannot join the cluster: {problem}"))
}

fn share(
    config: &Config,
    addresses: [Option<SocketAddr>; 3],
    (registry, archive): (Registry, Option<Archive>),
    footing: &Footing,
    hooks: Box<Hooks>,
) -> Shared {
    let (store, cluster) = match footing {
        Footing::Alone(store, _) => (store.clone(), None),
        Footing::Node(cluster, store, _) => (Some(Arc::clone(store)), Some(Arc::clone(cluster))),
    };
    let [tcp, websocket, _] = urls(config, addresses.map(|address| Some(address?.to_string())));
    let templates = config
        .scenes
        .iter()
        .map(|scene| (scene.settings().name.clone(), (scene.settings().clone(), scene.map())));
    let (cores, stop) =
        (std::thread::available_parallelism().map_or(1, usize::from), CancellationToken::new());
    Shared {
        info: ServerInfo {
            version: env!("CARGO_PKG_VERSION").into(),
            tcp,
            websocket,
            guests: config.guests,
            first_scene: config
                .scenes
                .first()
                .map(|scene| scene.settings().name.clone())
                .unwrap_or_default(),
            node: cluster
                .as_ref()
                .map(|cluster| cluster.node.info.name.clone())
                .unwrap_or_default(),
            ..ServerInfo::default()
        },
        directory: Arc::default(),
        scenes: Mutex::default(),
        templates: Mutex::new(templates.collect()),
        limits: config.limits.clone(),
        config: config.origin.clone(),
        log_level: tokio::sync::watch::Sender::new(config.log.level),
        archive: archive.map(Arc::new),
        store,
        cluster,
        peers: Peers::new(config.admin_token.clone()),
        log: Arc::new(events::Log::new(config.limits.event_bytes)),
        subscribers: tokio::sync::Semaphore::new(super::subscriber::MAX_SUBSCRIBERS).into(),
        hooks,
        registry: Arc::new(registry),
        workers: tokio::sync::Semaphore::new(cores.div_ceil(2)),
        cores,
        origin: tokio::time::Instant::now(),
        started: 0.into(),
        runtime: tokio::runtime::Handle::current(),
        tickers: TaskTracker::new(),
        draining: stop.child_token(),
        last_tick: stop.child_token(),
        stop,
    }
}

fn lobby(config: &Config, shared: &Shared) -> Lobby {
    Lobby {
        directory: Arc::clone(&shared.directory),
        first_scene: shared.info.first_scene.clone(),
        door: Default::default(),
        tasks: TaskTracker::new(),
        draining: shared.draining.clone(),
        hang_up: shared.stop.child_token(),
        store: shared.store.clone(),
        cluster: shared.cluster.clone(),
        ticket_secret: config.ticket_secret.clone(),
        guests: config.guests,
        limits: config.limits.clone(),
        metrics: Arc::clone(&shared.registry.net),
    }
}

fn serve_admin(
    listener: Option<TcpListener>,
    config: Config,
    control: &Control,
) -> std::io::Result<TaskTracker> {
    let admin = listener.map(TcpListener::into_std).transpose()?.map(|listener| {
        let (mut hosts, tls, control) = (config.admin_hosts, config.tls.admin(), control.clone());
        // Other nodes call it by the name that it gives out.
        let given = control
            .shared
            .cluster
            .as_ref()
            .and_then(|cluster| cluster.node.info.admin.parse::<axum::http::Uri>().ok());
        hosts.extend(given.and_then(|uri| {
            uri.host().filter(|&host| !super::guard::is_no_strangers(host)).map(Into::into)
        }));
        let guard = Guard { token: config.admin_token, hosts };
        async move {
            match TcpListener::from_std(listener) {
                Ok(listener) => admin::serve(listener, tls, guard.into(), control).await,
                Err(error) => tracing::error!(%error, "the admin listener has failed"),
            }
        }
    });
    lookout::start(admin, Arc::clone(&control.shared))
}
