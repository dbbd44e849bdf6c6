//! `bench` takes several values of the flags that it can compare. This lets those shared flags
//! repeat, and lists every combination of their values.

use std::num::NonZeroU16;
use std::path::Path;

use clap::{Arg, ArgAction, ArgMatches, Command};
use forelook_core::Precision;

use crate::wording::several;
use crate::{Error, Result};

const MAX_COMBINATIONS: usize = 64;

/// This must come before the groups that own the flags, since those take the values away.
pub struct Compared {
    backbones: Vec<String>,
    precisions: Vec<Precision>,
    threads: Vec<NonZeroU16>,
}

pub struct Combination {
    /// It names only what differs from other combinations.
    pub name: String,
    pub backbone: Option<String>,
    pub precision: Precision,
    pub threads: Option<NonZeroU16>,
}

/// Lets the flag take several values, if it is one that can be compared.
pub fn repeatable(flag: Arg) -> Arg {
    if !["backbone", "precision", "threads"].contains(&flag.get_id().as_str()) {
        return flag;
    }
    let help = flag.get_help().map(ToString::to_string).unwrap_or_default();
    let delimiter = (flag.get_id() != "backbone").then_some(',');
    let help = format!("{help}. Several, with commas, are compared");
    flag.action(ArgAction::Append).value_delimiter(delimiter).help(help)
}

impl Compared {
    pub fn backbones(&self) -> impl Iterator<Item = &Path> {
        self.backbones.iter().map(Path::new)
    }

    pub fn combinations(&self) -> Result<Vec<Combination>> {
        fn or_none<T: Clone>(values: &[T]) -> Vec<Option<T>> {
            values.iter().cloned().map(Some).chain(values.is_empty().then_some(None)).collect()
        }
        let (backbones, threads) = (or_none(&self.backbones), or_none(&self.threads));
        let count = backbones.len() * self.precisions.len() * threads.len();
        if count > MAX_COMBINATIONS {
            let cause = format!("that is {count} settings to compare");
            return Err(Error::new(cause, format!("Give at most {MAX_COMBINATIONS}")).into_usage());
        }
        let combination = |at: usize| {
            let (backbone, precision, threads) = (
                backbones[at / threads.len() / self.precisions.len()].clone(),
                self.precisions[at / threads.len() % self.precisions.len()],
                threads[at % threads.len()],
            );
            let parts = [
                backbone.clone().filter(|_| self.backbones.len() > 1),
                (self.precisions.len() > 1).then(|| precision.to_string()),
                threads
                    .filter(|_| self.threads.len() > 1)
                    .map(|it| several(it.get().into(), "thread")),
            ];
            let name = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
            Combination { name, backbone, precision, threads }
        };
        Ok((0..count).map(combination).collect())
    }
}

impl clap::FromArgMatches for Compared {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        fn all<T: Clone + Send + Sync + 'static>(matches: &ArgMatches, flag: &str) -> Vec<T> {
            matches.get_many(flag).into_iter().flatten().cloned().collect()
        }
        // A path may have a comma of its own.
        let split = |given: String| match Path::new(&given).exists() {
            true => vec![given],
            false => given.split(',').map(str::to_owned).collect(),
        };
        Ok(Self {
            backbones: all(matches, "backbone").into_iter().flat_map(split).collect(),
            precisions: all(matches, "precision"),
            threads: all(matches, "threads"),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl clap::Args for Compared {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
