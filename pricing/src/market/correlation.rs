//! A valid correlation matrix, with the square root that correlates normal draws.

use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, Side};
use ndarray::Array2;

use crate::simd::*;
use crate::{Correlation, Refusal, RefusalKind};

/// Eigenvalues down to minus this are rounding, and count as zero.
const ROUNDING: f64 = 1e-8;

/// A positive semi-definite correlation matrix `ρ = AAᵀ`.
#[derive(Clone, Debug)]
pub enum Correlations {
    /// One `ρ` for every pair. `A = own · I + common · 11ᵀ`, so every operation is linear in the assets.
    Uniform {
        assets: usize,
        rho: f64,
        own: f32,
        common: f32,
    },
    Dense(Arc<Dense>),
}

/// A matrix in the forms that the kernels read.
#[derive(Debug)]
pub struct Dense {
    matrix: Array2<f64>,
    single: Array2<f32>,
    /// `A`, with a column for each positive eigenvalue. It is lower triangular.
    root: Array2<f32>,
    transposed_root: Array2<f32>,
}

impl Correlations {
    /// Refuses a matrix with a negative eigenvalue: no Brownian motions have it.
    pub fn new(correlation: Option<&Correlation>, assets: usize) -> Result<Self, Refusal> {
        let (field, checked) = match correlation {
            None => return Ok(Self::independent(assets)),
            Some(Correlation::Uniform(rho)) => ("market.correlation", Self::uniform(assets, *rho)),
            Some(Correlation::Matrix(rows)) => {
                ("market.correlation_matrix", Self::of(assets, |i, j| rows[i][j]))
            }
        };
        checked.map_err(|eigenvalue| {
            let message = format!(
                "is not a possible correlation of {assets} assets: its smallest eigenvalue is {eigenvalue:.3e}, below 0"
            );
            Refusal::new(RefusalKind::Invalid, field, message)
        })
    }

    pub fn independent(assets: usize) -> Self {
        Self::Uniform { assets, rho: 0.0, own: 1.0, common: 0.0 }
    }

    /// The correlations of the `kept` assets alone.
    pub fn among(self, kept: &[usize]) -> Self {
        if kept.len() == self.assets() {
            return self;
        }
        Self::of(kept.len(), |i, j| self.between(kept[i], kept[j]))
            .expect("eigenvalues of a submatrix interlace")
    }

    /// The error is the smallest eigenvalue.
    fn uniform(assets: usize, rho: f64) -> Result<Self, f64> {
        let along_ones = 1.0 + (assets - 1) as f64 * rho;
        if along_ones < -ROUNDING {
            return Err(along_ones);
        }
        let own = (1.0 - rho).max(0.0).sqrt();
        let common = (along_ones.max(0.0).sqrt() - own) / assets as f64;
        Ok(Self::Uniform { assets, rho, own: own as f32, common: common as f32 })
    }

    fn of(assets: usize, entry: impl Fn(usize, usize) -> f64) -> Result<Self, f64> {
        if assets == 1 {
            return Ok(Self::independent(1));
        }
        if (0..assets).all(|i| (0..i).all(|j| entry(i, j) == entry(1, 0))) {
            return Self::uniform(assets, entry(1, 0));
        }
        let matrix =
            Array2::from_shape_fn(
                (assets, assets),
                |(i, j)| if i == j { 1.0 } else { entry(i.max(j), i.min(j)) },
            );
        let (values, vectors) = eigen(assets, |i, j| matrix[[i, j]]);
        if values[0] < -ROUNDING {
            return Err(values[0]);
        }
        // B = U√Λ is a root; Bᵀ = QR turns it into the triangular root Rᵀ, at half the cost a draw.
        let first = values.partition_point(|&value| value <= ROUNDING);
        let transposed =
            Mat::from_fn(assets - first, assets, |k, i| vectors[(i, first + k)] * values[first + k].sqrt());
        let qr = transposed.qr();
        let root =
            Array2::from_shape_fn(
                (assets, assets - first),
                |(i, k)| if k <= i { qr.R()[(k, i)] as f32 } else { 0.0 },
            );
        let transposed_root = root.t().as_standard_layout().into_owned();
        Ok(Self::Dense(Arc::new(Dense {
            transposed_root,
            single: matrix.mapv(|rho| rho as f32),
            matrix,
            root,
        })))
    }

    pub fn assets(&self) -> usize {
        match self {
            Self::Uniform { assets, .. } => *assets,
            Self::Dense(dense) => dense.matrix.nrows(),
        }
    }

    pub fn bytes(&self) -> usize {
        if matches!(self, Self::Dense(_)) { 20 * self.assets().pow(2) } else { 0 }
    }

    /// Nominal, for one path's product with the triangular root, beyond what is linear in the assets.
    pub fn nanoseconds(&self) -> f64 {
        if matches!(self, Self::Dense(_)) { 0.023 * self.assets().pow(2) as f64 } else { 0.0 }
    }

    /// With their mean for every pair, of at least two assets.
    pub fn averaged(&self) -> Self {
        let assets = self.assets();
        let mean = (self.variance(&vec![1.0; assets]) / assets as f64 - 1.0) / (assets - 1) as f64;
        Self::uniform(assets, mean).expect("a variance is not negative")
    }

    pub fn between(&self, i: usize, j: usize) -> f64 {
        match self {
            Self::Uniform { rho, .. } if i != j => *rho,
            Self::Uniform { .. } => 1.0,
            Self::Dense(dense) => dense.matrix[[i, j]],
        }
    }

    /// `wᵀρw`
    pub fn variance(&self, weights: &[f64]) -> f64 {
        let row =
            |i: usize| weights.iter().enumerate().map(|(j, weight)| self.between(i, j) * weight).sum::<f64>();
        weights.iter().enumerate().map(|(i, weight)| weight * row(i)).sum::<f64>().max(0.0)
    }

    /// Overwrites `noise` with correlated normal draws that have these standard deviations.
    pub fn draw(&self, normals: &mut Normals, deviations: &[f32], noise: &mut [Column]) {
        vectorized!(simd => self.draw_with(simd, normals, deviations, noise));
    }

    #[inline(always)]
    fn draw_with<S: Simd>(&self, simd: S, normals: &mut Normals, deviations: &[f32], noise: &mut [Column]) {
        match self {
            Self::Uniform { own, common, .. } => {
                normals.fill_with(simd, noise);
                for part in 0..PARTS {
                    let mut shared = Lanes::splat(simd, 0.0);
                    for draw in noise.iter().filter(|_| *common != 0.0) {
                        shared += draw.load(simd, part);
                    }
                    shared *= *common;
                    for (draw, &deviation) in noise.iter_mut().zip(deviations) {
                        draw.store(part, draw.load(simd, part).mul_add(*own, shared) * deviation);
                    }
                }
            }
            Self::Dense(dense) => {
                let root = &dense.root;
                normals.fill_with(simd, &mut noise[..root.ncols()]);
                // Row i reads draws 0..=i, so going upwards overwrites only what is no longer needed.
                for end in (1..=noise.len()).rev().step_by(ROWS) {
                    let rows = end.saturating_sub(ROWS)..end;
                    let mixed = multiply(simd, root, rows.clone(), 0, &noise[..end]);
                    for (i, mixed) in rows.zip(&mixed) {
                        for part in 0..PARTS {
                            noise[i].store(part, mixed.load(simd, part) * deviations[i]);
                        }
                    }
                }
            }
        }
    }

    /// `product = ρ · vector`, on each path.
    #[inline(always)]
    pub fn times<S: Simd>(&self, simd: S, vector: &[Column], product: &mut [Column]) {
        match self {
            Self::Uniform { rho, .. } => {
                for part in 0..PARTS {
                    let mut sum = Lanes::splat(simd, 0.0);
                    for entry in vector {
                        sum += entry.load(simd, part);
                    }
                    sum *= *rho as f32;
                    for (out, entry) in product.iter_mut().zip(vector) {
                        out.store(part, entry.load(simd, part).mul_add(1.0 - *rho as f32, sum));
                    }
                }
            }
            Self::Dense(dense) => {
                for (start, out) in (0..).step_by(ROWS).zip(product.chunks_mut(ROWS)) {
                    let rows = start..start + out.len();
                    out.copy_from_slice(&multiply(simd, &dense.single, rows, 0, vector)[..out.len()]);
                }
            }
        }
    }

    /// `vectorᵀ ρ vector`, on each path. `scratch` has a column an asset.
    #[inline(always)]
    pub fn quadratic_form<S: Simd>(&self, simd: S, vector: &[Column], scratch: &mut [Column]) -> Column {
        // With ρ = AAᵀ it is the squared length of Aᵀ·vector.
        let (terms, own, shared) = match self {
            Self::Uniform { rho, .. } => (vector, 1.0 - *rho as f32, *rho as f32),
            Self::Dense(dense) => {
                let terms = &mut scratch[..dense.transposed_root.nrows()];
                for (start, out) in (0..).step_by(ROWS).zip(terms.chunks_mut(ROWS)) {
                    let rows = start..start + out.len();
                    let product = multiply(simd, &dense.transposed_root, rows, start, vector);
                    out.copy_from_slice(&product[..out.len()]);
                }
                (&*terms, 1.0, 0.0)
            }
        };
        let mut form = Column::ZERO;
        for part in 0..PARTS {
            let (mut sum, mut squares) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 0.0));
            for term in terms {
                let term = term.load(simd, part);
                (sum, squares) = (sum + term, term.mul_add(term, squares));
            }
            form.store(part, (sum * sum).mul_add(shared, squares * own));
        }
        form
    }

    /// Fills a column an asset with its correlation with the asset whose index each path holds.
    #[inline(always)]
    pub fn with_each<S: Simd>(&self, simd: S, others: &Column, correlations: &mut [Column]) {
        match self {
            Self::Uniform { rho, .. } => {
                let (one, rho) = (Lanes::splat(simd, 1.0), Lanes::splat(simd, *rho as f32));
                for (asset, column) in correlations.iter_mut().enumerate() {
                    for part in 0..PARTS {
                        column.store(
                            part,
                            others.load(simd, part).simd_eq(asset as i32 as f32).select(one, rho),
                        );
                    }
                }
            }
            Self::Dense(dense) => {
                // The matrix is symmetric, so each column is gathered from one row.
                let others = others.map(|other| usize::from(other as u16));
                for (asset, column) in correlations.iter_mut().enumerate() {
                    let row = row(&dense.single, asset);
                    *column = Column::from_fn(|path| row[others[path].min(row.len() - 1)]);
                }
            }
        }
    }
}

/// Rows of a matrix that are multiplied at once.
const ROWS: usize = 4;

/// Up to [`ROWS`] rows of `matrix · vector`, for rows that are zero before the entry `first`.
#[inline(always)]
fn multiply<S: Simd>(
    simd: S,
    matrix: &Array2<f32>,
    rows: Range<usize>,
    first: usize,
    vector: &[Column],
) -> [Column; ROWS] {
    let weights = std::array::from_fn(|k| &row(matrix, (rows.start + k).min(rows.end - 1))[first..]);
    combine_rows(simd, weights, &vector[first..])
}

#[inline(always)]
fn row(matrix: &Array2<f32>, i: usize) -> &[f32] {
    matrix.row(i).to_slice().expect("rows are contiguous")
}

/// Rising eigenvalues of a symmetric matrix, and its eigenvectors as columns.
pub fn eigen(size: usize, entry: impl Fn(usize, usize) -> f64) -> (Vec<f64>, Mat<f64>) {
    let parts =
        Mat::from_fn(size, size, entry).self_adjoint_eigen(Side::Lower).expect("the matrix is finite");
    (parts.S().column_vector().iter().copied().collect(), parts.U().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::{Purpose, Streams};
    use crate::paths::examples::problems;

    #[test]
    fn kernels_match_the_matrix_in_f64() {
        const DRAWS: usize = 1000;
        let deviations = [0.5, 1.0, 2.0];
        for (problem, level) in problems()
            .iter()
            .skip(2)
            .step_by(6)
            .flat_map(|p| levels().into_iter().map(move |level| (p, level)))
        {
            let (rho, mut normals) =
                (&problem.trade.market.correlations, Streams::new(14, Purpose::Lower).normals(0));
            let (mut noise, mut product, mut moments) = ([Column::ZERO; 3], [Column::ZERO; 3], [0.0; 9]);
            for _ in 0..DRAWS {
                dispatch!(level, simd => rho.draw_with(simd, &mut normals, &deviations, &mut noise));
                for (k, moment) in moments.iter_mut().enumerate() {
                    let sum: f32 = (0..BLOCK).map(|path| noise[k / 3][path] * noise[k % 3][path]).sum();
                    *moment +=
                        f64::from(sum / (deviations[k / 3] * deviations[k % 3])) / (DRAWS * BLOCK) as f64;
                }
            }
            dispatch!(level, simd => rho.times(simd, &noise, &mut product));
            let form = dispatch!(level, simd => rho.quadratic_form(simd, &noise, &mut [Column::ZERO; 3]));
            assert!(
                (f64::from(form[5]) - rho.variance(&noise.map(|column| f64::from(column[5])))).abs() < 1e-4
            );
            for i in 0..3 {
                let wanted: f64 = (0..3).map(|j| rho.between(i, j) * f64::from(noise[j][5])).sum();
                assert!((f64::from(product[i][5]) - wanted).abs() < 1e-5);
                for j in 0..3 {
                    assert!(
                        (moments[3 * i + j] - rho.between(i, j)).abs()
                            < 4.5 * (2.0 / (DRAWS * BLOCK) as f64).sqrt()
                    );
                }
            }
        }
    }
}
