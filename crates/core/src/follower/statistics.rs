//! These statistics say what is usual for each action of the kept takes, and for each pair of them.
//! They hold for any order of steps, where the task graph holds only for orders that it has seen.

use std::collections::BTreeSet;

use crate::model::ProcedureFacts;

pub struct Statistics {
    pub actions: Vec<Usual>,
    /// Row `a` has the chance of each action being the next after `a`.
    pub follows: Table,
    /// Row `a` has the share of the takes with `a` that also have each action.
    pub together: Table,
    /// Row `a` says how surely each action has `a` somewhere before it.
    pub precedes: Table,
    /// Row `a` says how surely each action has `a` somewhere after it.
    pub succeeds: Table,
}

#[derive(Clone, Copy, Default)]
pub struct Usual {
    pub length_s: f32,
    pub gap_s: f32,
    /// Its share of all steps.
    pub share: f32,
    /// How many times it is done in a take that has it.
    pub repeats: f32,
}

/// A value for each pair of actions.
pub struct Table {
    values: Vec<f32>,
    side: usize,
}

impl Statistics {
    pub fn of(facts: &ProcedureFacts, step_s: f32) -> Self {
        let side = facts.actions.len();
        let [mut follows, mut together, mut precedes, mut succeeds] =
            [(); 4].map(|()| Table { values: vec![0.0; side * side], side });
        let (mut sums, mut counts) = (vec![[0.0; 2]; side], vec![0.0f32; side]);
        for take in &facts.takes {
            let order: Vec<_> = take.steps.iter().map(|step| step.action).collect();
            for step in &take.steps {
                sums[step.action][0] += step.length_s.max(step_s).ln();
                sums[step.action][1] += step.gap_s;
                counts[step.action] += 1.0;
            }
            order.windows(2).for_each(|pair| follows.count(pair[0], pair[1]));
            let present = precedes.count_earlier(order.iter().copied());
            succeeds.count_earlier(order.iter().rev().copied());
            for (a, b) in present.iter().flat_map(|a| present.iter().map(move |b| (*a, *b))) {
                together.count(a, b);
            }
        }
        let takes_with: Vec<_> =
            (0..side).map(|a| together.values[a * side + a].max(1.0)).collect();
        let followed: Vec<f32> = follows.values.chunks(side).map(|row| row.iter().sum()).collect();
        follows.convert(|a, _, count| count / followed[a].max(1.0));
        together.convert(|a, _, count| count / takes_with[a]);
        // The cube leaves little but the orders that nearly every take keeps.
        for table in [&mut precedes, &mut succeeds] {
            table.convert(|_, b, count| (count / (counts[b] + 0.5)).powi(3));
        }
        let steps: f32 = counts.iter().sum();
        let usual = |action: usize| {
            let ([log_lengths, gaps_s], count) = (sums[action], counts[action]);
            Usual {
                length_s: if count > 0.0 {
                    (log_lengths / count).exp()
                } else {
                    facts.pace_s as f32
                },
                gap_s: gaps_s / count.max(1.0),
                share: count / steps,
                repeats: (count / takes_with[action]).max(1.0),
            }
        };
        Self { actions: (0..side).map(usual).collect(), follows, together, precedes, succeeds }
    }
}

impl Table {
    /// Fills `sums` with the sum of the rows, each times its weight.
    pub fn weigh(&self, weights: impl Iterator<Item = f32>, sums: &mut [f32]) {
        sums.fill(0.0);
        for (row, weight) in self.values.chunks(self.side).zip(weights).filter(|row| row.1 > 1e-4) {
            sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
        }
    }

    fn count(&mut self, row: usize, column: usize) {
        self.values[row * self.side + column] += 1.0;
    }

    /// Counts, for each step, the other actions that came before it. It gives all the actions.
    fn count_earlier(&mut self, order: impl Iterator<Item = usize>) -> BTreeSet<usize> {
        let mut seen = BTreeSet::new();
        for action in order {
            seen.iter().filter(|a| **a != action).for_each(|a| self.count(*a, action));
            seen.insert(action);
        }
        seen
    }

    fn convert(&mut self, convert: impl Fn(usize, usize, f32) -> f32) {
        for (at, value) in self.values.iter_mut().enumerate() {
            *value = convert(at / self.side, at % self.side, *value);
        }
    }
}
