//! Every kernel that this CPU runs, against the same operation in f64.

use proptest::prelude::*;

use super::*;
use crate::encoder::cpu::Packer;
use crate::testing::{assert_close, gaussian, oracle, seeded};

fn linear(kernel: &dyn Kernel, layer: &Affine<&[f32]>, x: &[f32]) -> Vec<f32> {
    let mut packer = Packer::default();
    let place = packer.add(layer);
    let arena = packer.finish().unwrap();
    let panels = arena.panels(place);
    let mut y = vec![f32::NAN; x.len() / panels.inputs * panels.outputs];
    kernel.linear(panels, x, &mut y);
    y
}

#[cfg(target_arch = "x86_64")]
#[test]
fn avx2_is_chosen_wherever_the_cpu_has_it() {
    let has_it = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    assert_eq!(choose_kernel(None).unwrap().name(), if has_it { "avx2" } else { "portable" });
}

#[test]
fn gelu_is_exact_to_rounding_over_the_whole_line() {
    let near = (-1200..=1200).map(|step| step as f32 / 100.0);
    let inputs: Vec<f32> = near.chain([-1e9, -1e4, -1e-30, 1e-30, 1e4, 1e9]).collect();
    let expected: Vec<f64> = inputs.iter().map(|&x| oracle::gelu(x.into())).collect();
    for kernel in kernels() {
        let mut values = inputs.clone();
        kernel.gelu(&mut values);
        assert_close(&values, &expected, 1e-6);
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn linear_is_right_at_any_size(rows in 1..24usize, inputs in 1..70usize, outputs in 1..70usize, seed: u64) {
        let (weight, bias) = (gaussian(seed, "w", inputs * outputs), gaussian(seed, "b", outputs));
        let layer = Affine { weight: &weight[..], bias: &bias[..] };
        let x = gaussian(seed, "x", rows * inputs);
        let expected: Vec<f64> =
            x.chunks(inputs).flat_map(|row| oracle::linear(&layer, &oracle::widen(row))).collect();
        for kernel in kernels() {
            let together = linear(kernel, &layer, &x);
            assert_close(&together, &expected, 2e-5);
            let alone: Vec<f32> = x.chunks(inputs).flat_map(|row| linear(kernel, &layer, row)).collect();
            prop_assert_eq!(together, alone);
        }
    }

    #[test]
    fn layer_norm_is_right_at_any_width(width in 3..80usize, offset in -5f32..5.0, seed: u64) {
        let norm = Affine { weight: gaussian(seed, "w", width), bias: gaussian(seed, "b", width) };
        let borrowed = Affine { weight: &norm.weight[..], bias: &norm.bias[..] };
        let x: Vec<f32> = gaussian(seed, "x", WINDOW * width).iter().map(|x| x + offset).collect();
        let expected: Vec<f64> =
            x.chunks(width).flat_map(|row| oracle::layer_norm(&borrowed, &oracle::widen(row))).collect();
        for kernel in kernels() {
            let mut y = vec![f32::NAN; x.len()];
            kernel.layer_norm(&norm, &x, &mut y);
            assert_close(&y, &expected, 2e-5);
        }
    }

    #[test]
    fn attention_is_right_with_any_keys_masked(
        heads in 1..5usize,
        head_width in 1..40usize,
        masked: [bool; WINDOW],
        open in 0..WINDOW,
        seed: u64,
    ) {
        let width = heads * head_width;
        let qkv = gaussian(seed, "qkv", WINDOW * 3 * width);
        let bias = gaussian(seed, "bias", WINDOW);
        let key_bias: [f32; WINDOW] =
            std::array::from_fn(|key| if masked[key] && key != open { f32::NEG_INFINITY } else { bias[key] });
        let rows: Vec<_> = qkv.chunks(3 * width).map(oracle::widen).collect();
        let expected = oracle::attention(&rows, &oracle::widen(&key_bias), heads).concat();
        for kernel in kernels() {
            let mut mixed = vec![f32::NAN; WINDOW * width];
            kernel.attention(&qkv, &key_bias, heads, &mut mixed);
            assert_close(&mixed, &expected, 1e-5);
        }
    }
}
