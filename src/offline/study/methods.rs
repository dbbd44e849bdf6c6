//! What a study compares: ways to train, and ways to decode.

use rand::seq::SliceRandom;

use crate::Result;
use crate::model::{Graph, Model, PairCounts};
use crate::offline::{Examples, Recipe};
use crate::random::generator;

/// Far below any log-probability, and still finite.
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
    /// The recipe as it is, where it has a memory.
    Stream,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Decoding {
    Plain,
    Rvg,
    /// The graph with its verbs' rows in another order.
    Shuffled,
    /// `log P(v) + log P(n)`, which knows nothing of pairs.
    Frequency,
    /// Only the pairs that training saw, with no weights.
    SeenPairs,
    /// As `run` decodes, for a method that has only this row.
    Own,
}

impl Method {
    /// The paper's four, and two more for a recipe with a memory.
    pub fn all(base: &Recipe) -> &'static [Self] {
        let all =
            &[Self::Baseline, Self::Ca, Self::TrsCa, Self::FrameDrop, Self::Ridge, Self::Stream];
        if base.memory { all } else { &all[..Self::Ridge as usize] }
    }

    pub fn name(self) -> &'static str {
        ["baseline", "CA", "TRS+CA", "FrameDrop", "ridge", "stream"][self as usize]
    }

    pub fn recipe(self, base: &Recipe) -> Result<Recipe> {
        let (trs, frame_drop) = (self == Self::TrsCa, self == Self::FrameDrop);
        let Recipe {
            horizon_s,
            step_s,
            val_fraction,
            test_fraction,
            split_seed,
            test_from_train,
            ..
        } = *base;
        Ok(match self {
            Self::Stream => base.clone(),
            Self::Ridge => {
                let ridge = Recipe::load("ridge", &[])?;
                Recipe {
                    horizon_s,
                    step_s,
                    val_fraction,
                    test_fraction,
                    split_seed,
                    test_from_train,
                    ..ridge
                }
            }
            _ => {
                let plain = Recipe {
                    memory: false,
                    trs_context: false,
                    unsure_below: 0.0,
                    lead_margin: 0.0,
                    ..base.clone()
                };
                Recipe { ca: trs || self == Self::Ca, trs, frame_drop, ..plain }
            }
        })
    }
}

impl Decoding {
    pub fn name(self) -> &'static str {
        ["plain", "RVG", "shuffled", "frequency", "seen-pairs", "own"][self as usize]
    }

    /// What is added to each pair's score, as [verbs, nouns]. Each seed has its own shuffle.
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
    let mut rows = Vec::from_iter(graph.values.chunks(nouns));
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
    use super::*;
    use crate::testing::assert_close;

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
        let mut rows = Vec::from_iter(mixed.values.chunks(2));
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        assert_eq!(rows.concat(), graph.values);
    }
}
