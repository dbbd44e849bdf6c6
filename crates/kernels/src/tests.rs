//! These tests compare every kernel that this CPU runs, in every weight format, with the same
//! operation in f64. They also check that sizes which do not fit are refused.

use proptest::prelude::*;
use rand::SeedableRng;
use rand_distr::{Distribution, StandardNormal};

use super::quantise::{self, GROUP_LINES};
use super::*;
use crate::WeightFormat::{F16, F32, Int8};
use crate::testing::{assert_close, oracle, relative_error, seeded};

const NORM_EPSILON: f32 = 1e-5;
/// The error that each format may have, as a share of the result's length.
pub const FORMATS: [(WeightFormat, f64); 3] = [(F32, 2e-6), (F16, 6e-4), (Int8, 0.035)];
const EPILOGUES: [Epilogue; 5] =
    [Epilogue::Store, Epilogue::Gelu, Epilogue::Relu, Epilogue::Add, Epilogue::AddThenRelu];

pub fn gaussian(seed: u64, purpose: &str, count: usize) -> Vec<f32> {
    let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(crc32fast::hash(purpose.as_bytes()).into());
    StandardNormal.sample_iter(generator).take(count).collect()
}

pub fn layer(seed: u64, inputs: usize, outputs: usize) -> Affine<Vec<f32>> {
    let scale = (inputs as f32).sqrt().recip();
    let weight = gaussian(seed, "w", inputs * outputs).iter().map(|draw| draw * scale).collect();
    Affine { weight, bias: gaussian(seed, "b", outputs) }
}

fn alone(kernel: Kernel) -> Processor {
    Processor::new(kernel, 1).unwrap()
}

/// Each result starts as 1.
fn linear(
    processor: &Processor,
    layer: &Affine<Vec<f32>>,
    format: WeightFormat,
    epilogue: Epilogue,
    x: &[f32],
) -> Vec<f32> {
    let mut packer = Packer::default();
    let packed = packer.add(layer.borrowed(), format);
    let mut y = vec![1.0; x.len() * layer.bias.len().pow(2) / layer.weight.len()];
    processor.linear(
        packer.finish().unwrap().panels(packed),
        None,
        x,
        epilogue,
        &mut y,
        &mut Workspace::default(),
    );
    y
}

pub fn exactly(layer: &Affine<Vec<f32>>, x: &[f32]) -> Vec<f64> {
    let rows = x.chunks(layer.weight.len() / layer.bias.len());
    rows.flat_map(|row| oracle::linear(&layer.borrowed(), &oracle::widen(row))).collect()
}

#[test]
fn the_fastest_kernel_is_chosen() {
    let has = |name| instruction_sets().contains(&name);
    let choices = [
        (has("avx512f") && has("avx512vnni"), "avx512"),
        (has("avx2") && has("fma") && has("f16c"), "avx2"),
        (has("dotprod"), "neon-dotprod"),
        (has("neon"), "neon"),
    ];
    let expected =
        choices.into_iter().find(|(is_there, _)| *is_there).map_or("portable", |(_, name)| name);
    assert_eq!(Kernel::fastest().name(), expected);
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

#[test]
fn each_finish_is_applied_to_whole_and_part_panels() {
    // Of three panels, the last has no partner in a large tile, and must still be added only once.
    let (layer, x) = (layer(0, 9, 37), gaussian(0, "x", 17 * 9));
    for (processor, (format, _)) in
        kernels().into_iter().flat_map(|kernel| FORMATS.map(|each| (alone(kernel), each)))
    {
        let plain = oracle::widen(&linear(&processor, &layer, format, Epilogue::Store, &x));
        let rules: [fn(f64) -> f64; 5] =
            [|y| y, oracle::gelu, |y| y.max(0.0), |y| y + 1.0, |y| (y + 1.0).max(0.0)];
        for (epilogue, rule) in EPILOGUES.into_iter().zip(rules) {
            let expected = plain.iter().copied().map(rule).collect::<Vec<_>>();
            assert_close(&linear(&processor, &layer, format, epilogue, &x), &expected, 1e-6);
        }
    }
}

#[test]
fn an_outlier_costs_int8_no_accuracy_elsewhere() {
    // Only the first input is large, and no output uses it.
    let (mut layer, mut x) = (layer(0, 256, 64), gaussian(0, "x", 256));
    layer.weight.iter_mut().step_by(256).for_each(|weight| *weight = 0.0);
    layer.bias.fill(0.0);
    x[0] = 50.0;
    for kernel in kernels() {
        let error = relative_error(
            &linear(&alone(kernel), &layer, Int8, Epilogue::Store, &x),
            &exactly(&layer, &x),
        );
        // Plain rounding to 7 bits would leave 0.12.
        assert!(error < 0.07, "{error}");
    }
}

#[test]
fn the_largest_weights_and_inputs_do_not_overflow_int8() {
    // The rotation makes a block of equal values of one that is zero after its first.
    let spike = |size: f32| (0..64).map(|at| if at == 0 { size } else { 0.0 }).collect::<Vec<_>>();
    for sign in [1.0, -1.0] {
        let layer = Affine { weight: [spike(sign), spike(0.0)].concat(), bias: vec![0.0] };
        let x = [spike(sign), spike(0.0), spike(-sign), spike(0.0)].concat();
        for kernel in kernels() {
            assert_close(
                &linear(&alone(kernel), &layer, Int8, Epilogue::Store, &x),
                &[1.0, -1.0],
                0.01,
            );
        }
    }
}

#[test]
fn no_precision_fails_on_zeros_or_on_extreme_sizes() {
    for (of_weights, of_inputs) in [(0.0, 1.0), (1.0, 0.0), (1e9, 1e6), (1e-12, 1e-6)] {
        let scaled =
            |values: Vec<f32>, by: f32| values.iter().map(|value| value * by).collect::<Vec<_>>();
        let layer =
            Affine { weight: scaled(layer(0, 40, 40).weight, of_weights), bias: vec![0.0; 40] };
        let x = scaled(gaussian(0, "x", 40), of_inputs);
        for (kernel, (format, tolerance)) in
            kernels().into_iter().flat_map(|kernel| FORMATS.map(|each| (kernel, each)))
        {
            let y = linear(&alone(kernel), &layer, format, Epilogue::Store, &x);
            assert!(relative_error(&y, &exactly(&layer, &x)) <= tolerance, "{format:?}: {y:?}");
        }
    }
}

/// The message of the panic that `work` must end in.
fn refusal(work: impl FnOnce()) -> String {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_err();
    let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
    literal.unwrap_or_else(|| *payload.downcast().unwrap())
}

#[test]
fn sizes_that_do_not_fit_are_refused_before_anything_is_written() {
    let filter =
        Filter { layer: layer(0, 9 * 16, 5), side: 3, stride: 1, padding: 0, is_depthwise: false };
    let plain = layer(0, 8, 5);
    let sequences =
        Sequences { count: 2, tokens: 3, queries: 3, width: 8, heads: 2, key_bias: None };
    for (kernel, (format, _)) in
        kernels().into_iter().flat_map(|kernel| FORMATS.map(|each| (kernel, each)))
    {
        let (processor, mut packer) = (Processor::new(kernel, 2).unwrap(), Packer::default());
        let (linear, packed) =
            (packer.add(plain.borrowed(), format), PackedFilter::new(&filter, format, &mut packer));
        let (arena, mut y) = (packer.finish().unwrap(), [7.0; 64]);
        let (x, workspace) = ([1.0; 1024], &mut Workspace::default());

        for (inputs, outputs, part) in [
            (15, 5, "not rows of 8"),
            (0, 0, "not rows"),
            (16, 9, "one row for each"),
            (16, 15, "one row for each"),
        ] {
            let message = refusal(|| {
                processor.linear(
                    arena.panels(linear),
                    None,
                    &x[..inputs],
                    Epilogue::Store,
                    &mut y[..outputs],
                    workspace,
                )
            });
            assert!(message.contains(part), "{message}");
        }
        for (sequences, inputs, outputs, part) in [
            (sequences, 143, 48, "qkv is not"),
            (sequences, 144, 47, "the output is not"),
            (Sequences { heads: 3, ..sequences }, 144, 48, "do not divide"),
            (Sequences { heads: 0, ..sequences }, 144, 48, "do not divide"),
            (Sequences { queries: 4, ..sequences }, 144, 64, "not among"),
            (Sequences { key_bias: Some(&[0.0; 5]), ..sequences }, 144, 48, "key bias"),
            // Its sizes wrap round to the right ones.
            (Sequences { count: usize::MAX / 2 + 3, ..sequences }, 144, 48, "qkv is not"),
        ] {
            let message =
                refusal(|| processor.attend(sequences, &x[..inputs], &mut y[..outputs], workspace));
            assert!(message.contains(part), "{message}");
        }
        for (side, channels, inputs, outputs, part) in [
            (4, 16, 255, 20, "the input is not"),
            (4, 8, 128, 20, "the input is not"),
            (4, 16, 256, 25, "the output is not"),
            (2, 16, 64, 5, "smaller"),
        ] {
            let input = (&x[..inputs], Extent { height: side, width: side, channels });
            let message = refusal(|| {
                processor.convolve(
                    (&arena, &packed),
                    input,
                    Epilogue::Store,
                    &mut y[..outputs],
                    workspace,
                )
            });
            assert!(message.contains(part), "{message}");
        }
        assert_eq!(y, [7.0; 64]);
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn linear_is_right_at_any_size_and_the_same_however_it_is_divided(
        rows in prop_oneof![4 => 1..24usize, 1 => 150..340usize],
        inputs in 1..150usize,
        outputs in 12..70usize,
        seed: u64,
    ) {
        let (layer, x) = (layer(seed, inputs, outputs), gaussian(seed, "x", rows * inputs));
        let expected = exactly(&layer, &x);
        for kernel in kernels() {
            for (format, tolerance) in FORMATS {
                let run = |processor, x| linear(&processor, &layer, format, Epilogue::Store, x);
                let together = run(Processor::new(kernel, 3).unwrap(), &x[..]);
                let error = relative_error(&together, &expected);
                prop_assert!(error < tolerance, "{} {format:?}: {error}", kernel.name());
                let (first, rest) = x.split_at(inputs);
                let parts = [first, rest].into_iter().filter(|part| !part.is_empty());
                prop_assert_eq!(together, parts.flat_map(|part| run(alone(kernel), part)).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn the_kernels_of_one_cpu_family_give_the_same_bits(rows in 1..24usize, inputs in 1..150usize, seed: u64) {
        let (layer, x) = (layer(seed, inputs, 37), gaussian(seed, "x", rows * inputs));
        // The portable one does not fuse its multiply-adds.
        let fused = kernels().into_iter().filter(|kernel| kernel.name() != "portable").collect::<Vec<_>>();
        for (format, _) in FORMATS {
            let run = |kernel| linear(&alone(kernel), &layer, format, Epilogue::Gelu, &x);
            for pair in fused.windows(2) {
                prop_assert_eq!(run(pair[0]), run(pair[1]));
            }
        }
    }

    #[test]
    fn a_lone_row_is_right_at_any_size(inputs in 1..70usize, seed: u64) {
        let (layer, x) = (layer(seed, inputs, 21), gaussian(seed, "x", inputs));
        for (format, tolerance) in &FORMATS[..2] {
            let mut packer = Packer::default();
            let (packed, arena) = (packer.add(layer.borrowed(), *format), packer.finish().unwrap());
            for kernel in kernels() {
                let mut y = [f32::NAN; 21];
                alone(kernel).float_linear(arena.panels(packed), &x, &mut y);
                prop_assert!(relative_error(&y, &exactly(&layer, &x)) < *tolerance);
            }
        }
    }

    #[test]
    fn no_eight_int8_weights_can_overflow_their_sum(channels in 1..200usize, bulge in 0f32..20.0, seed: u64) {
        let mut weights = gaussian(seed, "w", channels);
        weights[0] *= bulge;
        for group in quantise::weights(&weights, channels).0.chunks(4 * GROUP_LINES) {
            for (half, sign) in [(0, 1), (0, -1), (1, 1), (1, -1)] {
                let pairs = group.chunks(2).skip(half).step_by(2).flatten();
                let sum: i32 = pairs.map(|&weight| (sign * i32::from(weight)).max(0)).sum();
                prop_assert!(127 * sum <= i32::from(i16::MAX));
            }
        }
    }

    #[test]
    fn layer_norm_is_right_at_any_width(width in 3..80usize, offset in -5f32..5.0, seed: u64) {
        let norm = Affine { weight: gaussian(seed, "w", width), bias: gaussian(seed, "b", width) };
        let x: Vec<f32> = gaussian(seed, "x", 10 * width).iter().map(|x| x + offset).collect();
        let expected: Vec<f64> =
            x.chunks(width).flat_map(|row| oracle::layer_norm(&norm.borrowed(), &oracle::widen(row))).collect();
        for kernel in kernels() {
            let mut y = vec![f32::NAN; x.len()];
            kernel.layer_norm(&Norm::new(&norm.borrowed(), NORM_EPSILON), &x, &mut y);
            assert_close(&y, &expected, 2e-5);
        }
    }

    #[test]
    fn attention_is_right_with_any_keys_masked(
        (heads, head_width) in (1..5usize, 1..40usize),
        masked in prop::collection::vec(any::<bool>(), 1..40),
        seed: u64,
    ) {
        let (width, tokens, count) = (heads * head_width, masked.len(), 2);
        let (qkv, mut key_bias) = (gaussian(seed, "qkv", count * tokens * 3 * width), gaussian(seed, "bias", count * tokens));
        for key in (0..tokens).filter(|key| masked[*key] && *key != seed as usize % tokens) {
            key_bias[tokens + key] = f32::NEG_INFINITY;
        }
        let rows = qkv.chunks(3 * width).map(oracle::widen).collect::<Vec<_>>();
        let each = rows.chunks(tokens).zip(key_bias.chunks(tokens));
        let expected = each.flat_map(|(rows, bias)| oracle::attention(rows, &oracle::widen(bias), heads).concat()).collect::<Vec<_>>();
        for kernel in kernels() {
            let mut mixed = vec![f32::NAN; expected.len()];
            let sequences = Sequences { count, tokens, queries: tokens, width, heads, key_bias: Some(&key_bias) };
            Processor::new(kernel, 2).unwrap().attend(sequences, &qkv, &mut mixed, &mut Workspace::default());
            assert_close(&mixed, &expected, 1e-5);
        }
    }
}
