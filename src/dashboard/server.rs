//! The dashboard's socket and thread.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use tokio::sync::oneshot;

use super::access::{Access, Address};
use super::connections;
use super::routes::guarded;
use crate::{Error, Result};

/// Time for open pages to hear that the run has ended.
const FAREWELL: Duration = Duration::from_millis(250);

/// It also stops when dropped.
pub struct Server {
    running: Option<(oneshot::Sender<()>, JoinHandle<io::Result<()>>)>,
}

impl Server {
    /// Serves `routes` under the access rules, and logs the address after `title`.
    pub fn start(
        title: &str,
        address: Option<Address>,
        token: Option<String>,
        routes: Router,
    ) -> Result<Self> {
        let (listener, bound) = bind(address)?;
        let is_token_made_up = token.is_none();
        let access = Access::new(bound, token)?;
        let query = match access.token() {
            Some(token) if is_token_made_up => format!("?token={token}"),
            Some(_) => "?token=YOUR-TOKEN".to_owned(),
            None => String::new(),
        };
        // Without this line a port or token that we chose could not be known, so --quiet keeps it.
        tracing::warn!(target: crate::NOTICE, "{title}: http://{}/{query}", reachable(bound));

        let (stop, stopped) = oneshot::channel();
        let routes = guarded(routes, access);
        let thread = thread::Builder::new()
            .name("http".to_owned())
            .spawn(move || serve(listener, routes, stopped));
        Ok(Self {
            running: Some((
                stop,
                thread.map_err(|error| Error::io("start the dashboard", &error))?,
            )),
        })
    }

    pub fn stop(&mut self) -> Result<()> {
        let Some((stop, thread)) = self.running.take() else { return Ok(()) };
        drop(stop);
        let served = thread.join().map_err(|_| Error::bug("the http thread panicked"))?;
        served.map_err(|error| Error::io("serve the dashboard", &error))
    }
}

/// With no address given, a second run takes any free port.
fn bind(address: Option<Address>) -> Result<(TcpListener, SocketAddr)> {
    let Address(wanted) = address.unwrap_or(Address::USUAL);
    let listener = TcpListener::bind(wanted).or_else(|error| match error.kind() {
        ErrorKind::AddrInUse if address.is_none() => TcpListener::bind(Address::loopback(0).0),
        _ => Err(error),
    });
    listener.and_then(|listener| listener.local_addr().map(|bound| (listener, bound))).map_err(
        |error| {
            Error::new(
                format!("cannot listen on {wanted}: {error}"),
                "Give --listen another address",
            )
        },
    )
}

fn reachable(bound: SocketAddr) -> String {
    match bound.ip().is_unspecified() {
        true => format!("THIS-MACHINE:{}", bound.port()),
        false => bound.to_string(),
    }
}

fn serve(listener: TcpListener, routes: Router, stopped: oneshot::Receiver<()>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let farewell = async {
            let _ = stopped.await;
            tokio::time::sleep(FAREWELL).await;
        };
        tokio::select! {
            never = connections::serve(listener, routes) => match never {},
            () = farewell => Ok(()),
        }
    })
}
