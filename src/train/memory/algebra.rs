//! This is the linear algebra of the memory and the follower: principal components, ridge
//! regression and linear discriminants. All are solved from running sums, so the rows can be added a part at a time.

use forelook_algebra::{add_products, eigenpairs};
use forelook_kernels::Affine;

use super::Pooling;
use crate::{Error, Result};

/// This share of the mean variance is added to each variance. Otherwise whitening would magnify
/// directions that are empty only because there were few frames.
const VARIANCE_FLOOR: f64 = 0.05;

/// Rows have a total variance of about 1, and are taken to have no less than this.
const LEAST_VARIANCE: f64 = 1e-3;

/// Sums over rows that each have a class, in float64.
pub struct Products {
    width: usize,
    /// The sum of each row's outer product with itself, with shape [width, width].
    squares: Vec<f64>,
    /// The sum of each class's rows, with shape [classes, width].
    by_class: Vec<f64>,
    /// The number of rows in each class.
    counts: Vec<f64>,
}

impl Products {
    pub fn new(width: usize, classes: usize) -> Self {
        let [squares, by_class, counts] = [width * width, classes * width, classes].map(zeros);
        Self { width, squares, by_class, counts }
    }

    /// `rows` has shape [classes.len(), width].
    pub fn add(&mut self, rows: &[f32], classes: &[usize]) {
        let rows: Vec<_> = rows.iter().copied().map(f64::from).collect();
        add_products(&mut self.squares, [&rows, &rows], self.width);
        for (row, &class) in rows.chunks(self.width).zip(classes) {
            add_scaled(&mut self.by_class[class * self.width..], row, 1.0);
            self.counts[class] += 1.0;
        }
    }

    /// Gives the sums over the rows of all `parts`, which have this one's width and classes.
    pub fn sum_like<'a>(&self, parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut total = Self::new(self.width, self.counts.len());
        for part in parts {
            add_scaled(&mut total.squares, &part.squares, 1.0);
            add_scaled(&mut total.by_class, &part.by_class, 1.0);
            add_scaled(&mut total.counts, &part.counts, 1.0);
        }
        total
    }

    /// Gives the projection onto the `count` largest components. Each is divided by its variance
    /// to the power `whitening`, and all together have variance 1.
    pub fn principal_components(&self, count: usize, whitening: f64) -> Result<Affine<Vec<f32>>> {
        let (mean, covariance) = self.mean_and_covariance();
        let floor = (VARIANCE_FLOOR * self.trace(&covariance) / self.width as f64).max(1e-20);
        let mut components = eigenpairs(&covariance, self.width).ok_or_else(unsolvable)?;
        components.truncate(count);
        components.iter_mut().for_each(|(variance, _)| *variance = variance.max(0.0) + floor);
        let left = components.iter().map(|(variance, _)| variance.powf(1.0 - 2.0 * whitening));
        let spread = left.sum::<f64>().sqrt();
        let scaled = |(variance, direction): (f64, Vec<f64>)| {
            let gain = variance.powf(-whitening) / spread;
            direction.into_iter().map(move |value| gain * value)
        };
        let weight: Vec<_> = components.into_iter().flat_map(scaled).collect();
        Ok(self.affine(&weight, |_, row| -dot(row, &mean)))
    }

    /// Fits, by least squares, a map from a row to 1 for its class and 0 for the others. The cost
    /// is the mean squared error over rows, plus `penalty` times the weights' squares.
    pub fn ridge(&self, penalty: f64) -> Result<Affine<Vec<f32>>> {
        let (mean, covariance) = self.mean_and_covariance();
        let with_classes = self.centred_sums(&mean).into_iter().map(|sum| sum / self.rows());
        let weight = self.solve_with(covariance, penalty, &with_classes.collect::<Vec<_>>())?;
        Ok(self.affine(&weight, |class, row| self.counts[class] / self.rows() - dot(row, &mean)))
    }

    /// Fits linear discriminants, which give the logarithm of each class's likelihood, up to a constant.
    /// `spread` times the mean variance is added to each variance.
    pub fn discriminants(&self, pooling: Pooling, spread: f64) -> Result<Affine<Vec<f32>>> {
        let ((mean, mut within), width) = (self.mean_and_covariance(), self.width);
        let sums = self.centred_sums(&mean);
        let means = self.pooled_means(&sums, pooling);
        // The covariance within classes is the whole less this product and its transpose.
        let mut half = zeros(sums.len());
        for (at, value) in half.iter_mut().enumerate() {
            *value = (means[at] * self.counts[at / width] / 2.0 - sums[at]) / self.rows();
        }
        add_products(&mut within, [&half, &means], width);
        add_products(&mut within, [&means, &half], width);
        let variance = self.trace(&within).max(LEAST_VARIANCE) / width as f64;
        let weight = self.solve_with(within, spread * variance, &means)?;
        Ok(self.affine(&weight, |class, row| {
            -dot(row, &means[class * width..]) / 2.0 - dot(row, &mean)
        }))
    }

    /// Gives each class's mean, drawn toward that of its group, from the classes' centred `sums`.
    fn pooled_means(&self, sums: &[f64], pooling: Pooling) -> Vec<f64> {
        let (Pooling { group, group_rows, class_rows }, width) = (pooling, self.width);
        let mut means = Vec::with_capacity(sums.len());
        for (sums, counts) in sums.chunks(group * width).zip(self.counts.chunks(group)) {
            let (mut of_group, rows) = (zeros(width), counts.iter().sum::<f64>() + group_rows);
            sums.chunks(width).for_each(|sum| add_scaled(&mut of_group, sum, rows.recip()));
            for (sum, count) in sums.chunks(width).zip(counts) {
                let pooled = |(sum, usual)| (sum + usual * class_rows) / (count + class_rows);
                means.extend(sum.iter().zip(&of_group).map(pooled));
            }
        }
        means
    }

    fn rows(&self) -> f64 {
        self.counts.iter().sum::<f64>().max(1.0)
    }

    fn mean_and_covariance(&self) -> (Vec<f64>, Vec<f64>) {
        let (mut mean, share) = (zeros(self.width), self.rows().recip());
        self.by_class.chunks(self.width).for_each(|sum| add_scaled(&mut mean, sum, share));
        let mut covariance: Vec<_> = self.squares.iter().map(|sum| sum * share).collect();
        for (row, own) in covariance.chunks_mut(self.width).zip(&mean) {
            add_scaled(row, &mean, -own);
        }
        (mean, covariance)
    }

    /// Gives the sum of each class's rows, each less `mean`.
    fn centred_sums(&self, mean: &[f64]) -> Vec<f64> {
        let mut sums = self.by_class.clone();
        for (sum, count) in sums.chunks_mut(self.width).zip(&self.counts) {
            add_scaled(sum, mean, -count);
        }
        sums
    }

    fn trace(&self, matrix: &[f64]) -> f64 {
        matrix.iter().step_by(self.width + 1).sum()
    }

    /// Solves for each of `rows`, with `added` to each value on the matrix's diagonal.
    fn solve_with(&self, mut matrix: Vec<f64>, added: f64, rows: &[f64]) -> Result<Vec<f64>> {
        matrix.iter_mut().step_by(self.width + 1).for_each(|value| *value += added);
        forelook_algebra::solve(&matrix, rows, self.width).ok_or_else(unsolvable)
    }

    /// `bias_of` is given the place and the values of each row of `weight`.
    fn affine(&self, weight: &[f64], bias_of: impl Fn(usize, &[f64]) -> f64) -> Affine<Vec<f32>> {
        let bias = weight.chunks(self.width).enumerate().map(|(at, row)| bias_of(at, row) as f32);
        Affine { weight: weight.iter().map(|value| *value as f32).collect(), bias: bias.collect() }
    }
}

/// Solves a small system of linear equations.
pub fn solve<const N: usize>(matrix: &[[f64; N]; N], sums: &[f64; N]) -> Result<[f64; N]> {
    let solution = forelook_algebra::solve(matrix.as_flattened(), sums, N);
    solution.and_then(|values| values.try_into().ok()).ok_or_else(unsolvable)
}

fn unsolvable() -> Error {
    Error::new("the memory or the follower cannot be solved for", "Check the features' scale")
}

fn zeros(count: usize) -> Vec<f64> {
    vec![0.0; count]
}

fn add_scaled(sums: &mut [f64], values: &[f64], scale: f64) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use forelook_core::testing::assert_close;

    use super::*;

    #[test]
    fn ridge_shrinks_the_slope_and_leaves_the_intercept_free() {
        let mut products = Products::new(1, 2);
        products.add(&[4.0], &[0]);
        products.add(&[], &[]);
        products.add(&[6.0], &[1]);
        // The variance is 1 and the covariance with each class is a half, so the slope is 0.5 / (1 + 1).
        let Affine { weight, bias } = products.ridge(1.0).unwrap();
        assert_close(&[weight, bias].concat(), &[-0.25, 0.25, 1.75, -0.75], 1e-6);
    }

    #[test]
    fn discriminants_are_those_of_two_gaussians_with_one_variance() {
        let mut products = Products::new(1, 2);
        products.add(&[0.0, 2.0, 4.0, 6.0], &[0, 0, 1, 1]);
        let both = products.sum_like([&products, &products].into_iter());
        let apart = Pooling { group: 1, group_rows: 0.0, class_rows: 0.0 };
        // The means lie 2 either side of 3, and the variance within a class, 1, is doubled.
        let Affine { weight, bias } = both.discriminants(apart, 1.0).unwrap();
        assert_close(&[weight, bias].concat(), &[-1.0, 1.0, 2.0, -4.0], 1e-6);
        assert_eq!(solve(&[[2.0, 0.0], [0.0, 4.0]], &[1.0, 1.0]).unwrap(), [0.5, 0.25]);
    }

    #[test]
    fn the_first_component_is_the_widest_direction_centred_and_at_unit_variance() {
        let mut products = Products::new(2, 1);
        products.add(&[7.0, 0.0, 7.0, 40.0, 6.0, 20.0, 8.0, 20.0], &[0; 4]);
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
