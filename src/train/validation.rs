//! The validation figures say how the whole model does on clean clips that it has not learnt from.

use std::fmt;

use forelook_core::Model;
use forelook_core::compute::Compute;
use serde::Serialize;

use super::Examples;
use crate::Result;
use crate::corruption::{Condition, Severity};
use crate::dataset::Split;
use crate::evaluate::{FixedGuess, Protocol, Report, Runner, Trial};
use crate::progress::Observer;
use crate::wording::several;

/// Accuracies are in percent.
#[derive(Clone, Debug, Serialize)]
pub struct Validation {
    pub clips: usize,
    pub top1: f64,
    pub top5: f64,
    pub fixed_guess: FixedGuess,
    #[serde(flatten)]
    pub protocol: Protocol,
}

impl Validation {
    pub fn of(
        model: &Model,
        examples: &Examples,
        compute: &Compute,
        observer: Observer,
    ) -> Result<Self> {
        let trial = &Trial { clips: &examples.val.clips, conditions: &[Condition::Clean], seed: 0 };
        let scored = Runner { model, compute, observer }.score(trial)?;
        let Report { clips, fixed_guess, protocol, conditions, .. } =
            Report::new(trial, &scored, Split::Val, Severity::High);
        let action = &conditions[0].1.action;
        Ok(Self { clips, top1: action.top1, top5: action.top5, fixed_guess, protocol })
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { top1, top5, .. }, clips) = (self, several(self.clips, "clean clip"));
        write!(f, "{top1:.1}% top-1 and {top5:.1}% top-5 on {clips}, by the whole model")
    }
}
