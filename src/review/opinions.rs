//! A prediction blends what four parts of a model say. This gives each part's own likeliest actions,
//! so that a user can see which of them led to a mistake.

use forelook_core::encoder::Logits;
use forelook_core::engine::{Snapshot, score_pairs};
use forelook_core::follower::log_total;
use forelook_core::model::KNEE;
use forelook_core::{Action, Model};
use serde::Serialize;

const SHOWN: usize = 3;

/// These are places among a part's actions, each with its probability, best first.
type Likeliest = Vec<(usize, f32)>;

/// Only the logits are kept of the encoder and RVG, whose tables of pairs are worked out when asked for.
pub struct Opinions {
    logits: Logits,
    memory: Likeliest,
    follower: Likeliest,
}

/// A part that the model lacks has no actions.
#[derive(Serialize)]
pub struct NamedOpinions {
    encoder: Vec<Action>,
    rvg: Vec<Action>,
    memory: Vec<Action>,
    follower: Vec<Action>,
}

impl Opinions {
    pub fn of(model: &Model, snapshot: &Snapshot, logits: &Logits) -> Self {
        // A read-out is no logarithm, so it is bent and weighted as the blend does.
        let weight = model.memory.as_ref().map_or(0.0, |memory| memory.facts.blend.memory);
        let recalled = snapshot.recalled.iter().map(|score| weight * KNEE * (score / KNEE).asinh());
        Self {
            logits: logits.clone(),
            memory: likeliest(&recalled.collect::<Vec<_>>()),
            follower: likeliest(&snapshot.outlook.next),
        }
    }

    pub fn named(&self, model: &Model) -> NamedOpinions {
        let (verbs, nouns) = (model.verbs(), model.nouns());
        let name = |(verb, noun): (usize, usize), p| {
            Action::new(verbs[verb].clone(), nouns[noun].clone(), p)
        };
        let with_graph = |lambda| {
            let mut scores = vec![0.0; verbs.len() * nouns.len()];
            score_pairs(&self.logits, &model.graph.weighted(lambda), &mut scores);
            let pairs = likeliest(&scores).into_iter();
            pairs.map(|(pair, p)| name((pair / nouns.len(), pair % nouns.len()), p)).collect()
        };
        let remembered = model.memory.as_ref().map_or(&[][..], |memory| &memory.facts.actions);
        let followed = model.procedure.as_ref().map_or(&[][..], |it| &it.facts.actions);
        NamedOpinions {
            encoder: with_graph(0.0),
            rvg: with_graph(model.metadata.lambda),
            memory: self.memory.iter().map(|&(at, p)| name(remembered[at], p)).collect(),
            follower: self
                .follower
                .iter()
                .map(|&(at, p)| name(remembered[followed[at]], p))
                .collect(),
        }
    }
}

/// `scores` are logarithms, up to a constant. A tie goes to the first, as in the decoder.
fn likeliest(scores: &[f32]) -> Likeliest {
    let mut best = Likeliest::with_capacity(SHOWN + 1);
    for (at, &score) in scores.iter().enumerate() {
        if best.get(SHOWN - 1).is_none_or(|(_, least)| score > *least) {
            best.insert(best.partition_point(|(_, own)| *own >= score), (at, score));
            best.truncate(SHOWN);
        }
    }
    let total = log_total(scores);
    best.iter_mut().for_each(|(_, score)| *score = (*score - total).exp());
    best
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    #[test]
    fn the_likeliest_come_first_with_their_share_of_the_whole() {
        let (places, chances): (Vec<_>, Vec<_>) =
            likeliest(&[1.0f32, 4.0, 1.0, 2.0, 2.0].map(f32::ln)).into_iter().unzip();
        assert_eq!(places, [1, 3, 4]);
        assert_close(&chances, &[0.4, 0.2, 0.2], 1e-6);
        assert!(likeliest(&[]).is_empty());
    }
}
