//! The web page that shows a run, and its server.

pub mod access;
mod board;
mod connections;
mod metrics;
mod polling;
mod routes;
mod server;
mod view;

use std::sync::Arc;

use axum::Router;
use parking_lot::Mutex;

pub use access::Address;
pub use polling::{Preview, Seen, Version};
pub use routes::{Answer, Asset, HTML, SCRIPT, STYLE, with_assets};
pub use server::Server;

use self::board::Shared;
use crate::Result;
use crate::model::Model;
use crate::pipeline::output::{Appetite, Note, Output};
use crate::pipeline::{Ledger, Stream};

/// Where the page looks. One run after another can be shown on it.
#[derive(Clone, Default)]
pub struct Screen(Arc<Mutex<Option<Arc<Shared>>>>);

impl Screen {
    pub fn router(&self) -> Router {
        routes::router(self.clone())
    }

    pub fn show(&self, model: &Model, streams: &[Stream]) -> Box<dyn Output> {
        Box::new(self.dashboard(model, streams))
    }

    fn dashboard(&self, model: &Model, streams: &[Stream]) -> Dashboard {
        let board = self.0.lock().insert(Arc::new(Shared::new(model, streams))).clone();
        Dashboard { board, server: None }
    }
}

pub struct Dashboard {
    board: Arc<Shared>,
    /// Absent where another page's server shows it.
    server: Option<Server>,
}

impl Dashboard {
    /// Binds now, so that a port in use is an error before the run starts.
    pub fn serve(
        address: Option<Address>,
        token: Option<String>,
        model: &Model,
        streams: &[Stream],
    ) -> Result<Self> {
        let screen = Screen::default();
        let dashboard = screen.dashboard(model, streams);
        Ok(Self {
            server: Some(Server::start("Dashboard", address, token, screen.router())?),
            ..dashboard
        })
    }
}

impl Output for Dashboard {
    fn name(&self) -> &'static str {
        "dashboard"
    }

    fn appetite(&self) -> Appetite {
        let board = self.board.clone();
        Appetite::Preview(Box::new(move |stream| board.previews[stream].is_watched()))
    }

    fn begin(&mut self, ledger: &Arc<Ledger>) {
        self.board.lock().ledger = Some(ledger.clone());
    }

    fn take(&mut self, note: Note) -> Result<()> {
        match note {
            Note::Record(record) => self.board.post_record(record),
            Note::View(view) => self.board.post_view(view)?,
            Note::Logged { .. } => {}
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.board.post_end();
        self.server.as_mut().map_or(Ok(()), Server::stop)
    }
}
