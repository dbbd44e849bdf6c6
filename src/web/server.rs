//! The server's socket and its thread. One thread serves every request, so the pages take little
//! from the cores that run the model.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use tokio::sync::oneshot;

use super::access::{Access, Address};
use super::connections;
use super::guard::guarded;
use crate::{Error, Result};

/// The server goes on for this long after a stop, so that open pages learn that the run has ended.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(250);

/// A running server. It also stops when it is dropped.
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

/// If no address is given and the usual one is in use, this takes any free port.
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
        let shutdown = async {
            let _ = stopped.await;
            tokio::time::sleep(SHUTDOWN_GRACE).await;
        };
        tokio::select! {
            never = connections::serve(listener, routes) => match never {},
            () = shutdown => Ok(()),
        }
    })
}
