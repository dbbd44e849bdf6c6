//! A `Team` is the threads that share one step.
//!
//! A step is some thirty operations of 5 to 50 µs each. A general pool would hand the whole step
//! to one of its own threads and back, and those two wake-ups cost a fifth of it. Here the caller
//! does the work, and helpers join in when they can, so a late helper delays nothing.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use parking_lot::{Mutex, RwLock};

use crate::{Error, Result};

/// A helper waits this long before it sleeps. That is longer than any pause within a step, and far
/// shorter than the pause between two frames.
const STAY_AWAKE: Duration = Duration::from_micros(150);
/// After this a waiting helper offers its core to other threads.
const KEEP_CORE: Duration = Duration::from_micros(15);

/// A job takes the index of the thread that runs it.
type SharedJob<'a> = &'a (dyn Fn(usize) + Sync);

pub struct Team {
    slot: Arc<JobSlot>,
    helpers: Vec<JoinHandle<()>>,
    /// These hold each thread's next task. Whoever is using the team holds their lock.
    cursors: Mutex<Vec<Cursor>>,
}

#[derive(Default)]
struct JobSlot {
    /// A helper holds this lock for reading as long as it works.
    job: RwLock<Option<SharedJob<'static>>>,
    generation: CachePadded<AtomicU64>,
    is_shut_down: AtomicBool,
    has_panicked: AtomicBool,
}

type Cursor = CachePadded<AtomicUsize>;

impl Team {
    /// `threads` counts the caller's.
    pub fn new(threads: usize) -> Result<Self> {
        let cursors = Mutex::new((0..threads).map(|_| Cursor::default()).collect());
        let mut team = Self { slot: Arc::default(), helpers: Vec::new(), cursors };
        for index in 1..threads {
            let (slot, builder) = (team.slot.clone(), thread::Builder::new());
            let started = builder.name(format!("helper-{index}")).spawn(move || slot.help(index));
            team.helpers.push(started.map_err(Error::Thread)?);
        }
        Ok(team)
    }

    pub fn alone() -> Self {
        Self { slot: Arc::default(), helpers: Vec::new(), cursors: Mutex::default() }
    }

    pub fn threads(&self) -> usize {
        1 + self.helpers.len()
    }

    /// Calls `work(task, thread)` once for each task. If the team is busy, the caller works alone.
    pub fn run(&self, tasks: usize, work: impl Fn(usize, usize) + Sync) {
        let is_divisible = tasks > 1 && !self.helpers.is_empty();
        let Some(held) = is_divisible.then(|| self.cursors.try_lock()).flatten() else {
            return (0..tasks).for_each(|task| work(task, 0));
        };
        let (cursors, threads) = (&held[..], self.threads());
        for (owner, cursor) in cursors.iter().enumerate() {
            cursor.store(owner * tasks / threads, Ordering::Relaxed);
        }
        // Each thread goes through its own share in order, as prefetching expects, and then the
        // others'.
        self.share(&|thread| {
            for owner in (thread..threads).chain(0..thread) {
                let end = (owner + 1) * tasks / threads;
                let claim = || cursors[owner].fetch_add(1, Ordering::Relaxed);
                let claimed = std::iter::repeat_with(claim).take_while(|task| *task < end);
                claimed.for_each(|task| work(task, thread));
            }
        });
    }

    /// This is like [`run`](Self::run), with an item for each task.
    pub fn each<T>(
        &self,
        items: impl ExactSizeIterator<Item = T> + Send,
        work: impl Fn(T, usize) + Sync,
    ) {
        let (count, items) = (items.len(), Mutex::new(items));
        self.run(count, |_, thread| {
            let item = items.lock().next();
            item.into_iter().for_each(|item| work(item, thread));
        });
    }

    #[allow(unsafe_code)]
    fn share(&self, job: SharedJob) {
        let guard = JobGuard(&self.slot);
        // SAFETY: helpers reach the job only under the read lock, and `guard` takes it back under
        // the write lock before this function returns or unwinds.
        self.slot.set(Some(unsafe { std::mem::transmute::<SharedJob, SharedJob<'static>>(job) }));
        self.wake();
        job(0);
        drop(guard);
        assert!(!self.slot.has_panicked.load(Ordering::Relaxed), "a helper thread panicked");
    }

    fn wake(&self) {
        self.slot.generation.fetch_add(1, Ordering::Release);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.slot.is_shut_down.store(true, Ordering::Relaxed);
        self.wake();
        self.helpers.drain(..).for_each(|helper| _ = helper.join());
    }
}

struct JobGuard<'a>(&'a JobSlot);

impl Drop for JobGuard<'_> {
    fn drop(&mut self) {
        self.0.set(None);
    }
}

impl JobSlot {
    /// Waits for any helper that is still at its last task.
    fn set(&self, job: Option<SharedJob<'static>>) {
        let mut since = None;
        loop {
            if let Some(mut posted) = self.job.try_write() {
                return *posted = job;
            }
            if since.get_or_insert_with(Instant::now).elapsed() > STAY_AWAKE {
                return *self.job.write() = job;
            }
            std::hint::spin_loop();
        }
    }

    fn help(&self, index: usize) {
        let mut seen = 0;
        loop {
            seen = self.await_next_job(seen);
            if self.is_shut_down.load(Ordering::Relaxed) {
                return;
            }
            let posted = self.job.read();
            if posted.is_some_and(|job| catch_unwind(AssertUnwindSafe(|| job(index))).is_err()) {
                self.has_panicked.store(true, Ordering::Relaxed);
            }
        }
    }

    fn await_next_job(&self, seen: u64) -> u64 {
        let since = Instant::now();
        loop {
            match (self.generation.load(Ordering::Acquire), since.elapsed()) {
                (generation, _) if generation != seen => return generation,
                (_, waited) if waited < KEEP_CORE => std::hint::spin_loop(),
                (_, waited) if waited < STAY_AWAKE => thread::yield_now(),
                _ => thread::park(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn every_task_runs_once_even_when_callers_compete() {
        let team = Team::new(3).unwrap();
        let call = || {
            for tasks in (0..2000).map(|round| round % 37) {
                let runs = (0..tasks).map(|_| AtomicUsize::new(0)).collect::<Vec<_>>();
                team.run(tasks, |task, _| _ = runs[task].fetch_add(1, Ordering::Relaxed));
                assert!(runs.into_iter().all(|count| count.into_inner() == 1));
            }
        };
        thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(call)));
    }

    #[test]
    fn helpers_wake_for_work_and_their_panic_reaches_the_caller() {
        let (team, meeting) = (Team::new(2).unwrap(), Barrier::new(2));
        thread::sleep(20 * STAY_AWAKE);
        team.run(2, |_, _| _ = meeting.wait());
        let failing = || {
            team.run(2, |_, thread| {
                meeting.wait();
                assert_eq!(thread, 0);
            })
        };
        assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
    }
}
