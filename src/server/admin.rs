//! The admin listener: metrics and health checks over HTTP.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use metrics_exporter_prometheus::PrometheusHandle;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::ticker::Pulse;

/// A scene that has not ticked for this long is not ready. The slowest tick rate is one a second.
const STALL: Duration = Duration::from_secs(3);
const INDEX: &str = "Waystride\n\n/metrics  Prometheus metrics\n/healthz  200 while the process runs\n/readyz   200 while every scene ticks\n";

pub(super) async fn serve(
    listener: TcpListener,
    metrics: PrometheusHandle,
    pulses: Vec<(String, Pulse)>,
    shutdown: CancellationToken,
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
    if let Err(error) =
        axum::serve(listener, routes).with_graceful_shutdown(shutdown.cancelled_owned()).await
    {
        tracing::error!(%error, "the admin listener failed");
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
