//! A study compares methods, which are ways to train, and decodings, which are ways to use the
//! verb-noun graph. Each row of its tables is one method with one decoding.

use forelook_core::Model;
use forelook_core::model::{Graph, PairCounts};
use forelook_core::random::generator;
use rand::seq::SliceRandom;

use crate::Result;
use crate::recipe::Recipe;
use crate::train::Examples;

/// The score of a barred pair is far below any log-probability, and still finite.
const BARRED: f64 = -1e4;

/// The rows of the tables.
pub const ROWS: [(Method, Decoding); 13] = {
    use Decoding::*;
    use Method::*;
    [
        (Baseline, Plain),
        (Baseline, Rvg),
        (Ca, Plain),
        (Ca, Rvg),
        (TrsCa, Plain),
        (TrsCa, Rvg),
        (FrameDrop, Plain),
        (FrameDrop, Rvg),
        (TrsCa, Shuffled),
        (TrsCa, Frequency),
        (TrsCa, SeenPairs),
        (Ridge, Own),
        (Stream, Own),
    ]
};

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Baseline,
    Ca,
    TrsCa,
    FrameDrop,
    Ridge,
    /// This is the study's own recipe, unchanged. It is run only if it has a memory.
    Stream,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decoding {
    Plain,
    Rvg,
    /// The graph's rows, one for each verb, are put in another order.
    Shuffled,
    /// The graph is replaced by `log P(v) + log P(n)`, which knows nothing of pairs.
    Frequency,
    /// Only the pairs that training saw are allowed, and none is weighted.
    SeenPairs,
    /// The model decodes as it does in `run`. This is for a method that has only one row.
    Own,
}

impl Method {
    /// Gives the paper's four methods, and two more for a recipe with a memory.
    pub fn all(base: &Recipe) -> &'static [Self] {
        let all =
            &[Self::Baseline, Self::Ca, Self::TrsCa, Self::FrameDrop, Self::Ridge, Self::Stream];
        if base.memory.enabled { all } else { &all[..Self::Ridge as usize] }
    }

    pub fn name(self) -> &'static str {
        ["baseline", "CA", "TRS+CA", "FrameDrop", "ridge", "stream"][self as usize]
    }

    pub fn recipe(self, base: &Recipe) -> Result<Recipe> {
        Ok(match self {
            Self::Stream => base.clone(),
            Self::Ridge => {
                Recipe { clips: base.clips, split: base.split, ..Recipe::load("ridge", &[])? }
            }
            Self::Baseline | Self::Ca | Self::TrsCa | Self::FrameDrop => {
                let mut recipe = base.clone();
                recipe.network.trs = self == Self::TrsCa;
                recipe.augmentation.enabled = matches!(self, Self::Ca | Self::TrsCa);
                recipe.frame_drop.enabled = self == Self::FrameDrop;
                // The paper has nothing of what the `stream` recipe adds.
                recipe.trs_context = false;
                recipe.memory.enabled = false;
                recipe.policy.unsure_below = 0.0;
                recipe.policy.lead_margin = 0.0;
                recipe.policy.lead_hold_s = 0.0;
                recipe.memory.follower = false;
                recipe
            }
        })
    }
}

impl Decoding {
    pub fn name(self) -> &'static str {
        ["plain", "RVG", "shuffled", "frequency", "seen-pairs", "own"][self as usize]
    }

    /// Gives what is added to each pair's score, as [verbs, nouns]. Each seed has its own shuffle.
    pub fn bonus(self, model: &Model, examples: &Examples, smoothing: f64, seed: u64) -> Vec<f32> {
        let lambda = model.metadata.lambda;
        match self {
            Self::Plain => model.graph.weighted(0.0),
            Self::Rvg | Self::Own => model.graph.weighted(lambda),
            Self::Shuffled => shuffled(&model.graph, model.nouns().len(), seed).weighted(lambda),
            Self::Frequency => frequency(&examples.pair_counts(smoothing)).weighted(lambda),
            Self::SeenPairs => seen_pairs(&examples.pair_counts(0.0)).values,
        }
    }
}

pub fn row_name(method: Method, decoding: Decoding) -> String {
    match decoding {
        Decoding::Plain | Decoding::Own => method.name().to_owned(),
        _ => format!("{}+{}", method.name(), decoding.name()),
    }
}

fn shuffled(graph: &Graph, nouns: usize, seed: u64) -> Graph {
    let mut rows: Vec<_> = graph.values.chunks(nouns).collect();
    rows.shuffle(&mut generator(seed, "shuffled graph"));
    Graph { values: rows.concat() }
}

fn frequency(counts: &PairCounts) -> Graph {
    counts.graph(|_, verb, noun| (verb / counts.total).ln() + (noun / counts.total).ln())
}

fn seen_pairs(counts: &PairCounts) -> Graph {
    counts.graph(|pair, _, _| if pair > 0.0 { 0.0 } else { BARRED })
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    #[test]
    fn each_control_keeps_only_its_own_part_of_the_graph() {
        let counts = |smoothing| PairCounts::new([(0, 0), (0, 0), (0, 2), (1, 1)], 2, 3, smoothing);
        assert_eq!(seen_pairs(&counts(0.0)).values, [0.0, -1e4, 0.0, -1e4, 0.0, -1e4]);
        // With one added, the verbs have 6 and 4 of 10, and the nouns 4, 3 and 3.
        let products = [0.24, 0.18, 0.18, 0.16, 0.12, 0.12];
        assert_close(&frequency(&counts(1.0)).values, &products.map(f64::ln), 1e-6);

        let graph = Graph { values: (0..40u8).map(f32::from).collect() };
        let mixed = shuffled(&graph, 2, 0);
        assert!(mixed != graph && mixed != shuffled(&graph, 2, 1));
        let mut rows: Vec<_> = mixed.values.chunks(2).collect();
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        assert_eq!(rows.concat(), graph.values);
    }
}
