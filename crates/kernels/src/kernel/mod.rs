//! This module holds the arithmetic of the CPU back end. Each instruction set has a file, and one
//! is chosen at run time.
//!
//! An instruction set gives the few inner loops of [`Instructions`]. The rest is plain Rust, which
//! is always inlined, so that each set compiles and vectorises its own copy.
#![allow(unsafe_code)]

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod depthwise;
mod elementwise;
mod instructions;
#[cfg(target_arch = "aarch64")]
mod neon;
mod output;
mod pool;
mod portable;
mod product;
mod rounding;
mod tile;
mod winograd;

use std::ops::Range;

pub use attention::{Attention, AttentionScratch, Sequences};
pub use depthwise::Depthwise;
pub use elementwise::Norm;
pub use output::{Epilogue, Output};
pub use pool::Pool;
pub use product::{Inputs, Product, Rows, Steps};
pub use rounding::{ROTATED_ROWS, Strided};
pub use tile::{LARGE_PANELS, LARGE_ROWS, Runs};
pub use winograd::{POINTS, Winograd};

use self::instructions::Instructions;
use super::maps::Extent;
use super::packed::Line;

/// The operations as compiled for one instruction set, which this CPU is known to have.
#[derive(Clone, Copy)]
pub struct Kernel(pub(crate) &'static dyn Operations);

impl Kernel {
    /// The fastest kernel that this CPU runs.
    pub fn fastest() -> Self {
        kernels()[0]
    }

    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Normalises each row of `x` into `y`.
    pub fn layer_norm(self, norm: &Norm, x: &[f32], y: &mut [f32]) {
        norm.check_sizes(x, y);
        self.0.layer_norm(norm, x, y);
    }

    pub fn variance(self, values: &[f32]) -> f32 {
        self.0.variance(values)
    }

    /// Applies the exact GELU, with erf, in place.
    pub fn gelu(self, values: &mut [f32]) {
        self.0.gelu(values);
    }
}

/// Each instruction set compiles its own copy of these operations. Matrices are row-major.
pub(crate) trait Operations: Sync {
    fn name(&self) -> &'static str;

    /// Computes one or two of a product's panels.
    ///
    /// # Safety
    ///
    /// It writes to the output without a lock, so no other call at that time may have the same
    /// rows of the same panel.
    unsafe fn multiply(&self, product: &Product, panels: Range<usize>);

    /// Computes these `lines` of one panel of the output. `copy` is scratch memory.
    ///
    /// # Safety
    ///
    /// As for [`multiply`](Self::multiply).
    unsafe fn filter_channels(
        &self,
        depthwise: &Depthwise,
        lines: Range<usize>,
        panel: usize,
        copy: &mut [Line],
    );

    /// Writes the `inputs` that [`multiply_patches`](Self::multiply_patches) takes.
    fn transform_patches(&self, winograd: &Winograd, patches: Range<usize>, inputs: &mut [Line]);

    /// Computes some patches of one or two panels. `sums` is scratch memory.
    ///
    /// # Safety
    ///
    /// As for [`multiply`](Self::multiply).
    unsafe fn multiply_patches(
        &self,
        winograd: &Winograd,
        patches_and_panels: (Range<usize>, Range<usize>),
        inputs: &[Line],
        sums: &mut [Line],
    );

    /// Computes one head of one sequence.
    ///
    /// # Safety
    ///
    /// Tasks write to the output without a lock, so those that run at one time must be different.
    unsafe fn attend(&self, attention: &Attention, task: usize, scratch: &mut AttentionScratch);

    fn layer_norm(&self, norm: &Norm, x: &[f32], y: &mut [f32]);

    fn variance(&self, values: &[f32]) -> f32;

    /// Gives `line` the output's line at `row`.
    fn pool(&self, pool: Pool, maps: (&[f32], Extent), row: usize, line: &mut [f32]);

    /// Takes only one row in `every`.
    fn column_means(&self, matrix: &[f32], every: usize, means: &mut [f32]);

    fn gelu(&self, values: &mut [f32]);

    /// Rotates as many rows for int8 as fill `rotated`, and gives the step that suits them all.
    /// `shifts` are added to each row once it has its signs, and are as long as a rotated row.
    fn rotate(&self, rows: Strided, shifts: &[Line], rotated: &mut [Line]) -> f32;

    fn round(&self, lines: &[Line], step: f32, bytes: &mut [u8]);

    /// Rotates and rounds one row for each of `steps`. `rotated` is scratch memory.
    fn quantise(
        &self,
        rows: Strided,
        shifts: &[Line],
        rotated: &mut [Line],
        bytes: &mut [u8],
        steps: &mut [f32],
    );
}

/// Makes [`Operations`] of some [`Instructions`]. A value of the type must prove that the CPU has
/// the `features`.
macro_rules! implement_kernel {
    ($type:ty, $name:expr $(, $features:literal)?) => {
        const _: () = {
            use std::ops::Range;

            use $crate::kernel::*;

            impl Operations for $type {
                fn name(&self) -> &'static str {
                    $name
                }

                implement_kernel!(@method $type, [$($features)?], [unsafe] product::run => multiply(product: &Product, panels: Range<usize>));
                implement_kernel!(@method $type, [$($features)?], [unsafe] depthwise::run => filter_channels(depthwise: &Depthwise, lines: Range<usize>, panel: usize, copy: &mut [Line]));
                implement_kernel!(@method $type, [$($features)?], [] winograd::transform => transform_patches(winograd: &Winograd, patches: Range<usize>, inputs: &mut [Line]));
                implement_kernel!(@method $type, [$($features)?], [unsafe] winograd::multiply => multiply_patches(winograd: &Winograd, task: (Range<usize>, Range<usize>), inputs: &[Line], sums: &mut [Line]));
                implement_kernel!(@method $type, [$($features)?], [unsafe] attention::run => attend(attention: &Attention, task: usize, scratch: &mut AttentionScratch));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::layer_norm => layer_norm(norm: &Norm, x: &[f32], y: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] pool::run => pool(window: Pool, maps: (&[f32], Extent), row: usize, line: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::variance => variance(values: &[f32]) -> f32);
                implement_kernel!(@method $type, [$($features)?], [] elementwise::column_means => column_means(matrix: &[f32], every: usize, means: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::gelu_in_place => gelu(values: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] rounding::rotate => rotate(rows: Strided, shifts: &[Line], rotated: &mut [Line]) -> f32);
                implement_kernel!(@method $type, [$($features)?], [] rounding::round => round(lines: &[Line], step: f32, bytes: &mut [u8]));
                implement_kernel!(@method $type, [$($features)?], [] rounding::quantise => quantise(rows: Strided, shifts: &[Line], rotated: &mut [Line], bytes: &mut [u8], steps: &mut [f32]));
            }
        };
    };
    (@method $type:ty, [$($features:literal)?], [$($safety:tt)?] $body:path => $method:ident($($name:ident: $kind:ty),*) $(-> $result:ty)?) => {
        $($safety)? fn $method(&self, $($name: $kind),*) $(-> $result)? {
            $(#[target_feature(enable = $features)])?
            unsafe fn compiled($($name: $kind,)* instructions: $type) $(-> $result)? {
                // An unsafe body has the contract of the method that it stands for.
                $($safety)? { $body($($name,)* instructions) }
            }
            // SAFETY: `self` proves that the CPU has the features.
            unsafe { compiled($($name,)* *self) }
        }
    };
}
use implement_kernel;

/// Every kernel that this CPU can run, fastest first. The test suite runs them all.
pub fn kernels() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    #[cfg(target_arch = "x86_64")]
    kernels.extend(avx512::detect().into_iter().chain(avx2::detect()));
    #[cfg(target_arch = "aarch64")]
    kernels.extend(neon::detect());
    kernels.extend([Kernel(&portable::Portable)]);
    kernels
}

/// The instruction sets of this CPU that matter to neural networks, whether or not a kernel uses
/// them.
pub fn instruction_sets() -> Vec<&'static str> {
    #[cfg(target_arch = "x86_64")]
    let all = [
        ("avx2", is_x86_feature_detected!("avx2")),
        ("fma", is_x86_feature_detected!("fma")),
        ("f16c", is_x86_feature_detected!("f16c")),
        ("avx512f", is_x86_feature_detected!("avx512f")),
        ("avx512vnni", is_x86_feature_detected!("avx512vnni")),
    ];
    #[cfg(target_arch = "aarch64")]
    let all = [
        ("neon", std::arch::is_aarch64_feature_detected!("neon")),
        ("dotprod", std::arch::is_aarch64_feature_detected!("dotprod")),
    ];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let all: [(&str, bool); 0] = [];
    all.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect()
}
