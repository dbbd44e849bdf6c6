//! This module lets a test talk to a process while it runs. The test can wait for a record or a log
//! line, send a signal, and read the exit status.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, bounded};
use serde_json::Value;

/// This limit only ends a test that would otherwise hang. No test passes by being quick.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// The process is killed when this is dropped, so that a failed test leaves nothing running.
pub struct Running {
    pub child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    /// These are all the lines that have been read from both outputs.
    pub seen: Vec<String>,
}

fn lines(output: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = bounded(100_000);
    let forward = move || {
        let mut lines =
            output.into_iter().flat_map(|pipe| BufReader::new(pipe).lines().map_while(Result::ok));
        lines.try_for_each(|line| sender.send(line))
    };
    std::thread::Builder::new().spawn(forward).unwrap();
    receiver
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        Self {
            stdout: lines(child.stdout.take()),
            stderr: lines(child.stderr.take()),
            child,
            seen: Vec::new(),
        }
    }

    #[track_caller]
    fn find<T>(&mut self, lines: &Receiver<String>, wanted: impl Fn(&str) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        while let Ok(line) = lines.recv_deadline(deadline) {
            let found = wanted(&line);
            self.seen.push(line);
            if let Some(found) = found {
                return found;
            }
        }
        let last = &self.seen[self.seen.len().saturating_sub(5)..];
        panic!("it never came: {last:#?} {:#?}", self.stderr.try_iter().collect::<Vec<_>>());
    }

    /// Returns what follows `marker` on the next line of standard output that has it.
    #[track_caller]
    pub fn printed(&mut self, marker: &str) -> String {
        self.find(&self.stdout.clone(), |line| Some(line.split_once(marker)?.1.to_owned()))
    }

    /// Returns what follows `marker` on the next line of standard error that has it.
    #[track_caller]
    pub fn logged(&mut self, marker: &str) -> String {
        self.find(&self.stderr.clone(), |line| Some(line.split_once(marker)?.1.to_owned()))
    }

    /// Returns the next record of this type, or event of this name.
    #[track_caller]
    pub fn next(&mut self, kind: &str) -> Value {
        self.next_where(|record| record["type"] == kind || record["event"] == kind)
    }

    #[track_caller]
    pub fn next_where(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        self.find(&self.stdout.clone(), |line| serde_json::from_str(line).ok().filter(&is_wanted))
    }

    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for the process to end, and reads the rest of what it wrote.
    pub fn exit_code(&mut self) -> Option<i32> {
        let mut status = None;
        eventually("the process ends", || {
            status = self.child.try_wait().unwrap();
            status.is_some()
        });
        self.seen.extend(self.stdout.iter().chain(&self.stderr));
        status?.code()
    }

    pub fn predictions_seen(&self) -> Vec<Value> {
        let records = self.seen.iter().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        records.filter(|record| record["type"] == "prediction").collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
pub fn eventually(what: &str, is_so: impl FnMut() -> bool) {
    assert!(comes_true(is_so), "it never came true that {what}");
}

pub fn comes_true(mut is_so: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if is_so() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    is_so()
}
