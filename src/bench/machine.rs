//! These functions ask the system about the machine, and about this process's CPU time and memory.
//! A figure is absent where the system does not give it.

use std::fs;
use std::time::Duration;

use forelook_core::compute::cores;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::Serialize;

#[derive(Serialize)]
pub struct Machine {
    pub cpu: Option<String>,
    pub cores: usize,
    pub architecture: &'static str,
}

/// The process's size at one point of a run.
#[derive(Serialize)]
pub struct MemorySample {
    pub after_frames: u64,
    pub resident_mb: f64,
}

pub fn describe() -> Machine {
    Machine {
        cpu: field("/proc/cpuinfo", "model name"),
        cores: cores(),
        architecture: std::env::consts::ARCH,
    }
}

/// Returns the CPU time of all threads, in user and system code.
pub fn cpu_time() -> Option<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF).ok()?;
    let microseconds = (usage.user_time() + usage.system_time()).num_microseconds();
    microseconds.try_into().ok().map(Duration::from_micros)
}

pub fn resident_mb() -> Option<f64> {
    memory_stats::memory_stats().map(|usage| usage.physical_mem as f64 / 1e6)
}

pub fn peak_resident_mb() -> Option<f64> {
    if cfg!(target_os = "macos") {
        return getrusage(UsageWho::RUSAGE_SELF).ok().map(|usage| usage.max_rss() as f64 / 1e6);
    }
    // Linux's `max_rss` starts from the size of whatever launched us.
    let kibibytes: f64 = field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

fn field(path: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let (_, value) = text.lines().find(|line| line.starts_with(name))?.split_once(':')?;
    Some(value.trim().to_owned())
}
