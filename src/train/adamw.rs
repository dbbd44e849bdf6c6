//! The AdamW optimiser, with gradient clipping. It is written here because a checkpoint must hold
//! the optimiser's state, and the one in `tch` can neither give up its state nor take it back.

use tch::Tensor;

use super::checkpoint::Moments;
use crate::recipe::OptimiserSettings;
use crate::torch::{Network, Result, to_values};

const MEAN_DECAY: f64 = 0.9;
const SQUARE_DECAY: f64 = 0.999;
const EPSILON: f64 = 1e-8;

pub struct AdamW {
    slots: Vec<Slot>,
    steps: u64,
    learning_rate: f64,
    weight_decay: f64,
    gradient_clip: f64,
}

struct Slot {
    parameter: Tensor,
    mean: Tensor,
    /// The decaying sum of squared gradients. It is Adam's second moment divided by
    /// `1 - SQUARE_DECAY`, and keeping it so saves a pass over the tensor.
    squares: Tensor,
}

impl AdamW {
    pub fn new(
        network: &Network,
        moments: Option<&Moments>,
        settings: &OptimiserSettings,
    ) -> Result<Self> {
        let mut start = 0;
        let slot = |parameter: &Tensor| -> Result<Slot> {
            let own = start..start + parameter.numel();
            start = own.end;
            let restore = |flat: Option<&Vec<f32>>| match flat {
                Some(flat) => network.upload(&flat[own.clone()], &parameter.size()),
                None => Ok(parameter.f_zeros_like()?),
            };
            Ok(Slot {
                parameter: parameter.f_detach()?,
                mean: restore(moments.map(|moments| &moments.mean))?,
                squares: restore(moments.map(|moments| &moments.squares))?,
            })
        };
        let slots = network.parameters().iter().map(slot).collect::<Result<_>>()?;
        let OptimiserSettings { learning_rate, weight_decay, gradient_clip, .. } = *settings;
        let steps = moments.map_or(0, |moments| moments.steps);
        Ok(Self { slots, steps, learning_rate, weight_decay, gradient_clip })
    }

    /// `gradients` are scaled together first, so that their joint norm is at most `gradient_clip`.
    pub fn step(&mut self, gradients: &[Tensor]) -> Result<()> {
        let _no_gradients = tch::no_grad_guard();
        let norms = gradients.iter().map(Tensor::f_norm);
        let norms = norms.collect::<std::result::Result<Vec<_>, _>>()?;
        let norm = Tensor::f_stack(&norms, 0)?.f_norm()?.f_add_scalar(1e-6)?;
        let clip = norm.f_reciprocal()?.f_mul_scalar(self.gradient_clip)?.f_clamp_max(1.0)?;

        self.steps += 1;
        let bias_correction = |decay: f64| 1.0 - decay.powf(self.steps as f64);
        let root_scale = ((1.0 - SQUARE_DECAY) / bias_correction(SQUARE_DECAY)).sqrt();
        let divisor_scale = -root_scale * bias_correction(MEAN_DECAY) / self.learning_rate;
        let kept = 1.0 - self.learning_rate * self.weight_decay;
        for (Slot { parameter, mean, squares }, gradient) in self.slots.iter_mut().zip(gradients) {
            // Each tensor is finished in place before the next, so that it stays in the CPU's cache.
            let gradient = gradient.f_mul(&clip)?;
            let mean = mean.f_lerp_(&gradient, 1.0 - MEAN_DECAY)?;
            let squares = squares.f_mul_scalar_(SQUARE_DECAY)?.f_addcmul_(&gradient, &gradient)?;
            let mut divisor = squares.f_sqrt_out(&gradient)?;
            let divisor =
                divisor.f_add_scalar_(EPSILON / root_scale)?.f_mul_scalar_(divisor_scale)?;
            let _same_tensor = parameter.f_mul_scalar_(kept)?.f_addcdiv_(&mean, &divisor)?;
        }
        Ok(())
    }

    pub fn moments(&self) -> Result<Moments> {
        let flat = |part: fn(&Slot) -> &Tensor| -> Result<_> {
            let each = self.slots.iter().map(|slot| to_values(part(slot)));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        };
        Ok(Moments {
            steps: self.steps,
            mean: flat(|slot| &slot.mean)?,
            squares: flat(|slot| &slot.squares)?,
        })
    }
}
