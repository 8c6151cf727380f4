//! The admin listener: the control API, metrics and health checks.

use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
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

use super::{Control, grpc};
use crate::auth::Secret;
use crate::{lock, net};

/// The most connections served at once. Any more wait to be accepted.
const MAX_CONNECTIONS: usize = 256;
/// How long a connection may take over a request's headers, sit between two HTTP/1 requests, or go
/// on without showing the token.
const SILENCE: Duration = Duration::from_secs(10);
const PING_PERIOD: Duration = Duration::from_secs(30);

/// A scene that has not ticked for this long is not ready. The slowest tick rate is one a second.
const STALL: Duration = Duration::from_secs(3);
const INDEX: &str = "Waystride\n\n/metrics  Prometheus metrics\n/healthz  200 while the process runs\n/readyz   200 while every scene ticks and the store can be written\n\nThe gRPC service waystride.v1.Control is on this port too.\n";

pub(super) async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    token: Option<Secret>,
    control: Control,
) {
    let metrics = control.0.registry.handle();
    let render = move || async move {
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.render())
    };
    let routes = grpc::routes(control.clone())
        .route("/", get(INDEX))
        .route("/metrics", get(render))
        .route_layer(middleware::from_fn_with_state(token.clone(), guard))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(move || async move { readiness(&control) }));
    // Dropping this task ends its connections too.
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let (stream, tls, routes, token) =
            (net::next_connection(&listener).await, tls.clone(), routes.clone(), token.clone());
        _ = stream.set_nodelay(true);
        connections.spawn(async move {
            let Some(tls) = tls else { return converse(stream, routes, token).await };
            if let Ok(Ok(stream)) = timeout(SILENCE, tls.accept(stream)).await {
                converse(stream, routes, token).await;
            }
        });
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    token: Option<Secret>,
) {
    let (routes, trusted) = (TowerToHyperService::new(routes), CancellationToken::new());
    let service = service_fn(|request: Request<hyper::body::Incoming>| {
        if is_allowed(request.headers(), token.as_ref()) {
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

fn is_allowed(headers: &HeaderMap, token: Option<&Secret>) -> bool {
    let given =
        headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().split_at_checked(7));
    token.is_none_or(|token| {
        given.is_some_and(|(scheme, given)| {
            scheme.eq_ignore_ascii_case(b"bearer ") && token.is(given)
        })
    })
}

async fn guard(State(token): State<Option<Secret>>, request: Request, next: Next) -> Response {
    const NEEDED: &str = "send the server's admin_token as `authorization: Bearer TOKEN`";
    let kind = request.headers().get(header::CONTENT_TYPE);
    if is_allowed(request.headers(), token.as_ref()) {
        next.run(request).await
    } else if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
        tonic::Status::unauthenticated(NEEDED).into_http()
    } else {
        (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], format!("{NEEDED}\n"))
            .into_response()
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
