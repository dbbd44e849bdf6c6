//! These tests compare each method of convolution, on every kernel and in every format, with the
//! same patches multiplied in f64.

use proptest::prelude::*;

use crate::filter::Method;
use crate::testing::{relative_error, seeded};
use crate::tests::{FORMATS, exactly, gaussian, layer};
use crate::*;

/// Each patch of the maps, as [taps, channels].
fn patches(filter: &Filter, (x, extent): (&[f32], Extent)) -> Vec<f32> {
    let (Filter { side, stride, padding, .. }, Extent { height, width, channels }) =
        (filter, extent);
    let starts = |size: usize| (0..=size + 2 * padding - side).step_by(*stride);
    let mut patches = Vec::new();
    for (top, left) in starts(height).flat_map(|top| starts(width).map(move |left| (top, left))) {
        for tap in 0..side * side {
            let [down, across] =
                [top + tap / side, left + tap % side].map(|at| at.wrapping_sub(*padding));
            let is_inside = down < height && across < width;
            let value =
                |at| if is_inside { x[(down * width + across) * channels + at] } else { 0.0 };
            patches.extend((0..channels).map(value));
        }
    }
    patches
}

/// Gives the method that was used in f32. Each result is added to a 1.
fn check(filter: &Filter, as_dense: &Affine<Vec<f32>>, extent: Extent, seed: u64) -> Method {
    let x: Vec<_> = gaussian(seed, "x", extent.values()).iter().map(|it| it.max(0.0)).collect();
    let expected = exactly(as_dense, &patches(filter, (&x, extent)));
    let methods = FORMATS.map(|(format, tolerance)| {
        let mut packer = Packer::default();
        let packed = PackedFilter::new(filter, format, &mut packer);
        let (arena, mut workspace) = (packer.finish().unwrap(), Workspace::default());
        for kernel in kernels() {
            let mut run = |threads, epilogue, before| {
                let mut y = vec![before; packed.output(extent).unwrap().values()];
                let processor = Processor::new(kernel, threads).unwrap();
                processor.convolve(
                    (&arena, &packed),
                    (&x, extent),
                    epilogue,
                    &mut y,
                    &mut workspace,
                );
                y
            };
            let stored = run(1, Epilogue::Store, f32::NAN);
            let error = relative_error(&stored, &expected);
            assert!(error < tolerance, "{} {format:?}: {error}", kernel.name());
            assert_eq!(run(3, Epilogue::Store, f32::NAN), stored);
            let added: Vec<_> = stored.iter().map(|value| (value + 1.0).max(0.0)).collect();
            assert_eq!(run(1, Epilogue::AddThenRelu, 1.0), added);
        }
        packed.method
    });
    methods[0]
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_convolution_is_right_at_any_size(
        (height, width) in (prop_oneof![5..12usize, 30..40usize], 5..14usize),
        (channels, outputs) in (prop_oneof![Just(3usize), 14..80usize], prop_oneof![Just(19usize), Just(32)]),
        (side, stride, is_padded) in (1..6usize, 1..4usize, any::<bool>()),
        seed: u64,
    ) {
        let (layer, padding) = (layer(seed, side * side * channels, outputs), if is_padded { side / 2 } else { 0 });
        let filter = Filter { layer, side, stride, padding, is_depthwise: false };
        check(&filter, &filter.layer, Extent { height, width, channels }, seed);
    }

    #[test]
    fn a_depthwise_convolution_is_right_at_any_size(
        (height, width, channels) in (1..24usize, 1..24usize, 1..50usize),
        (side, stride) in (prop_oneof![Just(3usize), Just(5)], 1..3usize),
        seed: u64,
    ) {
        let (taps, own) = (side * side, layer(seed, side * side, channels));
        let weight = |at: usize| match [at / channels / taps, at / channels % taps] {
            [output, tap] if output == at % channels => own.weight[output * taps + tap],
            _ => 0.0,
        };
        let dense = Affine { weight: (0..channels * taps * channels).map(weight).collect(), bias: own.bias.clone() };
        let filter = Filter { layer: own, side, stride, padding: side / 2, is_depthwise: true };
        check(&filter, &dense, Extent { height, width, channels }, seed);
    }
}

#[test]
fn winograds_method_is_right_with_either_patch_and_over_several_bands() {
    for (height, width, channels, outputs, patch_side) in [
        (1, 1, 32, 16, 6),
        (7, 9, 48, 19, 6),
        (30, 33, 32, 48, 6),
        (15, 16, 144, 35, 4),
        (2, 1, 144, 32, 4),
    ] {
        let layer = layer(0, 9 * channels, outputs);
        let filter = Filter { layer, side: 3, stride: 1, padding: 1, is_depthwise: false };
        let method = check(&filter, &filter.layer, Extent { height, width, channels }, 0);
        assert!(matches!(method, Method::Winograd { side } if side == patch_side));
    }
}
