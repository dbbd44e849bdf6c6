//! Each operation is written here in f64, as plainly as it can be. Tests hold the kernels to these.

use crate::Affine;

type Layer<'a> = Affine<&'a [f32]>;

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

pub fn softmax(logits: &[f64]) -> Vec<f64> {
    let total: f64 = logits.iter().map(|logit| logit.exp()).sum();
    logits.iter().map(|logit| logit.exp() / total).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
