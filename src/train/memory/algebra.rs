//! This is the linear algebra of the memory and the follower: principal components, ridge
//! regression and linear discriminants. All are solved from running sums, so the rows can be added a part at a time.

use forelook_kernels::Affine;
use tch::{Device, Kind, Tensor};

use super::Pooling;
use crate::torch::{Result, to_values};

/// This share of the mean variance is added to each variance. Otherwise whitening would magnify
/// directions that are empty only because there were few frames.
const VARIANCE_FLOOR: f64 = 0.05;

/// Rows have a total variance of about 1, and are taken to have no less than this.
const LEAST_VARIANCE: f64 = 1e-3;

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

    /// Gives the sums over the rows of all `parts`, which have this one's width and classes.
    pub fn sum_like<'a>(&self, parts: impl Iterator<Item = &'a Self>) -> Result<Self> {
        let (classes, width) = self.by_class.size2()?;
        let mut total = Self::new(width as usize, classes as usize)?;
        for part in parts {
            let _same_tensors = (
                total.squares.f_add_(&part.squares)?,
                total.by_class.f_add_(&part.by_class)?,
                total.counts.f_add_(&part.counts)?,
            );
        }
        Ok(total)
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

    /// Fits linear discriminants, which give the logarithm of each class's likelihood, up to a constant.
    /// `spread` times the mean variance is added to each variance.
    pub fn discriminants(&self, pooling: Pooling, spread: f64) -> Result<Affine<Vec<f32>>> {
        let (mean, covariance) = self.mean_and_covariance()?;
        let (counts, width) = (self.counts.f_unsqueeze(1)?, self.squares.size2()?.0);
        let sums = self.by_class.f_sub(&counts.f_mul(&mean)?)?;
        let of_group = |all: &Tensor, width: i64| {
            all.f_view([-1, pooling.group as i64, width])?.f_sum_dim_intlist(1, false, Kind::Double)
        };
        let groups = of_group(&sums, width)?
            .f_div(&of_group(&counts, 1)?.f_add_scalar(pooling.group_rows)?)?;
        let groups = groups.f_repeat_interleave_self_int(pooling.group as i64, 0, None)?;
        let means = sums.f_add(&groups.f_mul_scalar(pooling.class_rows)?)?;
        let means = means.f_div(&counts.f_add_scalar(pooling.class_rows)?)?;

        let half =
            sums.f_sub(&means.f_mul(&counts)?.f_div_scalar(2.0)?)?.f_tr()?.f_matmul(&means)?;
        let rows = self.counts.f_sum(Kind::Double)?.f_clamp_min(1.0)?;
        let within = covariance.f_sub(&half.f_add(&half.f_tr()?)?.f_div(&rows)?)?;
        let variance = within.f_trace()?.f_double_value(&[])?.max(LEAST_VARIANCE) / width as f64;
        let _same_tensor = within.f_diagonal(0, 0, 1)?.f_add_scalar_(spread * variance)?;
        let weight =
            means.f_tr()?.f_cholesky_solve(&within.f_linalg_cholesky(false)?, false)?.f_tr()?;
        let midpoints = means.f_div_scalar(2.0)?.f_add(&mean)?;
        affine(
            &weight,
            &weight.f_mul(&midpoints)?.f_sum_dim_intlist(1, false, Kind::Double)?.f_neg()?,
        )
    }

    fn mean_and_covariance(&self) -> Result<(Tensor, Tensor)> {
        let rows = self.counts.f_sum(Kind::Double)?.f_clamp_min(1.0)?;
        let mean = self.by_class.f_sum_dim_intlist(0, false, Kind::Double)?.f_div(&rows)?;
        let covariance = self.squares.f_div(&rows)?.f_sub(&mean.f_outer(&mean)?)?;
        Ok((mean, covariance))
    }
}

/// Solves a system of linear equations, whose `matrix` is symmetric and positive definite.
pub fn solve<const N: usize>(matrix: &[[f64; N]; N], sums: &[f64; N]) -> Result<[f64; N]> {
    let matrix = Tensor::f_from_slice(matrix.as_flattened())?.f_view([N as i64; 2])?;
    let (sums, mut solution) = (Tensor::f_from_slice(sums)?, [0.0; N]);
    Tensor::f_linalg_solve(&matrix, &sums, true)?.f_copy_data(&mut solution, N)?;
    Ok(solution)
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
    fn discriminants_are_those_of_two_gaussians_with_one_variance() {
        let mut products = Products::new(1, 2).unwrap();
        products.add(&[0.0, 2.0, 4.0, 6.0], &[0, 0, 1, 1]).unwrap();
        let both = products.sum_like([&products, &products].into_iter()).unwrap();
        let apart = Pooling { group: 1, group_rows: 0.0, class_rows: 0.0 };
        // The means lie 2 either side of 3, and the variance within a class, 1, is doubled.
        let Affine { weight, bias } = both.discriminants(apart, 1.0).unwrap();
        assert_close(&[weight, bias].concat(), &[-1.0, 1.0, 2.0, -4.0], 1e-6);
        assert_eq!(solve(&[[2.0, 0.0], [0.0, 4.0]], &[1.0, 1.0]).unwrap(), [0.5, 0.25]);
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
