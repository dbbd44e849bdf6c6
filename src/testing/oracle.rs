//! The method on one whole clip, in f64 and as plainly as it can be written.

use crate::model::{Affine, Model, WINDOW};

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

pub fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

pub fn linear(layer: &Layer, x: &[f64]) -> Vec<f64> {
    let rows = layer.weight.chunks(x.len()).zip(layer.bias);
    rows.map(|(row, &bias)| dot(&widen(row), x) + f64::from(bias)).collect()
}

pub fn layer_norm(norm: &Layer, x: &[f64]) -> Vec<f64> {
    let mean = x.iter().sum::<f64>() / x.len() as f64;
    let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / x.len() as f64;
    let (gain, shift) = (widen(norm.weight), widen(norm.bias));
    (0..x.len()).map(|i| (x[i] - mean) / (variance + 1e-5).sqrt() * gain[i] + shift[i]).collect()
}

pub fn gelu(x: f64) -> f64 {
    0.5 * x * (1.0 + libm::erf(x / 2f64.sqrt()))
}

pub fn attention(qkv: &[Vec<f64>], key_bias: &[f64], heads: usize) -> Vec<Vec<f64>> {
    let width = qkv[0].len() / 3;
    let size = width / heads;
    let mix = |query: usize, head: usize| {
        let part = move |j: usize, third: usize| &qkv[j][third * width + head * size..][..size];
        let logit = |j| dot(part(query, 0), part(j, 1)) / (size as f64).sqrt() + key_bias[j];
        let shares = softmax(&(0..qkv.len()).map(logit).collect::<Vec<_>>());
        (0..size).map(move |i| (0..qkv.len()).map(|j| shares[j] * part(j, 2)[i]).sum())
    };
    (0..qkv.len()).map(|query| (0..heads).flat_map(|head| mix(query, head)).collect()).collect()
}

fn perceptron(first: &Layer, second: &Layer, x: &[f64]) -> Vec<f64> {
    linear(second, &linear(first, x).into_iter().map(gelu).collect::<Vec<_>>())
}

fn softmax(logits: &[f64]) -> Vec<f64> {
    let total: f64 = logits.iter().map(|logit| logit.exp()).sum();
    logits.iter().map(|logit| logit.exp() / total).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn sum(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
