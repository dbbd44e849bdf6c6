//! This is the method on one whole clip, in f64 and as plainly as it can be written. Tests hold the
//! engine's predictions to it.

use forelook_kernels::Affine;
use forelook_kernels::testing::oracle::softmax;
pub use forelook_kernels::testing::oracle::{attention, gelu, layer_norm, linear, widen};

use crate::{Model, WINDOW};

type Layer<'a> = Affine<&'a [f32]>;

pub struct Answer {
    /// The probability of each pair, as [verbs, nouns].
    pub pairs: Vec<f64>,
    pub reliability: Vec<f64>,
}

/// `None` in `clip` is a padded position.
pub fn predict(model: &Model, clip: &[Option<&[f32]>; WINDOW]) -> Answer {
    let (shape, layers) = (model.shape(), model.weights.layers());
    let embed = |(frame, position): (&Option<&[f32]>, &[f32])| {
        let input = frame.map_or(vec![0.0; shape.dim], widen);
        sum(&linear(&layers.input, &input), &widen(position))
    };
    let mut x: Vec<_> = clip.iter().zip(layers.position.chunks(shape.width)).map(embed).collect();
    let score = |j: usize| match (clip[j], &layers.trs) {
        (None, _) => 1.0,
        (_, None) => 0.0,
        (_, Some(trs)) => 1.0 / (1.0 + (-perceptron(&trs.fc1, &trs.fc2, &x[j])[0]).exp()),
    };
    let suppression: Vec<f64> = (0..WINDOW).map(score).collect();

    for block in &layers.blocks {
        let beta = f64::from(block.beta[0]).exp().ln_1p();
        let bias = |j: usize| clip[j].map_or(f64::NEG_INFINITY, |_| -beta * suppression[j]);
        let key_bias: Vec<f64> = (0..WINDOW).map(bias).collect();
        let qkv: Vec<_> =
            x.iter().map(|x| linear(&block.qkv, &layer_norm(&block.norm1, x))).collect();
        for (x, mixed) in x.iter_mut().zip(attention(&qkv, &key_bias, shape.heads)) {
            *x = sum(x, &linear(&block.out, &mixed));
            *x = sum(x, &perceptron(&block.ff1, &block.ff2, &layer_norm(&block.norm2, x)));
        }
    }

    let reliability: Vec<f64> = suppression.iter().map(|s| 1.0 - s).collect();
    let total = reliability.iter().sum::<f64>() + 1e-6;
    let h: Vec<_> = x.iter().map(|x| layer_norm(&layers.norm, x)).collect();
    let pool = |i: usize| (0..WINDOW).map(|j| reliability[j] * h[j][i]).sum::<f64>() / total;
    let pooled: Vec<f64> = (0..shape.width).map(pool).collect();
    let [verbs, nouns] = [&layers.verb, &layers.noun].map(|head| softmax(&linear(head, &pooled)));
    let score = |(pair, &graph): (usize, &f32)| {
        let (verb, noun) = (verbs[pair / shape.nouns], nouns[pair % shape.nouns]);
        verb.ln() + noun.ln() + model.metadata.lambda * f64::from(graph)
    };
    let scores: Vec<f64> = model.graph.values.iter().enumerate().map(score).collect();
    Answer { pairs: softmax(&scores), reliability }
}

fn perceptron(first: &Layer, second: &Layer, x: &[f64]) -> Vec<f64> {
    linear(second, &linear(first, x).into_iter().map(gelu).collect::<Vec<_>>())
}

fn sum(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
