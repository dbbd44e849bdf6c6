//! This module is the command line: it parses the arguments, runs one command and sets the exit
//! status. Each command has a file of its own. It serves the binary, and is no part of the
//! library's API.

mod bench;
mod call;
mod camera_suite;
mod compared;
mod completions;
mod data;
mod demo;
mod doctor;
mod eval;
mod export;
mod extract;
mod flags;
mod import;
mod inspect;
mod logging;
mod meter;
mod output;
mod remedy;
mod review;
mod run;
mod scores;
mod signals;
mod stored;
mod study;
mod submission;
mod teach;
mod train;

use std::ffi::OsString;
use std::process::ExitCode;

pub use call::call;
use clap::{CommandFactory, Parser, Subcommand};
use forelook_core::ErrorKind;
use forelook_core::secrets::redact;

/// Says what the wearer of a camera will do next, and how far each recent frame can be trusted
#[derive(Parser)]
#[command(name = "forelook", version, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How to write results
    #[arg(long, global = true, value_enum, default_value_t, help_heading = "Output")]
    format: output::Format,

    /// Log only warnings and errors
    #[arg(long, short, global = true, help_heading = "Output")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Draw a synthetic scene, train on it, and stream it to the terminal and the dashboard
    Demo(demo::Args),
    /// Record, label, train and go live with your own task, in the browser
    Teach(teach::Args),
    /// Train a model on a dataset folder
    Train(train::Args),
    /// Score a model on a dataset folder, a recording or a video, clean and under corruption
    Eval(eval::Args),
    /// Train and score every method of the paper, and write its tables and charts
    Study(study::Args),
    /// Stream predictions from cameras, videos, features or recordings
    Run(Box<run::Args>),
    /// Pause and search a recording, a video or a dataset, with one or two models, in the browser
    Review(review::Args),
    /// Turn videos into features
    Extract(extract::Args),
    /// Make a dataset folder from a public dataset's label files and your features
    Import(import::Args),
    /// Write a split's clips, clean and corrupted, for a method of your own
    Export(export::Args),
    /// Write a model's predictions as the EPIC-KITCHENS-100 challenge takes them
    Submission(submission::Args),
    /// Measure step time and pipeline latency on this machine
    Bench(bench::Args),
    /// Describe a model or a dataset folder
    Inspect(inspect::Args),
    /// Report what this machine has: libtorch, CUDA, plug-ins, cameras, instruction sets
    Doctor,
    /// Print a script that completes commands and flags in your shell
    Completions(completions::Args),
}

/// Runs the command in this process's arguments.
pub fn main() -> ExitCode {
    main_with(std::env::args_os().collect()).into()
}

/// Runs the command in `arguments`, of which the first is the program's name, and gives its exit status.
pub fn main_with(arguments: Vec<OsString>) -> u8 {
    let Cli { command, format, quiet } = Cli::try_parse_from(arguments).unwrap_or_else(|error| {
        // Clap quotes the argument that it refuses, which may be an address with a password.
        let (text, kind) = (error.to_string(), error.kind());
        let has_secret = error.use_stderr() && redact(&text) != text;
        let hidden = redact(text.trim_start_matches("error: "));
        if has_secret { clap::Error::raw(kind, hidden) } else { error }.exit()
    });
    logging::start(quiet);
    let result = match command {
        Command::Demo(args) => demo::execute(args, format),
        Command::Teach(args) => teach::execute(&args),
        Command::Train(args) => train::execute(&args, format),
        Command::Eval(args) => eval::execute(&args, format),
        Command::Study(args) => study::execute(&args, format),
        Command::Run(args) => run::execute(*args, format),
        Command::Review(args) => review::execute(&args),
        Command::Extract(args) => extract::execute(&args, format),
        Command::Import(args) => import::execute(&args, format),
        Command::Export(args) => export::execute(&args, format),
        Command::Submission(args) => submission::execute(&args, format),
        Command::Bench(args) => bench::execute(&args, format),
        Command::Inspect(args) => inspect::execute(&args, format),
        Command::Doctor => doctor::execute(format),
        Command::Completions(args) => completions::execute(&args, Cli::command()),
    };
    match result {
        Err(error) if error.kind() != ErrorKind::ClosedPipe => {
            let status = if error.kind() == ErrorKind::InvalidOption { 2 } else { 1 };
            tracing::error!("{}", remedy::with_flag(error));
            status
        }
        _ => 0,
    }
}
