//! The web page that shows a run as it happens, and lets a viewer inject faults and reset the memory.
//! It is one of the pipeline's outputs. `forelook run` gives it a server of its own, and
//! `forelook teach` mounts it inside another page.

mod metrics;
mod routes;
mod state;
mod view;

use std::sync::Arc;

use axum::Router;
use forelook_core::Model;

use self::state::{CurrentRun, PublishedRun};
use crate::Result;
use crate::pipeline::output::{Note, Output, Subscription};
use crate::pipeline::{Ledger, Stream};
use crate::web::{Address, Server};

/// The dashboard's page, for a server to mount. It can show one run after another.
#[derive(Default)]
pub struct DashboardPage(CurrentRun);

impl DashboardPage {
    pub fn router(&self) -> Router {
        routes::router(self.0.clone())
    }

    /// Makes the page show a new run, and gives the output that the run's pipeline must feed.
    pub fn show(&self, model: &Model, streams: &[Stream]) -> Box<dyn Output> {
        Box::new(Dashboard { run: self.0.replace(model, streams), server: None })
    }
}

pub struct Dashboard {
    run: Arc<PublishedRun>,
    /// There is none where another page's server shows the dashboard.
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
        let current = CurrentRun::default();
        let run = current.replace(model, streams);
        let server = Server::start("Dashboard", address, token, routes::router(current))?;
        Ok(Self { run, server: Some(server) })
    }
}

impl Output for Dashboard {
    fn name(&self) -> &'static str {
        "dashboard"
    }

    fn subscription(&self) -> Subscription {
        let run = self.run.clone();
        Subscription::Preview(Box::new(move |stream| run.previews[stream].is_watched()))
    }

    fn begin(&mut self, ledger: &Arc<Ledger>) {
        self.run.lock().ledger = Some(ledger.clone());
    }

    fn take(&mut self, note: Note) -> Result<()> {
        match note {
            Note::Record(record) => self.run.publish_record(record),
            Note::View(view) => self.run.publish_view(view)?,
            Note::Logged { .. } => {}
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.run.publish_end();
        self.server.as_mut().map_or(Ok(()), Server::stop)
    }
}
