//! Says how good a model is on takes that it has not seen, in terms that a newcomer can act on.
//! It gives the accuracy beside that of guessing, the commonest mistakes, and the actions that need
//! more examples.

use std::collections::{BTreeMap, BTreeSet};

use forelook_core::Model;
use serde::{Deserialize, Serialize};

use crate::dataset::Segment;

/// With fewer guesses, one action more or less moves the accuracy by over three points.
const LEAST_GUESSES: usize = 30;
const LEAST_EXAMPLES: usize = 5;
const LEAST_TAKES: usize = 3;
const CONFUSIONS_SHOWN: usize = 8;

type Action = [String; 2];

/// What a model said before one action of a take that was left out.
pub struct Guess {
    pub truth: Action,
    pub said: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub takes: usize,
    pub examples: usize,
    pub horizon_s: f64,
    /// There is no accuracy where no take could be left out.
    pub accuracy: Option<Accuracy>,
    pub standing: Standing,
    pub confusions: Vec<Confusion>,
    /// The actions that most need examples come first.
    pub actions: Vec<ActionVerdict>,
}

/// The accuracies and the interval are in percent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    pub guesses: usize,
    pub model: f64,
    /// This is Wilson's 95% interval. It takes actions as independent, so it is somewhat too narrow.
    pub interval: [f64; 2],
    /// The share of the most frequent of these actions: the best that any fixed guess could do.
    pub commonest: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    TooLittleData,
    NoClearLead,
    BeatsGuessing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confusion {
    pub truth: Action,
    pub said: Action,
    pub count: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionVerdict {
    pub action: Action,
    pub examples: usize,
    pub takes: usize,
    pub guesses: usize,
    pub right: usize,
    pub needs_more: bool,
    /// This is false where the model lacks its verb or its noun.
    pub can_be_said: bool,
}

impl Guess {
    fn is_right(&self) -> bool {
        self.said.as_ref() == Some(&self.truth)
    }
}

impl Verdict {
    pub fn new(learnt: &[&Segment], guesses: &[Guess], model: &Model) -> Self {
        let mut takes_of = BTreeMap::<Action, Vec<&str>>::new();
        for Segment { verb, noun, video, .. } in learnt {
            takes_of.entry([verb.clone(), noun.clone()]).or_default().push(video);
        }
        let of_action = |(action, takes): (Action, Vec<&str>)| {
            let own = guesses.iter().filter(|guess| guess.truth == action);
            let (examples, takes) = (takes.len(), takes.iter().collect::<BTreeSet<_>>().len());
            let knows = |names: &[std::sync::Arc<str>], name: &str| {
                names.iter().any(|known| **known == *name)
            };
            ActionVerdict {
                examples,
                takes,
                guesses: own.clone().count(),
                right: own.filter(|guess| guess.is_right()).count(),
                needs_more: examples < LEAST_EXAMPLES || takes < LEAST_TAKES,
                can_be_said: knows(model.verbs(), &action[0]) && knows(model.nouns(), &action[1]),
                action,
            }
        };
        let mut actions: Vec<_> = takes_of.into_iter().map(of_action).collect();
        actions.sort_by_key(|action| (!action.needs_more, action.examples));

        let accuracy = Accuracy::of(guesses);
        let standing = match &accuracy {
            Some(accuracy)
                if accuracy.guesses >= LEAST_GUESSES
                    && accuracy.interval[0] > accuracy.commonest =>
            {
                Standing::BeatsGuessing
            }
            Some(accuracy) if accuracy.guesses >= LEAST_GUESSES => Standing::NoClearLead,
            _ => Standing::TooLittleData,
        };
        Self {
            takes: learnt.iter().map(|segment| &segment.video).collect::<BTreeSet<_>>().len(),
            examples: learnt.len(),
            horizon_s: model.horizon_s(),
            accuracy,
            standing,
            confusions: confusions(guesses),
            actions,
        }
    }
}

impl Accuracy {
    fn of(guesses: &[Guess]) -> Option<Self> {
        const Z: f64 = 1.96;
        let count = guesses.len() as f64;
        let mut counts = BTreeMap::new();
        guesses.iter().for_each(|guess| *counts.entry(&guess.truth).or_insert(0) += 1);
        let (right, pull) =
            (guesses.iter().filter(|guess| guess.is_right()).count() as f64 / count, Z * Z / count);
        let spread = Z * ((right * (1.0 - right) + pull / 4.0) / count).sqrt();
        counts.into_values().max().map(|commonest: u32| Self {
            guesses: guesses.len(),
            model: 100.0 * right,
            interval: [-spread, spread]
                .map(|offset| 100.0 * (right + pull / 2.0 + offset) / (1.0 + pull)),
            commonest: 100.0 * f64::from(commonest) / count,
        })
    }
}

/// Lists the commonest mistakes, among those that were made more than once.
fn confusions(guesses: &[Guess]) -> Vec<Confusion> {
    let mut counts = BTreeMap::new();
    for guess in guesses.iter().filter(|guess| !guess.is_right()) {
        guess.said.iter().for_each(|said| *counts.entry((&guess.truth, said)).or_insert(0) += 1);
    }
    let repeated = counts.into_iter().filter(|(_, count)| *count > 1);
    let mut all: Vec<_> = repeated
        .map(|((truth, said), count)| Confusion { truth: truth.clone(), said: said.clone(), count })
        .collect();
    all.sort_by_key(|confusion| std::cmp::Reverse(confusion.count));
    all.truncate(CONFUSIONS_SHOWN);
    all
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::{SMALL, assert_close};

    use super::*;

    /// The first `commonest` examples are of the model's first action, and the others each of its own.
    fn verdict(right: usize, commonest: usize, of: usize) -> Verdict {
        let action = |verb: &str| [verb.to_owned(), "noun0".to_owned()];
        let truth =
            |at: usize| if at < commonest { action("verb0") } else { action(&at.to_string()) };
        let segment = |at: usize| {
            let [verb, noun] = truth(at);
            Segment { video: (at % 4).to_string(), verb, noun, ..Segment::default() }
        };
        let guess = |at| Guess {
            truth: truth(at),
            said: Some(if at + right >= of { truth(at) } else { action("verb1") }),
        };
        let segments: Vec<_> = (0..of).map(segment).collect();
        let guesses: Vec<_> = (0..of).map(guess).collect();
        Verdict::new(&segments.iter().collect::<Vec<_>>(), &guesses, &Model::untrained(SMALL, 0))
    }

    #[test]
    fn a_lead_counts_only_with_enough_actions_and_beyond_chance() {
        let standings = [(0, 0, 0), (29, 1, 29), (12, 9, 40), (20, 9, 40)]
            .map(|(a, b, c)| verdict(a, b, c).standing);
        use Standing::*;
        assert_eq!(standings, [TooLittleData, TooLittleData, NoClearLead, BeatsGuessing]);

        let Verdict { accuracy, confusions, actions, takes, .. } = verdict(12, 9, 40);
        let Accuracy { model, interval: [low, high], commonest, .. } = accuracy.unwrap();
        assert_close(&[30.0, 18.07, 45.43, 22.5], &[model, low, high, commonest], 1e-3);
        assert!(takes == 4 && confusions.len() == 1 && confusions[0].count == 9);
        let facts = [&actions[0], &actions[31]]
            .map(|action| (action.needs_more, action.can_be_said, action.examples));
        assert_eq!(facts, [(true, false, 1), (false, true, 9)]);
    }
}
