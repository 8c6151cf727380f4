//! The admin listener: metrics and health checks over HTTP.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::ticker::Pulse;
use crate::net;

/// The most connections served at once. Any more wait to be accepted.
const MAX_CONNECTIONS: usize = 256;
/// How long a connection may take over a request's headers, or sit between two requests.
const SILENCE: Duration = Duration::from_secs(10);

/// A scene that has not ticked for this long is not ready. The slowest tick rate is one a second.
const STALL: Duration = Duration::from_secs(3);
const INDEX: &str = "Waystride\n\n/metrics  Prometheus metrics\n/healthz  200 while the process runs\n/readyz   200 while every scene ticks\n";

pub(super) async fn serve(
    listener: TcpListener,
    metrics: PrometheusHandle,
    pulses: Vec<(String, Pulse)>,
) {
    let pulses: Arc<[_]> = pulses.into();
    let routes = Router::new()
        .route("/", get(INDEX))
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(move || async move { readiness(&pulses) }))
        .route(
            "/metrics",
            get(move || async move {
                (
                    [(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
                    metrics.render(),
                )
            }),
        );
    let mut http = hyper::server::conn::http1::Builder::new();
    // `axum::serve` sets no timer, and would keep a silent connection for ever.
    http.timer(TokioTimer::new()).header_read_timeout(SILENCE);
    // Dropping this task ends its connections too.
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let stream = TokioIo::new(net::next_connection(&listener).await);
        connections.spawn(http.serve_connection(stream, TowerToHyperService::new(routes.clone())));
    }
}

fn readiness(pulses: &[(String, Pulse)]) -> (StatusCode, String) {
    match pulses.iter().find(|(_, pulse)| !pulse.is_within(STALL)) {
        Some((name, _)) => {
            (StatusCode::SERVICE_UNAVAILABLE, format!("scene {name:?} is not ticking\n"))
        }
        None => (StatusCode::OK, "ready\n".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scene_that_does_not_tick_is_named() {
        let (status, body) = readiness(&[("cave".into(), Pulse::default())]);
        assert_eq!(
            (status, body.as_str()),
            (StatusCode::SERVICE_UNAVAILABLE, "scene \"cave\" is not ticking\n")
        );
    }
}
