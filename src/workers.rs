//! Runs numbered jobs on several threads, and hands their results back in order. Each thread works
//! only a little ahead, so that few results wait in memory.

use std::ops::Range;
use std::thread;

use crate::{Error, Result};

/// A worker may have this many results waiting.
const AHEAD: usize = 2;

/// Each of `workers` threads calls `make_worker` once, for the function that does its jobs. `take`
/// gets every result on the calling thread. The first error from any of them ends the work.
pub fn in_order<T: Send, Worker: FnMut(usize) -> Result<T>>(
    jobs: Range<usize>,
    workers: usize,
    make_worker: impl Fn() -> Result<Worker> + Sync,
    mut take: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let (workers, make_worker) = (workers.min(jobs.len()), &make_worker);
    thread::scope(|scope| {
        let start = |index| {
            let (sender, receiver) = crossbeam_channel::bounded(AHEAD);
            let mut own = jobs.clone().skip(index).step_by(workers);
            // A send fails once the calling thread has given up, which is how a worker learns to
            // stop.
            let work = move || match make_worker() {
                Ok(mut worker) => own.all(|job| sender.send(worker(job)).is_ok()),
                Err(error) => sender.send(Err(error)).is_ok(),
            };
            let started =
                thread::Builder::new().name(format!("worker-{index}")).spawn_scoped(scope, work);
            started.map(|_| receiver).map_err(|error| Error::io("start a thread", &error))
        };
        let results = (0..workers).map(start).collect::<Result<Vec<_>>>()?;
        let mut turns = jobs.clone().zip(results.iter().cycle());
        turns.try_for_each(|(job, results)| take(job, results.recv().map_err(Error::bug)??))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_up_to_the_first_failure() {
        for workers in [1, 3, 200] {
            let square = |job| if job == 60 { Err(Error::bug("sixty")) } else { Ok(job * job) };
            let mut taken = Vec::new();
            let take = |job, result| {
                taken.push((job, result));
                Ok(())
            };
            assert_eq!(
                in_order(5..100, workers, || Ok(square), take).unwrap_err().cause(),
                "sixty"
            );
            assert_eq!(taken, (5..60).map(|job| (job, job * job)).collect::<Vec<_>>());
        }
    }
}
