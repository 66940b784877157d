//! One step back in time by the modified Craig–Sneyd scheme, vectorised across the grid's lines.
//!
//! With `A = A₀ + A₁ + A₂` (mixed, along x, along y, each times the step), `P = (1 − θA₁)(1 − θA₂)` and `θ = ⅓`:
//!
//! ```text
//! P δ₁ = AV + μ        P δ₂ = AV + μ + ½A₀δ₁ + (½ − θ)(A₁ + A₂)δ₁        V ← V + δ₂
//! ```
//!
//! `μ ≥ 0` is what American exercise adds, and is carried from stage to stage as in Ikonen and Toivanen's splitting.
//! They update it node by node, which lags a moving boundary. Here each update is exact along the lines of x.

use std::ops::{Deref, DerefMut};

use crate::simd::double::{DOUBLES, Doubles, Octet};
use crate::simd::*;
use crate::solvers::finite_differences::NOTHING;

const THETA: f64 = 1.0 / 3.0;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Aligned(Octet);

/// Numbers padded with zeros to whole, aligned vectors: one for each node of an axis, or of the grid row by row.
#[derive(Clone, Default)]
pub struct Field(Vec<Aligned>);

impl Field {
    pub fn of(values: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut field = Self::zeros(values.len());
        field.iter_mut().zip(values).for_each(|(out, value)| *out = value);
        field
    }

    pub fn zeros(count: usize) -> Self {
        Self(vec![Aligned::default(); count.div_ceil(DOUBLES)])
    }
}

impl Deref for Field {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Field {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// `[below, above]` of `below · (Vᵢ₋₁ − Vᵢ) + above · (Vᵢ₊₁ − Vᵢ)` at each node of an axis.
pub type Stencil = [Field; 2];

/// `A₁ = scales · along[0]`, `A₂ = along[1]` and `A₀ = mixed · scales · slopes[0] · slopes[1]`, each times the step.
pub struct Operator {
    pub along: [Stencil; 2],
    pub slopes: [Stencil; 2],
    /// By node of y: Heston's variance. `None` stands for ones.
    pub scales: Option<Field>,
    pub mixed: f64,
}

/// The operator, and room to work in.
pub struct Stepper {
    pub operator: Operator,
    /// The reciprocal pivots of `1 − θA₁` for elimination upwards and downwards, line by line.
    x_pivots: Vec<[Aligned; 2]>,
    /// `[pivot, behind, ahead]` of `1 − θA₂`.
    y_factors: Vec<[f64; 3]>,
    right: Field,
    /// δ
    change: Field,
    /// μ
    multipliers: Field,
    /// Eight lines while they are solved.
    lines: Vec<[Aligned; 2]>,
}

impl Stepper {
    pub fn new(operator: Operator) -> Self {
        let [rows, columns] = operator.along.each_ref().map(|stencil| stencil[0].len());
        let [right, change, multipliers] = [(); 3].map(|()| Field::zeros(rows * columns));
        let x_pivots =
            vec![Default::default(); rows * operator.scales.as_ref().map_or(1, |scales| scales.0.len())];
        let (y_factors, lines) = (vec![[0.0; 3]; columns], vec![Default::default(); rows.max(columns)]);
        Self { operator, x_pivots, y_factors, right, change, multipliers, lines }
    }

    /// The values stay above the `payoffs`, if any. `growth` is this step over the last, or 0 after a jump in the values.
    pub fn step(&mut self, values: &mut Field, payoffs: Option<&Field>, growth: f64) {
        vectorized!(simd => {
            self.factor(simd);
            self.multipliers.iter_mut().for_each(|multiplier| *multiplier *= growth);
            self.right.fill(NOTHING);
            for (is_first, plain, mixed) in [(true, 1.0, 1.0), (false, 0.5 - THETA, 0.5)] {
                self.operator.add(simd, if is_first { values } else { &self.change }, plain, mixed, &mut self.right);
                self.solve_along_x(simd);
                self.solve_along_y(simd);
                if let Some(payoffs) = payoffs {
                    self.exercise(simd, values, payoffs);
                }
            }
            values.iter_mut().zip(self.change.iter()).for_each(|(value, change)| *value += change);
        });
    }

    #[inline(always)]
    fn factor<S: Simd>(&mut self, simd: S) {
        let ([x, y], rows) = (&self.operator.along, self.operator.along[0][0].len());
        for k in 0..rows {
            for (side, i, last) in [(0, k, k.saturating_sub(1)), (1, rows - 1 - k, (rows - k).min(rows - 1))]
            {
                let (sum, product) = (x[0][i] + x[1][i], x[side][i] * x[1 - side][last]);
                for (strip, pivots) in self.x_pivots.chunks_exact_mut(rows).enumerate() {
                    let scale = self.operator.scale(simd, strip) * THETA;
                    let pivot = scale.mul_add(sum - scale * product * load(simd, &pivots[last][side]), 1.0);
                    (1.0 / pivot).store_array(&mut pivots[i][side].0);
                }
            }
        }
        let mut ahead = 0.0;
        for (j, factors) in self.y_factors.iter_mut().enumerate() {
            let pivot = 1.0 / (1.0 + THETA * (y[0][j] * (1.0 - ahead) + y[1][j]));
            ahead = THETA * y[1][j] * pivot;
            *factors = [pivot, THETA * y[0][j] * pivot, ahead];
        }
    }

    /// `δ = (1 − θA₁)⁻¹(right + μ)`. It comes first, since the other order is unstable where Heston's variance vanishes.
    #[inline(always)]
    fn solve_along_x<S: Simd>(&mut self, simd: S) {
        let ([below, above], width) = (&self.operator.along[0], self.y_factors.len() / DOUBLES);
        let (rows, kinds) = (below.len(), self.x_pivots.len() / below.len());
        let (right, multipliers, change) =
            (&self.right.0[..], &self.multipliers.0[..], &mut self.change.0[..]);
        for i in 0..rows {
            let (last, weight) = (i.saturating_sub(1) * width, THETA * below[i]);
            for k in 0..width {
                let (node, pivot) =
                    (i * width + k, load(simd, &self.x_pivots[k.min(kinds - 1) * rows + i][0]));
                let right = load(simd, &right[node]) + load(simd, &multipliers[node]);
                let sum = load(simd, &change[last + k]).mul_add(self.operator.scale(simd, k) * weight, right);
                (sum * pivot).store_array(&mut change[node].0);
            }
        }
        for i in (0..rows - 1).rev() {
            let weight = THETA * above[i];
            for k in 0..width {
                let (node, pivot) =
                    (i * width + k, load(simd, &self.x_pivots[k.min(kinds - 1) * rows + i][0]));
                let ahead = pivot * self.operator.scale(simd, k) * weight;
                load(simd, &change[node + width])
                    .mul_add(ahead, load(simd, &change[node]))
                    .store_array(&mut change[node].0);
            }
        }
    }

    /// `δ ← (1 − θA₂)⁻¹δ`. Eight rows at a time are transposed, so that each has a lane.
    #[inline(always)]
    fn solve_along_y<S: Simd>(&mut self, simd: S) {
        let (factors, zero) = (self.y_factors.as_chunks::<DOUBLES>().0, Doubles::splat(simd, 0.0));
        let (width, lines) = (factors.len(), &mut self.lines.as_chunks_mut::<DOUBLES>().0[..factors.len()]);
        for change in self.change.0.chunks_exact_mut(DOUBLES * width) {
            let (mut carried, mut tile) = (zero, [zero; DOUBLES]);
            for k in 0..width {
                for (r, row) in tile.iter_mut().enumerate() {
                    *row = load(simd, &change[r * width + k]);
                }
                for (c, column) in transposed(tile).into_iter().enumerate() {
                    carried = carried.mul_add(factors[k][c][1], column * factors[k][c][0]);
                    carried.store_array(&mut lines[k][c][0].0);
                }
            }
            for k in (0..width).rev() {
                for c in (0..DOUBLES).rev() {
                    carried = carried.mul_add(factors[k][c][2], load(simd, &lines[k][c][0]));
                    tile[c] = carried;
                }
                for (r, row) in transposed(tile).into_iter().enumerate() {
                    row.store_array(&mut change[r * width + k].0);
                }
            }
        }
    }

    /// Finds the new μ, for which `δ + (1 − θA₁)⁻¹(μ − the old μ)` just keeps the values above the payoffs.
    ///
    /// Brennan and Schwartz's sweep is exact from an exercise region on, and too low before it. So the larger of the
    /// sweeps in both directions serves wherever the region lies. They wait on latency, and so run side by side.
    #[inline(always)]
    fn exercise<S: Simd>(&mut self, simd: S, values: &Field, payoffs: &Field) {
        let ([below, above], width) = (&self.operator.along[0], self.y_factors.len() / DOUBLES);
        let (rows, zero) = (below.len(), Doubles::splat(simd, 0.0));
        let (weights, lines) = ([&below[..rows], &above[..rows]], &mut self.lines[..rows]);
        let (change, multipliers) = (&mut self.change.0[..], &mut self.multipliers.0[..]);
        for strip in 0..width {
            let pivots = &self.x_pivots[(strip * rows).min(self.x_pivots.len() - rows)..][..rows];
            let (scale, mut carried) = (self.operator.scale(simd, strip) * THETA, [zero; 2]);
            for k in 0..rows {
                for (side, i) in [(0, k), (1, rows - 1 - k)] {
                    let (pivot, old) =
                        (load(simd, &pivots[i][side]), load(simd, &multipliers[i * width + strip]));
                    carried[side] = carried[side].mul_sub(pivot * scale * weights[side][i], pivot * old);
                    carried[side].store_array(&mut lines[i][side].0);
                }
            }
            for k in 0..rows {
                for (side, i) in [(0, rows - 1 - k), (1, k)] {
                    let (ahead, node) =
                        (load(simd, &pivots[i][side]) * scale * weights[1 - side][i], i * width + strip);
                    let least = load(simd, &payoffs.0[node])
                        - load(simd, &values.0[node])
                        - load(simd, &change[node]);
                    carried[side] = carried[side].mul_add(ahead, load(simd, &lines[i][side])).max(least);
                    carried[side].store_array(&mut lines[i][side].0);
                }
            }
            let (mut last, mut here) = (zero, load(simd, &lines[0][0]).max(load(simd, &lines[0][1])));
            for i in 0..rows {
                let ([up, down], node) = (&lines[(i + 1).min(rows - 1)], i * width + strip);
                let next = load(simd, up).max(load(simd, down));
                let moved = (last - here).mul_add(weights[0][i], (next - here) * weights[1][i]);
                (load(simd, &multipliers[node]) - moved.mul_sub(scale, here))
                    .max(0.0)
                    .store_array(&mut multipliers[node].0);
                (load(simd, &change[node]) + here).store_array(&mut change[node].0);
                (last, here) = (here, next);
            }
        }
    }
}

impl Operator {
    #[inline(always)]
    fn scale<S: Simd>(&self, simd: S, strip: usize) -> Doubles<S> {
        load(simd, self.scales.as_ref().map_or(&Aligned([1.0; DOUBLES]), |scales| &scales.0[strip]))
    }

    /// Adds `(plain · (A₁ + A₂) + mixed · A₀) of` to `sums`.
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, of: &Field, plain: f64, mixed: f64, sums: &mut Field) {
        let Self { along: [x, y], slopes: [by_x, by_y], .. } = self;
        let (rows, width, mixed) = (x[0].len(), y[0].0.len(), mixed * self.mixed);
        let [y, by_y] = [y, by_y].map(|stencil| stencil.each_ref().map(|weights| &weights.0[..width]));
        for (i, sums) in sums.0.chunks_exact_mut(width).enumerate() {
            let around = [i.saturating_sub(1), i, (i + 1).min(rows - 1)].map(|i| &of.0[i * width..][..width]);
            let weights = [plain * x[0][i], plain * x[1][i], mixed * by_x[0][i], mixed * by_x[1][i]];
            let (mut before, mut now) = ([Doubles::splat(simd, 0.0); 3], along_x(simd, around, 0, weights));
            for k in 0..width {
                let next = along_x(simd, around, (k + 1).min(width - 1), weights);
                let of_y = along_y([before[0], now[0], next[0]], &y[0][k], &y[1][k]);
                let of_both = along_y([before[2], now[2], next[2]], &by_y[0][k], &by_y[1][k]);
                let sum = (now[1] + of_both)
                    .mul_add(self.scale(simd, k), of_y.mul_add(plain, load(simd, &sums[k])));
                sum.store_array(&mut sums[k].0);
                (before, now) = (now, next);
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, numbers: &Aligned) -> Doubles<S> {
    Doubles::load_array_ref(simd, &numbers.0)
}

/// The `k`th vector of the middle row, and two stencils along x there.
#[inline(always)]
fn along_x<S: Simd>(simd: S, rows: [&[Aligned]; 3], k: usize, weights: [f64; 4]) -> [Doubles<S>; 3] {
    let here = load(simd, &rows[1][k]);
    let (down, up) = (load(simd, &rows[0][k]) - here, load(simd, &rows[2][k]) - here);
    [here, down.mul_add(weights[0], up * weights[1]), down.mul_add(weights[2], up * weights[3])]
}

/// A stencil along y, at the middle one of three neighbouring vectors.
#[inline(always)]
fn along_y<S: Simd>([before, now, next]: [Doubles<S>; 3], below: &Aligned, above: &Aligned) -> Doubles<S> {
    let (down, up) = (before.slide::<7>(now) - now, now.slide::<1>(next) - now);
    down.mul_add(load(now.simd, below), up * load(now.simd, above))
}

#[inline(always)]
fn transposed<S: Simd>(mut tile: [Doubles<S>; DOUBLES]) -> [Doubles<S>; DOUBLES] {
    for _ in 0..DOUBLES.ilog2() {
        let last = tile;
        for r in 0..DOUBLES / 2 {
            (tile[2 * r], tile[2 * r + 1]) = last[r].interleave(last[r + DOUBLES / 2]);
        }
    }
    tile
}
