//! This is the linear algebra of the memory: principal components and ridge regression.
//! Both are solved from running sums, so the rows can be added a part at a time.

use forelook_kernels::Affine;
use tch::{Device, Kind, Tensor};

use crate::torch::{Result, to_values};

/// This share of the mean variance is added to each variance. Otherwise whitening would magnify
/// directions that are empty only because there were few frames.
const VARIANCE_FLOOR: f64 = 0.05;

/// Sums over rows that each have a class, in float64 on the CPU.
pub struct Products {
    /// The sum of each row's outer product with itself, with shape [width, width].
    squares: Tensor,
    /// The sum of each class's rows, with shape [classes, width].
    by_class: Tensor,
    /// The number of rows in each class.
    counts: Tensor,
}

impl Products {
    pub fn new(width: usize, classes: usize) -> Result<Self> {
        let zeros = |dims: &[i64]| Tensor::f_zeros(dims, (Kind::Double, Device::Cpu));
        let (width, classes) = (width as i64, classes as i64);
        Ok(Self {
            squares: zeros(&[width, width])?,
            by_class: zeros(&[classes, width])?,
            counts: zeros(&[classes])?,
        })
    }

    /// `rows` has shape [classes.len(), width].
    pub fn add(&mut self, rows: &[f32], classes: &[usize]) -> Result<()> {
        let dims = [classes.len() as i64, self.squares.size2()?.0];
        let rows = Tensor::f_from_slice(rows)?.f_view(dims)?.f_to_kind(Kind::Double)?;
        let classes: Vec<i64> = classes.iter().map(|&class| class as i64).collect();
        let classes = Tensor::f_from_slice(&classes)?;
        let _same_tensors = (
            self.squares.f_addmm_(&rows.f_tr()?, &rows)?,
            self.by_class.f_index_add_(0, &classes, &rows)?,
            self.counts.f_index_add_(
                0,
                &classes,
                &Tensor::f_ones([dims[0]], (Kind::Double, Device::Cpu))?,
            )?,
        );
        Ok(())
    }

    /// Gives the projection onto the `count` largest components. Each is divided by its variance
    /// to the power `whitening`, and all together have variance 1.
    pub fn principal_components(&self, count: usize, whitening: f64) -> Result<Affine<Vec<f32>>> {
        let (mean, covariance) = self.mean_and_covariance()?;
        let (variances, directions) = covariance.f_linalg_eigh("L")?;
        let floor = VARIANCE_FLOOR * variances.f_mean(Kind::Double)?.f_double_value(&[])?;
        let largest = |all: Tensor| all.f_flip([0])?.f_narrow(0, 0, count as i64);
        let variances = largest(variances)?.f_clamp_min(0.0)?.f_add_scalar(floor.max(1e-20))?;
        let gains = variances.f_pow_tensor_scalar(-whitening)?;
        let spread = gains.f_square()?.f_dot(&variances)?.f_sqrt()?;
        let weight = largest(directions.f_tr()?)?.f_mul(&gains.f_div(&spread)?.f_unsqueeze(1)?)?;
        affine(&weight, &weight.f_mv(&mean)?.f_neg()?)
    }

    /// Fits, by least squares, a map from a row to 1 for its class and 0 for the others. The cost
    /// is the mean squared error over rows, plus `penalty` times the weights' squares.
    pub fn ridge(&self, penalty: f64) -> Result<Affine<Vec<f32>>> {
        let (mean, covariance) = self.mean_and_covariance()?;
        let rows = self.counts.f_sum(Kind::Double)?.f_clamp_min(1.0)?;
        let shares = self.counts.f_div(&rows)?;
        let with_classes = self.by_class.f_div(&rows)?.f_sub(&shares.f_outer(&mean)?)?;
        let _same_tensor = covariance.f_diagonal(0, 0, 1)?.f_add_scalar_(penalty)?;
        let factor = covariance.f_linalg_cholesky(false)?;
        let weight = with_classes.f_tr()?.f_cholesky_solve(&factor, false)?.f_tr()?;
        affine(&weight, &shares.f_sub(&weight.f_mv(&mean)?)?)
    }

    pub fn total_variance(&self) -> Result<f64> {
        Ok(self.mean_and_covariance()?.1.f_trace()?.f_double_value(&[])?)
    }

    fn mean_and_covariance(&self) -> Result<(Tensor, Tensor)> {
        let rows = self.counts.f_sum(Kind::Double)?.f_clamp_min(1.0)?;
        let mean = self.by_class.f_sum_dim_intlist(0, false, Kind::Double)?.f_div(&rows)?;
        let covariance = self.squares.f_div(&rows)?.f_sub(&mean.f_outer(&mean)?)?;
        Ok((mean, covariance))
    }
}

fn affine(weight: &Tensor, bias: &Tensor) -> Result<Affine<Vec<f32>>> {
    let values = |tensor: &Tensor| to_values(&tensor.f_to_kind(Kind::Float)?);
    Ok(Affine { weight: values(weight)?, bias: values(bias)? })
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    #[test]
    fn ridge_shrinks_the_slope_and_leaves_the_intercept_free() {
        let mut products = Products::new(1, 2).unwrap();
        products.add(&[4.0], &[0]).unwrap();
        products.add(&[], &[]).unwrap();
        products.add(&[6.0], &[1]).unwrap();
        // The variance is 1 and the covariance with each class is a half, so the slope is 0.5 / (1 + 1).
        let Affine { weight, bias } = products.ridge(1.0).unwrap();
        assert_close(&[weight, bias].concat(), &[-0.25, 0.25, 1.75, -0.75], 1e-6);
    }

    #[test]
    fn the_first_component_is_the_widest_direction_centred_and_at_unit_variance() {
        let mut products = Products::new(2, 1).unwrap();
        products.add(&[7.0, 0.0, 7.0, 40.0, 6.0, 20.0, 8.0, 20.0], &[0; 4]).unwrap();
        let Affine { weight, bias } = products.principal_components(1, 0.25).unwrap();
        let deviation = (200.0 + VARIANCE_FLOOR * 200.5 / 2.0).sqrt();
        let sign = weight[1].signum();
        assert_close(
            &[weight[0], sign * weight[1], sign * bias[0]],
            &[0.0, 1.0 / deviation, -20.0 / deviation],
            1e-6,
        );
    }
}
