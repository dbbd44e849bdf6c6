//! The web page that shows a run, and its server.

mod access;
mod board;
mod metrics;
mod routes;
mod server;
mod view;

use std::sync::Arc;

pub use access::Address;

use self::board::Shared;
use self::server::Server;
use crate::Result;
use crate::model::Model;
use crate::pipeline::output::{Appetite, Note, Output};
use crate::pipeline::{Ledger, Stream};

pub struct Dashboard {
    board: Arc<Shared>,
    server: Server,
}

impl Dashboard {
    /// Binds now, so that a port in use is an error before the run starts.
    pub fn serve(
        address: Option<Address>,
        token: Option<String>,
        model: &Model,
        streams: &[Stream],
    ) -> Result<Self> {
        let board = Arc::new(Shared::new(model, streams));
        Ok(Self { server: Server::start(address, token, board.clone())?, board })
    }
}

impl Output for Dashboard {
    fn name(&self) -> &'static str {
        "dashboard"
    }

    fn appetite(&self) -> Appetite {
        let board = self.board.clone();
        Appetite::Preview(Box::new(move |stream| board.is_watched(stream)))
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
        self.server.stop()
    }
}
