//! A prediction blends the encoder's scores with the memory's.
//! This module finds the weights that make the validation actions likeliest.

use forelook_core::Model;
use forelook_core::engine::{Encoded, score_pairs};
use forelook_core::model::{Blend, MemoryFacts};

use super::Fitting;
use super::sampler::Pair;
use crate::Result;
use crate::progress::counter;

/// Gaussian priors, each a centre and a spread, on the encoder's weight, the memory's weight and
/// the unseen pairs' score. With only a few validation clips, the blend stays near the centres.
const PRIORS: [(f64, f64); 3] = [(0.15, 0.15), (15.0, 10.0), (0.0, 1.5)];
/// An action's cutoffs are much alike, and together count as one clip.
const CUTOFFS_PER_ACTION: f64 = 2.0;
const HALVINGS: usize = 7;

/// Fits the blend of the memory that `facts` describe. Each of `samples` holds what the decoder
/// would get at one cutoff, and the action that really came next.
pub fn fit(
    model: &Model,
    facts: &MemoryFacts,
    samples: &[(Encoded, Pair)],
    fitting: &Fitting,
) -> Result<Blend> {
    let (nouns, bonus) = (model.nouns().len(), model.graph.weighted(model.metadata.lambda));
    let places = facts.places(nouns);
    // All pairs that training never saw start with about the chance of one more that it saw once.
    let unseen_pairs = (bonus.len() - places.len()).max(1) as f64;
    let usual_unseen = -unseen_pairs.ln();
    let blend_at = |[encoder, memory, unseen]: [f64; 3]| Blend {
        encoder: if fitting.settings.blend_encoder { encoder as f32 } else { 0.0 },
        memory: memory as f32,
        unseen: (usual_unseen + unseen) as f32,
    };
    let mut scores = vec![0.0; bonus.len()];
    let mut cost = |point: [f64; 3]| {
        let log_loss = |(Encoded { logits, recalled, .. }, truth): &(Encoded, Pair)| {
            score_pairs(logits, &bonus, &mut scores);
            blend_at(point).apply(&mut scores, &places, recalled);
            let best = scores.iter().copied().fold(f32::MIN, f32::max);
            let total: f32 = scores.iter().map(|score| (score - best).exp()).sum();
            // A label that the model lacks is a miss all the same, and counts for the unseen pairs.
            let of_unseen =
                || total - places.iter().map(|&place| (scores[place] - best).exp()).sum::<f32>();
            let own = truth.map_or_else(
                || of_unseen().max(1e-4).ln(),
                |(verb, noun)| scores[verb * nouns + noun] - best,
            );
            f64::from(total.ln() - own)
        };
        let prior_costs = point
            .iter()
            .zip(PRIORS)
            .map(|(value, (centre, spread))| ((value - centre) / spread).powi(2) / 2.0);
        samples.iter().map(log_loss).sum::<f64>() / CUTOFFS_PER_ACTION + prior_costs.sum::<f64>()
    };

    let mut point = PRIORS.map(|(centre, _)| centre);
    for halving in 0..HALVINGS {
        let steps = PRIORS.map(|(_, spread)| spread / f64::from(1 << halving));
        point = descend(point, steps, &mut cost);
        counter(fitting.observer, "blending")(halving + 1, HALVINGS)?;
    }
    Ok(blend_at(point))
}

/// Steps along each axis in turn for as long as `cost` falls. The first two stay at 0 or above.
fn descend(
    mut point: [f64; 3],
    steps: [f64; 3],
    cost: &mut impl FnMut([f64; 3]) -> f64,
) -> [f64; 3] {
    let (mut least, mut has_moved) = (cost(point), true);
    while std::mem::take(&mut has_moved) {
        for (axis, sign) in [0, 1, 2].into_iter().flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
            let mut next = point;
            next[axis] += sign * steps[axis];
            let own = if axis < 2 && next[axis] < 0.0 { f64::INFINITY } else { cost(next) };
            if own < least {
                (point, least, has_moved) = (next, own, true);
            }
        }
    }
    point
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descent_finds_the_least_cost_with_no_negative_weight() {
        let mut cost =
            |[a, b, c]: [f64; 3]| (a + 2.0).powi(2) + (b - 5.0).powi(2) + (c + 3.0).powi(2);
        assert_eq!(descend([1.0; 3], [1.0; 3], &mut cost), [0.0, 5.0, -3.0]);
    }
}
