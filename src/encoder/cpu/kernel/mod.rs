//! The arithmetic of the CPU encoder: one file for each instruction set, chosen at run time.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;
#[cfg(test)]
mod tests;

use super::packed::Panels;
use crate::model::{Affine, WINDOW};
use crate::{Error, Result};

/// Matrices are row-major. A row's result never depends on the rows that come with it.
pub trait Kernel: Sync {
    fn name(&self) -> &'static str;

    /// `y = x Wᵀ + b`, for any number of rows.
    fn linear(&self, layer: Panels, x: &[f32], y: &mut [f32]);

    fn layer_norm(&self, norm: &Affine<Vec<f32>>, x: &[f32], y: &mut [f32]);

    /// The exact GELU, with erf, in place.
    fn gelu(&self, values: &mut [f32]);

    /// Mixes `qkv` [WINDOW, 3 × width] into `mixed` [WINDOW, width]. `key_bias` is added to
    /// every query's logits, and is finite for at least one key.
    fn attention(&self, qkv: &[f32], key_bias: &[f32; WINDOW], heads: usize, mixed: &mut [f32]);
}

/// Every kernel that this CPU can run, fastest first. The test suite runs them all.
pub fn kernels() -> Vec<&'static dyn Kernel> {
    let mut kernels: Vec<&dyn Kernel> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    kernels.extend(avx2::detect());
    kernels.extend([&portable::Portable as &dyn Kernel]);
    kernels
}

/// The kernel called `name`, or the fastest.
pub fn choose_kernel(name: Option<&str>) -> Result<&'static dyn Kernel> {
    let kernels = kernels();
    let is_wanted = |kernel: &&dyn Kernel| name.is_none_or(|name| name == kernel.name());
    kernels.iter().copied().find(is_wanted).ok_or_else(|| {
        let names: Vec<_> = kernels.iter().map(|kernel| kernel.name()).collect();
        let cause = format!("this CPU has no kernel `{}`", name.unwrap_or_default());
        Error::new(cause, format!("Use {}", names.join(" or "))).into_usage()
    })
}

/// Those of this CPU that matter to neural networks, whether or not a kernel uses them.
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
