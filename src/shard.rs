//! A shard is one of several processes that share a list of jobs, as in a cluster's job array. Each
//! takes its own by their place in the list, so they need not talk to each other.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    pub fn of<T>(self, jobs: impl IntoIterator<Item = T>) -> Vec<T> {
        jobs.into_iter().skip(self.index).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self { index: index.parse().ok()?, count: count.parse().ok()? })
        };
        let shard = parse().filter(|shard| shard.index < shard.count);
        shard.ok_or("give I/N with I from 0 to N-1, such as 0/4")
    }
}
