//! Another language's binding can call `train` and `eval` as functions. They then print no result and
//! leave the process's signals alone, and otherwise do just what the commands do.

use std::ffi::OsString;
use std::thread;
use std::time::Duration;

use clap::Parser;
use crossbeam_channel::{RecvTimeoutError, bounded};

use super::{Cli, Command, eval, logging, train};
use crate::pipeline::catch_panic;
use crate::stop::Stop;
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Gives the JSON that the command would print. `is_interrupted` is asked on the caller's thread,
/// several times a second, and ends the work once it says so.
pub fn call(arguments: Vec<OsString>, mut is_interrupted: impl FnMut() -> bool) -> Result<String> {
    let parsed = Cli::try_parse_from(["forelook".into()].into_iter().chain(arguments));
    let Cli { command, .. } = parsed.map_err(|error| {
        let text = error.to_string();
        let cause = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Error::new(cause, "Correct that argument").into_usage()
    })?;
    logging::start(true);
    let (stop, (running, ended)) = (&Stop::new(), bounded::<()>(0));
    let work = move || {
        let _running = running;
        let json = match command {
            Command::Train(args) => serde_json::to_string(&train::report(&args, stop)?),
            Command::Eval(args) => serde_json::to_string(&eval::report(&args, stop.clone())?),
            _ => return Err(Error::bug("only `train` and `eval` can be called")),
        };
        json.map_err(Error::bug)
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().spawn_scoped(scope, || catch_panic(work));
        let worker = worker.map_err(|error| Error::io("start a thread", &error))?;
        while ended.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if !stop.is_requested() && is_interrupted() {
                stop.request();
            }
        }
        worker.join().map_err(|_| Error::bug("a command's thread panicked"))?
    })
}
