//! Taking connections, up to a limit, and letting go of idle ones.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

/// An open page holds two, or a few more while it loads.
const MAX_SERVED: usize = 512;
/// Those that are being told so. Any more are closed without a word.
const MAX_TURNED_AWAY: usize = 64;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// For a request's headers, from the last answer. A page that has gone must not keep its place.
const IDLE_AFTER: Duration = Duration::from_secs(20);

pub async fn serve(mut listener: TcpListener, routes: Router) -> Infallible {
    let full = format!("It has {MAX_SERVED} connections, which is its limit. Close another page.");
    let refusal = Router::new().fallback(async || (StatusCode::SERVICE_UNAVAILABLE, full));
    let doors = [(routes, MAX_SERVED, true), (refusal, MAX_TURNED_AWAY, false)].map(
        |(routes, places, is_kept)| {
            (routes.with_state(()), Arc::new(Semaphore::new(places)), is_kept)
        },
    );
    loop {
        let (socket, _) = Listener::accept(&mut listener).await;
        let open = doors.iter().find_map(|(routes, places, is_kept): &(Router, _, _)| {
            Some((routes.clone(), Arc::clone(places).try_acquire_owned().ok()?, *is_kept))
        });
        let Some((routes, place, is_kept)) = open else { continue };
        let _ = socket.set_nodelay(true);
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_AFTER)
            .max_header_size(MAX_HEAD_BYTES)
            .keep_alive(is_kept)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(routes));
        tokio::spawn(async move {
            // How a client left is no fault of the run.
            let _ = connection.await;
            drop(place);
        });
    }
}
