//! This measures how much of the machine went to other work during a benchmark, since that work
//! spoils its times.

use std::fs;
use std::time::Duration;

use serde::Serialize;

use super::machine::cpu_time;

/// Linux counts CPU time in hundredths of a second.
const TICK: Duration = Duration::from_millis(10);
/// With fewer ticks than this, a share would be mostly rounding.
const LEAST_TICKS: f64 = 100.0;
const SPOILING_PERCENT: f64 = 15.0;

/// Each figure is a percentage of the time of all the machine's cores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Load {
    pub other_programs_percent: f64,
    /// The host of a virtual machine kept this much for others.
    pub stolen_percent: f64,
}

/// The ticks of all cores since the machine started.
#[derive(Clone, Copy)]
pub struct Ticks {
    all: f64,
    of_others: f64,
    stolen: f64,
}

impl Ticks {
    /// Only Linux gives them.
    pub fn now() -> Option<Self> {
        Self::parse(&fs::read_to_string("/proc/stat").ok()?, cpu_time()?)
    }

    fn parse(stat: &str, own: Duration) -> Option<Self> {
        let fields = stat.lines().next()?.strip_prefix("cpu ")?.split_whitespace();
        let counts: Vec<f64> = fields.map(|field| field.parse().ok()).collect::<Option<_>>()?;
        let counts @ &[user, nice, system, _, _, irq, soft_irq, stolen] = counts.first_chunk()?;
        let of_others = user + nice + system + irq + soft_irq - own.div_duration_f64(TICK);
        Some(Self { all: counts.iter().sum(), of_others, stolen })
    }

    pub fn load_until(self, end: Self) -> Option<Load> {
        let all = Some(end.all - self.all).filter(|all| *all >= LEAST_TICKS)?;
        let percent = |ticks: f64| (100.0 * ticks / all).clamp(0.0, 100.0).round();
        Some(Load {
            other_programs_percent: percent(end.of_others - self.of_others),
            stolen_percent: percent(end.stolen - self.stolen),
        })
    }
}

impl Load {
    pub fn since(start: Option<Ticks>) -> Option<Self> {
        start?.load_until(Ticks::now()?)
    }

    pub fn in_words(self) -> String {
        format!("other work took {}% of the machine", self.percent())
    }

    pub fn warning(self) -> Option<String> {
        (self.percent() >= SPOILING_PERCENT).then(|| {
            format!("{}, which spoils these times. Stop it, and run this again", self.in_words())
        })
    }

    fn percent(self) -> f64 {
        self.other_programs_percent + self.stolen_percent
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_time_is_no_load_and_that_of_others_is_warned_of() {
        let start = Ticks::parse("cpu  10 0 10 80 0 0 0 0 0 0\ncpu0 1", Duration::ZERO).unwrap();
        let load = |stat, own_ms| {
            start.load_until(Ticks::parse(stat, Duration::from_millis(own_ms)).unwrap())
        };
        let later = "cpu  150 0 20 120 0 0 0 10 0 0";
        let (alone, shared) = (load(later, 1500).unwrap(), load(later, 1000).unwrap());
        assert_eq!(alone, Load { other_programs_percent: 0.0, stolen_percent: 5.0 });
        assert_eq!(alone.warning(), None);
        assert!(shared.warning().unwrap().contains("30% of the machine"));
        assert_eq!(load("cpu  20 0 10 80 0 0 0 0 0 0", 0), None);
    }
}
