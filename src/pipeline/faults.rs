//! A run can inject faults into a stream, to show how the model copes. This file says which fault
//! is in force at each moment: the scheduled one, until someone sets one by hand.

use std::sync::{Arc, Mutex, PoisonError};

use crate::corruption::{Fault, Scheduled};
use crate::{Error, Result};

#[derive(Clone, Default)]
pub struct Faults {
    schedule: Arc<[Scheduled]>,
    /// Once this is set, even to no fault, it replaces the schedule.
    by_hand: Arc<Mutex<Option<Option<Fault>>>>,
    has_camera: bool,
}

impl Faults {
    /// `has_camera` says that the stream's features are made from pixels in this run.
    pub fn new(schedule: &[Scheduled], has_camera: bool) -> Result<Self> {
        let mut schedule = schedule.to_vec();
        schedule.sort_by(|a, b| a.during_s.start.total_cmp(&b.during_s.start));
        if let Some([first, second]) =
            schedule.windows(2).find(|pair| pair[1].during_s.start < pair[0].during_s.end)
        {
            let cause = format!("the faults {} and {} overlap", first.fault, second.fault);
            return Err(Error::new(cause, "Give each its own span, like blackout@5-8").into_usage());
        }
        let faults = Self { schedule: schedule.into(), by_hand: Arc::default(), has_camera };
        faults.schedule.iter().try_for_each(|scheduled| faults.check(scheduled.fault))?;
        Ok(faults)
    }

    pub fn at(&self, t_s: f64) -> Option<Fault> {
        let by_hand = *self.by_hand.lock().unwrap_or_else(PoisonError::into_inner);
        by_hand.unwrap_or_else(|| {
            let next = self.schedule.partition_point(|scheduled| scheduled.during_s.end <= t_s);
            self.schedule
                .get(next)
                .filter(|scheduled| scheduled.during_s.contains(&t_s))
                .map(|scheduled| scheduled.fault)
        })
    }

    pub fn first_after(&self, t_s: f64) -> Option<Fault> {
        self.schedule
            .iter()
            .find(|scheduled| scheduled.during_s.start > t_s)
            .map(|scheduled| scheduled.fault)
    }

    pub fn set(&self, fault: Option<Fault>) -> Result<()> {
        fault.map_or(Ok(()), |fault| self.check(fault))?;
        *self.by_hand.lock().unwrap_or_else(PoisonError::into_inner) = Some(fault);
        Ok(())
    }

    pub fn has_camera(&self) -> bool {
        self.has_camera
    }

    fn check(&self, fault: Fault) -> Result<()> {
        if fault.kind.needs_pixels() && !self.has_camera {
            let cause = format!("{fault} acts on pixels, and this stream is of features");
            return Err(Error::new(cause, "Run a video, or use a fault such as mask").into_usage());
        }
        Ok(())
    }
}
