//! The files that make up a page, which are compiled into the program. Every page is served with
//! the shared style sheet and polling script beside it, so it can be mounted under any path.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

pub const HTML: &str = "text/html; charset=utf-8";
pub const STYLE: &str = "text/css; charset=utf-8";
pub const SCRIPT: &str = "text/javascript; charset=utf-8";

const SHARED_ASSETS: [Asset; 3] = [
    ("/base.css", STYLE, include_str!("page/base.css")),
    ("/client.js", SCRIPT, include_str!("page/client.js")),
    ("/elements.js", SCRIPT, include_str!("page/elements.js")),
];

/// A page that plays stored video adds these to its own.
pub const PLAYER_ASSETS: [Asset; 3] = [
    ("/player.css", STYLE, include_str!("page/player.css")),
    ("/player.js", SCRIPT, include_str!("page/player.js")),
    ("/timeline.js", SCRIPT, include_str!("page/timeline.js")),
];

/// A file's route, content type and text.
pub type Asset = (&'static str, &'static str, &'static str);

/// Adds a route for each of a page's own `assets`, and for each of the shared ones.
pub fn with_assets<S: Clone + Send + Sync + 'static>(
    router: Router<S>,
    assets: &[Asset],
) -> Router<S> {
    assets.iter().chain(&SHARED_ASSETS).fold(router, |router, &(path, kind, text)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
    })
}
