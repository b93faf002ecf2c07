//! The page's files, which are part of the program. Their paths are those of the repository, so that
//! the browser and the type checker follow the same imports.

use axum::Router;
use axum::http::header;
use axum::routing::{MethodRouter, get};
use rocpd_report::{web, web_files};

const PAGE: &str = include_str!("../web/index.html");
const OWN: &[(&str, &str)] = web_files![
    "address.js",
    "findings.js",
    "head_start.js",
    "icon.svg",
    "kernels.js",
    "main.js",
    "results.js",
    "server.js",
    "sql.js",
    "states.js",
    "timeline/camera.js",
    "timeline/details.js",
    "timeline/frames.js",
    "timeline/keys.js",
    "timeline/layout.js",
    "timeline/links.js",
    "timeline/model.js",
    "timeline/paint_gutter.js",
    "timeline/paint_lanes.js",
    "timeline/paint_marks.js",
    "timeline/painter.js",
    "timeline/pointer.js",
    "timeline/screen.js",
    "timeline/search.js",
    "timeline/toolbar.js",
    "timeline/view.js",
    "viewer.css",
];

pub(crate) fn routes() -> Router {
    let files =
        [("report", web::SHARED), ("viewer", OWN)].into_iter().flat_map(|(owner, files)| {
            files.iter().map(move |(path, content)| (format!("/{owner}/web/{path}"), *content))
        });
    let page = Router::new().route("/", file("index.html", PAGE));
    files.fold(page, |router, (path, content)| router.route(&path, file(&path, content)))
}

fn file(path: &str, content: &'static str) -> MethodRouter {
    let kind = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    get(move || async move { ([(header::CONTENT_TYPE, kind)], content) })
}
