//! The admin listener: the page, the control API, metrics and health checks.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::guard::{self, Guard};
use super::{Control, grpc, page};
use crate::{lock, net};

/// The most connections served at once. Any more wait to be accepted.
const MAX_CONNECTIONS: usize = 256;
/// How long a connection may take over a request's headers, sit between two HTTP/1 requests, or go
/// on without showing the token.
const SILENCE: Duration = Duration::from_secs(10);
const PING_PERIOD: Duration = Duration::from_secs(30);

/// A scene that has not ticked for this long is not ready. The slowest tick rate is one a second.
const STALL: Duration = Duration::from_secs(3);

pub(super) async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    guard: Arc<Guard>,
    control: Control,
) {
    let metrics = Arc::clone(&control.0.registry);
    let render = move || async move {
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.render())
    };
    let routes = grpc::routes(control.clone())
        .route("/metrics", get(render))
        .route_layer(from_fn_with_state(Arc::clone(&guard), guard::check_token))
        .merge(page::routes())
        .route_layer(from_fn_with_state(Arc::clone(&guard), guard::check_site))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(move || async move { readiness(&control) }));
    // Dropping this task ends its connections too.
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let (stream, tls, routes, guard) = (
            net::next_connection(&listener).await,
            tls.clone(),
            routes.clone(),
            Arc::clone(&guard),
        );
        _ = stream.set_nodelay(true);
        connections.spawn(async move {
            let Some(tls) = tls else { return converse(stream, routes, &guard).await };
            if let Ok(Ok(stream)) = timeout(SILENCE, tls.accept(stream)).await {
                converse(stream, routes, &guard).await;
            }
        });
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    guard: &Guard,
) {
    let (routes, trusted) = (TowerToHyperService::new(routes), CancellationToken::new());
    let service = service_fn(|request: Request<hyper::body::Incoming>| {
        if guard.has_token(request.headers()) {
            trusted.cancel();
        }
        routes.call(request)
    });
    let mut http = auto::Builder::new(TokioExecutor::new());
    // `axum::serve` sets no timer, and would keep a silent connection for ever.
    http.http1().timer(TokioTimer::new()).header_read_timeout(SILENCE);
    http.http2().timer(TokioTimer::new()).keep_alive_interval(PING_PERIOD);
    tokio::select! {
        _ = http.serve_connection(TokioIo::new(stream), service) => {}
        Err(_) = timeout(SILENCE, trusted.cancelled()) => {}
    }
}

fn readiness(Control(shared): &Control) -> (StatusCode, String) {
    let stalled = lock(&shared.scenes).values().find_map(|handle| {
        let (info, ticked) = &*lock(&handle.state);
        // An instance that has only just been made says nothing about the server.
        let is_fine = ticked.map_or(!info.template.is_empty(), |ticked| ticked.elapsed() <= STALL);
        (!is_fine).then(|| format!("scene {:?} is not ticking\n", info.name))
    });
    let full = || {
        shared
            .store
            .as_ref()?
            .trouble()
            .map(|trouble| format!("the store cannot be written: {trouble}\n"))
    };
    stalled
        .or_else(full)
        .map_or((StatusCode::OK, "ready\n".into()), |why| (StatusCode::SERVICE_UNAVAILABLE, why))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_scene_that_does_not_tick_is_named() {
        let config = crate::config::Config::parse(
            "[listen]\n[[scene]]\nname = \"cave\"\nsize = [9, 9]",
            "a.toml",
        );
        // This test never yields, so the scene's task never runs.
        let (status, body) =
            readiness(&super::super::Server::start(config.unwrap()).unwrap().control());
        assert_eq!(
            (status, body.as_str()),
            (StatusCode::SERVICE_UNAVAILABLE, "scene \"cave\" is not ticking\n")
        );
    }
}
