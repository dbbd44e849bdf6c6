//! The encoder on libtorch, for a GPU or the CPU.

mod device;
mod network;

pub use device::{find, tch_device, thread_count, use_threads};
pub use network::{Mode, Network, Output, linear, to_values};

use super::{Encoder, Logits, Target, Window};
use crate::model::{WINDOW, Weights};
use crate::{Error, Result};

/// As checked when this was built.
pub fn version() -> Result<&'static str> {
    Ok(env!("FORELOOK_LIBTORCH_VERSION"))
}

/// Builds the encoder and runs it once, so that the first real frame does not pay for set-up.
pub fn encoder(weights: &Weights, target: Target, threads: usize) -> Result<Box<dyn Encoder>> {
    let network = Network::new(weights, target, Mode::Infer)?;
    let mut encoder = TorchEncoder { network, threads };
    let blank = Window { padded: [false; WINDOW], ..Window::new(weights.shape()) };
    encoder.encode(&[blank], &mut [Logits::new(weights.shape())])?;
    Ok(Box::new(encoder))
}

struct TorchEncoder {
    network: Network,
    threads: usize,
}

impl Encoder for TorchEncoder {
    fn encode(&mut self, windows: &[Window], logits: &mut [Logits]) -> Result<()> {
        use_threads(self.threads);
        let _no_gradients = tch::no_grad_guard();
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
