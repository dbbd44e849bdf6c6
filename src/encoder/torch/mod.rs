//! The encoder on libtorch, for a GPU or the CPU.

mod device;
mod network;

pub use device::{find, tch_device, thread_count, use_threads};
pub use network::{Mode, Network, Output, linear, to_values};

use super::{Encoder, Logits, Precision, Target, Window};
use crate::model::{WINDOW, Weights};
use crate::{Error, Result};

/// As checked when this was built.
pub fn version() -> Result<&'static str> {
    Ok(env!("FORELOOK_LIBTORCH_VERSION"))
}

/// A GPU's step is bound by launching kernels, so this many windows cost about what one does.
const GPU_BATCH: usize = 32;

pub fn encoder(
    weights: &Weights,
    target: Target,
    precision: Precision,
    threads: usize,
) -> Result<Box<dyn Encoder>> {
    let mut network = Network::new(weights, target, Mode::Infer)?;
    network.hold_blocks_as(kind(precision))?;
    let fixed_batch = (target != Target::Cpu).then_some(GPU_BATCH);
    Ok(Box::new(TorchEncoder { network, threads, fixed_batch }))
}

pub fn kind(precision: Precision) -> tch::Kind {
    if precision == Precision::F32 { tch::Kind::Float } else { tch::Kind::Half }
}

struct TorchEncoder {
    network: Network,
    threads: usize,
    /// libtorch picks its kernels by size, and they round differently. Filling every batch to one
    /// size keeps a window's result its own, and leaves one size to warm up.
    fixed_batch: Option<usize>,
}

impl Encoder for TorchEncoder {
    fn encode(&mut self, windows: &[&Window], logits: &mut [Logits]) -> Result<()> {
        use_threads(self.threads);
        let _no_gradients = tch::no_grad_guard();
        let size = self.fixed_batch.unwrap_or(windows.len());
        windows.chunks(size).zip(logits.chunks_mut(size)).try_for_each(|(windows, logits)| {
            self.encode_batch(&Vec::from_iter(windows.iter().copied().cycle().take(size)), logits)
        })
    }

    fn batch_size(&self) -> usize {
        self.fixed_batch.unwrap_or(1)
    }
}

impl TorchEncoder {
    fn encode_batch(&self, windows: &[&Window], logits: &mut [Logits]) -> Result<()> {
        let tokens: Vec<f32> = windows.iter().flat_map(|window| &window.tokens).copied().collect();
        let suppression: Vec<f32> = windows.iter().flat_map(|window| window.suppression).collect();
        let padded: Vec<bool> = windows.iter().flat_map(|window| window.padded).collect();

        let network = &self.network;
        let batch = windows.len() as i64;
        let (verbs, nouns) = network.encode(
            &network.upload(&tokens, &[batch, WINDOW as i64, -1])?,
            &network.upload(&suppression, &[batch, -1])?,
            &network.upload(&padded, &[batch, -1])?,
            Mode::Infer,
        )?;

        let (verbs, nouns, shape) = (to_values(&verbs)?, to_values(&nouns)?, network.shape());
        let rows = verbs.chunks(shape.verbs).zip(nouns.chunks(shape.nouns));
        for (logits, (verbs, nouns)) in logits.iter_mut().zip(rows) {
            logits.verbs.copy_from_slice(verbs);
            logits.nouns.copy_from_slice(nouns);
        }
        Ok(())
    }
}

#[doc(hidden)]
impl From<tch::TchError> for Error {
    fn from(error: tch::TchError) -> Self {
        // The lines after the first are a C++ stack trace.
        let message = error.to_string();
        Self::new(
            format!("libtorch failed: {}", message.lines().next().unwrap_or_default()),
            "If memory ran out, use a smaller `batch_size` or model, or another --device",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{SMALL, assert_close, gaussian, lively_model};

    #[test]
    fn batches_filled_to_one_size_give_each_window_its_own_result() {
        let weights = lively_model(SMALL, 0).weights;
        let windows = Vec::from_iter((0..7).map(|seed| Window {
            tokens: gaussian(seed, "tokens", WINDOW * SMALL.width),
            qkv: Vec::new(),
            suppression: [0.1; WINDOW],
            padded: [false; WINDOW],
        }));
        let [filled, plain] = [Some(4), None].map(|fixed_batch| {
            let network = Network::new(&weights, Target::Cpu, Mode::Infer).unwrap();
            let mut logits = vec![Logits::new(SMALL); windows.len()];
            TorchEncoder { network, threads: 1, fixed_batch }
                .encode(&Vec::from_iter(&windows), &mut logits)
                .unwrap();
            Vec::from_iter(logits.into_iter().flat_map(|logits| logits.verbs))
        });
        assert_close(&filled, &plain, 1e-5);
    }
}
