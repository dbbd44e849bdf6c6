//! The graph is RVG's table of how well each verb goes with each noun. It is counted from the
//! training labels, and decoding adds it to each pair's score.

/// Pointwise mutual information, `log(P(v, n) / (P(v) P(n)))`, as [verbs, nouns].
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub values: Vec<f32>,
}

/// How often each verb came with each noun.
pub struct PairCounts {
    /// These are [verbs, nouns].
    pub pairs: Vec<f64>,
    pub by_verb: Vec<f64>,
    pub by_noun: Vec<f64>,
    pub total: f64,
}

impl PairCounts {
    /// `smoothing` is added to each count, so that the logarithms of unseen pairs stay finite.
    pub fn new(
        seen: impl IntoIterator<Item = (usize, usize)>,
        verbs: usize,
        nouns: usize,
        smoothing: f64,
    ) -> Self {
        let mut pairs = vec![smoothing; verbs * nouns];
        for (verb, noun) in seen {
            pairs[verb * nouns + noun] += 1.0;
        }
        let by_verb: Vec<f64> = pairs.chunks(nouns).map(|row| row.iter().sum()).collect();
        let by_noun = (0..nouns).map(|noun| pairs[noun..].iter().step_by(nouns).sum()).collect();
        Self { total: by_verb.iter().sum(), pairs, by_verb, by_noun }
    }

    /// A value for each pair, from its own count, its verb's and its noun's.
    pub fn graph(&self, value: impl Fn(f64, f64, f64) -> f64) -> Graph {
        let nouns = self.by_noun.len();
        let of_pair = |(pair, &count): (usize, &f64)| {
            value(count, self.by_verb[pair / nouns], self.by_noun[pair % nouns]) as f32
        };
        Graph { values: self.pairs.iter().enumerate().map(of_pair).collect() }
    }
}

impl Graph {
    pub fn of(counts: &PairCounts) -> Self {
        counts.graph(|pair, verb, noun| (pair * counts.total / (verb * noun)).ln())
    }

    /// Gives `λ G`, which decoding adds to each pair's score.
    pub fn weighted(&self, lambda: f64) -> Vec<f32> {
        self.values.iter().map(|value| lambda as f32 * value).collect()
    }
}
