//! The mean of `(Σ aᵢ exp(Xᵢ − ½Σᵢᵢ))⁺` for `X ~ N(0, Σ)`, with one normal factor integrated in closed form.
//!
//! Write `X = vz + Ly` for independent standard normals `z` and `y`. If each `vᵢ` has the sign of `aᵢ`, the sum rises with
//! `z` and has one root `z*`. Given `y`, the terms have means `xᵢ = aᵢ exp(Lᵢy − ½|Lᵢ|²)`, and the value is `Σ xᵢ Φ(vᵢ − z*)`.

use ndarray::Array2;

use super::sparse_grid::{Levels, NODES, gauss_hermite};
use crate::market::eigen;
use crate::simd::double::{DOUBLES, Doubles, Octet, exp, normal};
use crate::simd::*;

/// Standard deviations beyond which a root is as good as infinite.
const REACH: f64 = 9.0;
/// Of a root. The value's error is of the order of its square.
const ROOT_TOLERANCE: f64 = 1e-6;
const MOST_ITERATIONS: usize = 60;

pub struct Factors {
    /// a
    amounts: Vec<f64>,
    /// v
    first: Vec<f64>,
    /// The columns of `L`.
    others: Vec<Vec<f64>>,
    /// By factor, level and term: the logarithm of the rule's own mean of `exp(Lᵢⱼyⱼ)`. In place of `½Lᵢⱼ²`, it makes
    /// every rule exact on the forwards.
    log_means: Vec<[Vec<f64>; NODES.len()]>,
    /// The last root found, from which the next search starts.
    root: f64,
    /// By term, on eight nodes: `ln(xᵢ/aᵢ)`.
    exponents: Vec<Octet>,
}

impl Factors {
    pub fn new(amounts: &[f64], covariance: &Array2<f64>) -> Self {
        let (count, first) = (amounts.len(), first_factor(amounts, covariance));
        let others = other_factors(amounts, covariance, &first);
        let (log_means, exponents) = (vec![Default::default(); others.len()], vec![[0.0; DOUBLES]; count]);
        Self { amounts: amounts.to_vec(), first, others, log_means, root: 0.0, exponents }
    }

    /// How many are left to quadrature.
    pub fn count(&self) -> usize {
        self.others.len()
    }

    /// Whether there is a first factor. Without one, quadrature meets the payoff's kink, and its error cannot be judged.
    pub fn is_smooth(&self) -> bool {
        self.first.iter().any(|loading| *loading != 0.0)
    }

    /// The value by a product rule. With `derivatives`, instead each `aᵢ ∂V/∂aᵢ`, and then `aᵢaⱼ ∂²V/∂aᵢ∂aⱼ` row by row.
    pub fn product_rule(&mut self, levels: Levels, derivatives: bool) -> Vec<f64> {
        for (factor, level) in levels.used() {
            if self.log_means[factor][level].is_empty() {
                let mean =
                    |loading: f64| gauss_hermite(level).iter().map(|(y, w)| w * (loading * y).exp()).sum();
                self.log_means[factor][level] =
                    self.others[factor].iter().map(|l| f64::ln(mean(*l))).collect();
            }
        }
        let count = self.amounts.len();
        let mut sums = vec![[0.0; DOUBLES]; if derivatives { count + count * count } else { 1 }];
        let nodes: usize = levels.used().map(|(_, level)| gauss_hermite(level).len()).product();
        vectorized!(simd => for start in (0..nodes).step_by(DOUBLES) {
            let weights = self.place(simd, levels, start, nodes);
            let root = self.find_root(simd);
            self.add(simd, root, weights, &mut sums);
        });
        sums.iter().map(|lanes| lanes.iter().sum()).collect()
    }

    /// Sets the exponents on the rule's nodes from `start` on, and returns their weights.
    #[inline(always)]
    fn place<S: Simd>(&mut self, simd: S, levels: Levels, start: usize, nodes: usize) -> Doubles<S> {
        let mut indices: [u32; DOUBLES] = std::array::from_fn(|lane| (start + lane) as u32);
        let mut weights = indices.map(|index| f64::from(index < nodes as u32));
        self.exponents.fill([0.0; DOUBLES]);
        for (factor, level) in levels.used() {
            let (rule, mut y) = (gauss_hermite(level), [0.0; DOUBLES]);
            for lane in 0..DOUBLES {
                let (node, weight) = rule[(indices[lane] % rule.len() as u32) as usize];
                (y[lane], weights[lane]) = (node, weights[lane] * weight);
                indices[lane] /= rule.len() as u32;
            }
            let terms = self.others[factor].iter().zip(&self.log_means[factor][level]);
            for (exponent, (&loading, &log_mean)) in self.exponents.iter_mut().zip(terms) {
                load(simd, &y).mul_add(loading, load(simd, exponent) - log_mean).store_array(exponent);
            }
        }
        load(simd, &weights)
    }

    /// A term where the first factor is `z`.
    #[inline(always)]
    fn term<S: Simd>(&self, i: usize, z: Doubles<S>) -> Doubles<S> {
        exp((z - self.first[i] / 2.0).mul_add(self.first[i], load(z.simd, &self.exponents[i])))
            * self.amounts[i]
    }

    /// Newton's method on `ln(received/paid)`, which is nearly straight, with bisection as a safeguard.
    #[inline(always)]
    fn find_root<S: Simd>(&mut self, simd: S) -> Doubles<S> {
        let reach = REACH + self.first.iter().fold(0.0, |most: f64, loading| most.max(loading.abs()));
        let [mut z, mut low, mut high] =
            [self.root, -2.0 * reach, 2.0 * reach].map(|z| Doubles::splat(simd, z));
        for _ in 0..MOST_ITERATIONS {
            // The sum and its slope, of what is paid and of what is received.
            let mut sides = [[Doubles::splat(simd, 1e-150); 2]; 2];
            for i in 0..self.amounts.len() {
                let (size, [sum, slope]) =
                    (self.term(i, z).abs(), &mut sides[usize::from(self.amounts[i] > 0.0)]);
                (*sum, *slope) = (*sum + size, size.mul_add(self.first[i].abs(), *slope));
            }
            let [[paid, falls], [received, rises]] = sides;
            let log_ratio = (received - paid) * 2.0 / (received + paid);
            let newton = (z - log_ratio / (rises / received + falls / paid)).max(-reach).min(reach);
            let is_above = received.simd_gt(paid);
            (low, high) = (is_above.select(low, z), is_above.select(z, high));
            let is_settled = (newton - z).abs().simd_lt(ROOT_TOLERANCE);
            z = (is_settled | newton.simd_gt(low) & newton.simd_lt(high)).select(newton, (low + high) * 0.5);
            if is_settled.all_true() {
                break;
            }
        }
        self.root = z[0];
        z
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, root: Doubles<S>, weights: Doubles<S>, sums: &mut [Octet]) {
        let (count, last) = (self.amounts.len(), sums.len() - 1);
        let mut slope = Doubles::splat(simd, 1e-150);
        for i in 0..count {
            let mean = exp(load(simd, &self.exponents[i])) * self.amounts[i];
            let ((chance, density), sum) = (normal(-root + self.first[i]), &mut sums[i.min(last)]);
            (mean * chance).mul_add(weights, load(simd, sum)).store_array(sum);
            // The term at the root, times the density there.
            (mean * density).store_array(&mut self.exponents[i]);
            slope = (mean * density).mul_add(self.first[i], slope);
        }
        for (row, term) in sums[count.min(last + 1)..].chunks_exact_mut(count).zip(&self.exponents) {
            let share = load(simd, term) * weights / slope;
            for (sum, other) in row.iter_mut().zip(&self.exponents) {
                share.mul_add(load(simd, other), load(simd, sum)).store_array(sum);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, numbers: &Octet) -> Doubles<S> {
    Doubles::load_array_ref(simd, numbers)
}

/// `v`: the direction in which the sum moves most, turned until every term moves the sum the same way. It is zero where
/// no direction does that, which takes a singular covariance or very nearly one.
fn first_factor(amounts: &[f64], covariance: &Array2<f64>) -> Vec<f64> {
    /// The least correlation of a term with the factor. A larger one is smoother, if it can be had.
    const MARGINS: [f64; 3] = [0.1, 0.01, 0.001];
    const SWEEPS: usize = 200;
    let count = amounts.len();
    let with_margin = |margin: f64| {
        // The factor is `w·X`, and `loadings` is `Σw`.
        let mut weights = amounts.to_vec();
        let mut loadings: Vec<f64> = covariance.rows().into_iter().map(|row| dot(row, &weights)).collect();
        let size: f64 = (0..count).map(|i| weights[i].abs() * covariance[[i, i]].sqrt()).sum();
        for _ in 0..SWEEPS {
            let (deviation, mut is_rising) = (dot(&loadings, &weights).sqrt(), true);
            if deviation.is_nan() || deviation <= 1e-5 * size {
                break;
            }
            for i in 0..count {
                let (sign, least) = (amounts[i].signum(), margin * deviation * covariance[[i, i]].sqrt());
                if sign * loadings[i] < least / 2.0 {
                    let step = (sign * least - loadings[i]) / covariance[[i, i]];
                    loadings.iter_mut().zip(covariance.row(i)).for_each(|(out, entry)| *out += step * entry);
                    (weights[i], is_rising) = (weights[i] + step, false);
                }
            }
            if is_rising {
                return Some(loadings.iter().map(|loading| loading / deviation).collect());
            }
        }
        None
    };
    MARGINS.into_iter().find_map(with_margin).unwrap_or_else(|| vec![0.0; count])
}

/// The columns of `L`. The first takes what `v` leaves of the sum's move, so that the others only bend the sum. Those are
/// the principal components of the rest, with each term weighted by its amount.
fn other_factors(amounts: &[f64], covariance: &Array2<f64>, first: &[f64]) -> Vec<Vec<f64>> {
    let (count, mut factors) = (amounts.len(), vec![]);
    let mut left = Array2::from_shape_fn((count, count), |(i, j)| covariance[[i, j]] - first[i] * first[j]);
    let moves: Vec<f64> = left.rows().into_iter().map(|row| dot(row, amounts)).collect();
    let deviation = dot(&moves, amounts).sqrt();
    if deviation > 0.1 * dot(first, amounts) {
        let second: Vec<f64> = moves.iter().map(|moved| moved / deviation).collect();
        left.indexed_iter_mut().for_each(|((i, j), entry)| *entry -= second[i] * second[j]);
        factors.push(second);
    }
    let largest = amounts.iter().fold(0.0, |largest: f64, amount| largest.max(amount.abs()));
    let scales: Vec<f64> = amounts.iter().map(|amount| (amount.abs() / largest).max(1e-3).sqrt()).collect();
    let (values, vectors) = eigen(count, |i, j| scales[i] * scales[j] * left[[i, j]]);
    let rounding = 1e-13 * covariance.diag().sum();
    let column = |k: usize| (0..count).map(|i| vectors[(i, k)] * values[k].sqrt() / scales[i]).collect();
    factors.extend((0..count).rev().take_while(|&k| values[k] > rounding).map(column));
    factors.truncate(count - 1);
    factors
}

fn dot<'a>(a: impl IntoIterator<Item = &'a f64>, b: &[f64]) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}
