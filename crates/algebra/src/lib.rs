//! These are the three operations on large matrices that fitting needs, on plain rows of float64.
//!
//! `faer` does the work. It is generic and slow to compile, so it is kept behind this crate, which
//! seldom changes. Everything runs on the caller's thread, so results do not depend on the cores.

use faer::linalg::matmul::matmul;
use faer::linalg::solvers::Solve;
use faer::{Accum, MatMut, MatRef, Par, Side};

/// Adds `leftᵀ right` to the square `sum`. Both have the same number of rows, each `width` long.
pub fn add_products(sum: &mut [f64], [left, right]: [&[f64]; 2], width: usize) {
    let sum = MatMut::from_row_major_slice_mut(sum, width, width);
    matmul(sum, Accum::Add, rows(left, width).transpose(), rows(right, width), 1.0, Par::Seq);
}

/// Gives each eigenvalue of the symmetric `matrix` with its unit vector, the largest first.
pub fn eigenpairs(matrix: &[f64], width: usize) -> Option<Vec<(f64, Vec<f64>)>> {
    let found = rows(matrix, width).self_adjoint_eigen(Side::Lower).ok()?;
    let pair = |at: usize| (found.S()[at], found.U().col(at).iter().copied().collect());
    Some((0..width).rev().map(pair).collect())
}

/// Solves `matrix x = row` for each of the rows of `sums`. A singular matrix gives `None`.
pub fn solve(matrix: &[f64], sums: &[f64], width: usize) -> Option<Vec<f64>> {
    let columns = rows(matrix, width).partial_piv_lu().solve(rows(sums, width).transpose());
    let values: Vec<_> = columns.col_iter().flat_map(|column| column.iter().copied()).collect();
    values.iter().all(|value| value.is_finite()).then_some(values)
}

fn rows(values: &[f64], width: usize) -> MatRef<'_, f64> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_stay_rows_in_each_operation() {
        let mut sum = [1.0; 4];
        add_products(&mut sum, [&[1.0, 2.0], &[3.0, 4.0]], 2);
        assert_eq!(sum, [4.0, 5.0, 7.0, 9.0]);
        assert_eq!(
            solve(&[2.0, 1.0, 0.0, 4.0], &[3.0, 4.0, 2.0, 0.0], 2).unwrap(),
            [1.0, 1.0, 1.0, 0.0]
        );
        assert_eq!(solve(&[0.0; 4], &[1.0, 1.0], 2), None);
        let (value, vector) = &eigenpairs(&[1.0, 0.0, 0.0, 3.0], 2).unwrap()[0];
        assert_eq!([*value, vector[0].abs(), vector[1].abs()], [3.0, 0.0, 1.0]);
    }
}
