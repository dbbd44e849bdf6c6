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
mod elementwise;
#[cfg(target_arch = "aarch64")]
mod neon;
mod output;
mod portable;
mod product;
mod tile;

pub use attention::{Attention, AttentionScratch, Sequences};
pub use elementwise::Norm;
pub use product::{Epilogue, Inputs, Product, Rows};
pub use tile::{LARGE_PANELS, Runs, TILE_ROWS};

use self::tile::{Lookahead, Sums, Tile};
use super::packed::{ByteLine, HalfLine, Line, PANEL_WIDTH};
use super::quantise::{BLOCK, Span};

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

    /// `matrix` is row-major, and as wide as `means` is long.
    pub fn column_means(self, matrix: &[f32], means: &mut [f32]) {
        assert!(
            matrix.len().is_multiple_of(means.len()),
            "{} values are not rows of {}",
            matrix.len(),
            means.len()
        );
        self.0.column_means(matrix, means);
    }

    /// Applies the exact GELU, with erf, in place.
    pub fn gelu(self, values: &mut [f32]) {
        self.0.gelu(values);
    }
}

/// Each instruction set compiles its own copy of these operations. Matrices are row-major.
pub(crate) trait Operations: Sync {
    fn name(&self) -> &'static str;

    /// The number of tasks that this kernel cuts a product into.
    fn tasks(&self, product: &Product) -> usize;

    /// Computes one of the product's tasks.
    ///
    /// # Safety
    ///
    /// Tasks write to the product's output without a lock. Those that run at one time must all be
    /// different, and all be given to this kernel, since another cuts the product elsewhere.
    unsafe fn multiply(&self, product: &Product, task: usize);

    /// Computes one head of one sequence.
    ///
    /// # Safety
    ///
    /// Tasks write to the output without a lock, so those that run at one time must be different.
    unsafe fn attend(&self, attention: &Attention, task: usize, scratch: &mut AttentionScratch);

    fn layer_norm(&self, norm: &Norm, x: &[f32], y: &mut [f32]);

    fn variance(&self, values: &[f32]) -> f32;

    fn column_means(&self, matrix: &[f32], means: &mut [f32]);

    fn gelu(&self, values: &mut [f32]);

    /// Rotates whole blocks for int8, and gives what they then span.
    fn rotate(&self, values: &mut [f32]) -> Span;

    fn round(&self, values: &[f32], span: Span, bytes: &mut [u8]);
}

/// Each `sum` gives a tile's products with each panel's weights, added in the order of the inputs.
trait Instructions: Copy {
    /// Whether it has the registers for [`tile::LARGE_ROWS`] by [`tile::LARGE_PANELS`].
    const HAS_LARGE_TILES: bool = false;

    /// Computes `a × b + c`, fused where that is as fast.
    fn mul_add(a: f32, b: f32, c: f32) -> f32;

    #[inline(always)]
    fn mul_add_line(self, a: Line, b: Line, mut c: Line) -> Line {
        for at in 0..PANEL_WIDTH {
            c[at] = Self::mul_add(a[at], b[at], c[at]);
        }
        c
    }

    fn sum_f32<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[Line]; PANELS],
    ) -> Sums<ROWS, PANELS>;

    fn sum_f16<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<f32, ROWS>,
        panels: [&[HalfLine]; PANELS],
    ) -> Sums<ROWS, PANELS>;

    /// Sums a lone row, in any order. In the usual order, its two or four registers of sums would
    /// each wait for their own last step.
    #[inline(always)]
    fn sum_vector_f16(self, values: &[f32], weights: &[HalfLine], lookahead: Lookahead) -> Line {
        let tile = Tile { values, starts: [0], runs: Runs::single(values.len()), lookahead };
        self.sum_f16(&tile, [weights])[0][0]
    }

    fn sum_int8<const ROWS: usize, const PANELS: usize>(
        self,
        tile: &Tile<u8, ROWS>,
        panels: [&[ByteLine]; PANELS],
    ) -> Sums<ROWS, PANELS>;

    /// Multiplies by the signs, and then by Sylvester's Hadamard matrix.
    fn rotate_block(self, block: &mut [f32; BLOCK]);
}

/// Makes [`Operations`] of some [`Instructions`]. A value of the type must prove that the CPU has
/// the `features`.
macro_rules! implement_kernel {
    ($type:ty, $name:expr $(, $features:literal)?) => {
        const _: () = {
            use $crate::kernel::*;
            use $crate::quantise::Span;

            impl Operations for $type {
                fn name(&self) -> &'static str {
                    $name
                }

                fn tasks(&self, product: &Product) -> usize {
                    product.tasks::<Self>()
                }

                implement_kernel!(@method $type, [$($features)?], [unsafe] product::run => multiply(product: &Product, task: usize));
                implement_kernel!(@method $type, [$($features)?], [unsafe] attention::run => attend(attention: &Attention, task: usize, scratch: &mut AttentionScratch));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::layer_norm => layer_norm(norm: &Norm, x: &[f32], y: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::variance => variance(values: &[f32]) -> f32);
                implement_kernel!(@method $type, [$($features)?], [] elementwise::column_means => column_means(matrix: &[f32], means: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::gelu_in_place => gelu(values: &mut [f32]));
                implement_kernel!(@method $type, [$($features)?], [] elementwise::rotate => rotate(values: &mut [f32]) -> Span);
                implement_kernel!(@method $type, [$($features)?], [] elementwise::round => round(values: &[f32], span: Span, bytes: &mut [u8]));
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
