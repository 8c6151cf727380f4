//! Serves the web page that is built from web/. It holds no secret, so it needs no token.

use axum::Router;
use axum::http::header;
use axum::routing::get;

const FILES: [(&str, &str, &str); 4] = [
    ("/", "text/html; charset=utf-8", include_str!("../../../web/dist/index.html")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("../../../web/dist/page.js")),
    ("/page.css", "text/css; charset=utf-8", include_str!("../../../web/dist/page.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../../../web/dist/icon.svg")),
];
/// The Content Security Policy. Only the page's own scripts run, text cannot become markup, and
/// other sites cannot put the page in a frame.
const POLICY: &str = "default-src 'self'; connect-src 'self' ws: wss:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(super) fn routes() -> Router {
    FILES.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-cache"),
        ];
        routes.route(path, get((headers, text)))
    })
}
