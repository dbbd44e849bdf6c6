//! RVG's table of how well each verb goes with each noun.

/// Pointwise mutual information, `log(P(v, n) / (P(v) P(n)))`, as [verbs, nouns].
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub values: Vec<f32>,
}

impl Graph {
    /// Counts `(verb, noun)` pairs. `smoothing` is added to each count, so unseen pairs stay finite.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (usize, usize)>,
        verbs: usize,
        nouns: usize,
        smoothing: f64,
    ) -> Self {
        let mut counts = vec![smoothing; verbs * nouns];
        for (verb, noun) in pairs {
            counts[verb * nouns + noun] += 1.0;
        }
        let by_verb: Vec<f64> = counts.chunks(nouns).map(|row| row.iter().sum()).collect();
        let by_noun: Vec<f64> =
            (0..nouns).map(|noun| counts[noun..].iter().step_by(nouns).sum()).collect();
        let total: f64 = by_verb.iter().sum();
        let information = |(pair, count): (usize, &f64)| {
            (count * total / (by_verb[pair / nouns] * by_noun[pair % nouns])).ln() as f32
        };
        Self { values: counts.iter().enumerate().map(information).collect() }
    }
}
