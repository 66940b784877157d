//! A step of one asset by the series for its transition density, in place of Euler's.
//!
//! The series is that of the log price, with its coefficients frozen at the middle of the step. In the coordinate
//! of unit noise, a step from `x` to `y` is `d = (y − x − Δ·b̄(x))/√Δ`, and its density is `exp(−d²/2 + P(d))`. The
//! *tilt* `P` is small and smooth, so it is kept as a polynomial whose coefficients are tabulated in `x`.

use std::f32::consts::LOG2_E;

use super::expansion::Expansion;
use super::table::Table;
use crate::Volatility;
use crate::market::Dynamics;
use crate::simd::*;

/// The tilt is flat where `|d|` is larger.
const REACH: f32 = 4.5;
/// Chebyshev's points within the reach, the middle one first. The tilt has Newton's form on them.
const KNOTS: [f32; 7] = [0.0, -1.952, 1.952, -3.518, 3.518, -4.387, 4.387];
/// How far the tilt may lie under its middle value, and over it. That bounds the number of rejections.
const MOST_TILT: [f64; 2] = [12.0, 3.0];
/// The series assumes a volatility between two positive bounds. They are these shares of the typical one.
const VOLATILITY_BOUNDS: [f64; 2] = [0.05, 10.0];

pub struct SeriesStep {
    /// `√Δ`
    root: f64,
    /// The log price, not discounted, by the coordinate of unit noise.
    log_price: Table,
    /// What the state lacks of that log price, at both ends of the step.
    offsets: [f64; 2],
    drift: Table,
    tilt: [Table; KNOTS.len()],
}

impl SeriesStep {
    /// `means` are the model's at both ends of the step, and paths have spread for `years` by its end.
    pub fn new(
        market: &Dynamics,
        (start, end): (f64, f64),
        means: [f32; 2],
        years: f64,
        order: usize,
    ) -> Self {
        let (asset, time, length) = (&market.assets[0], (start + end) / 2.0, end - start);
        let carry = (market.rate.between(start, end) - asset.dividend_yield.between(start, end)) / length;
        let typical = (asset.variance.between(start, end) / length).sqrt().max(1e-4);
        let [least, most] = VOLATILITY_BOUNDS.map(|share| share * typical);
        let offsets =
            [(means[0], start), (means[1], end)].map(|(mean, t)| f64::from(mean) + market.rate.integral(t));
        let price = |log_price: f64| log_price.clamp(offsets[0] - 30.0, offsets[0] + 30.0).exp();
        let sigma = |x: f64| asset.local_volatility(time, price(x)).max(least).min(most);
        let growth = |x: f64| match (&asset.volatility, price(x) * asset.price_unit) {
            (Volatility::Custom(diffusion), spot) => diffusion.drift(time, spot, carry) / spot,
            _ => carry,
        };
        let (root, reach) = (length.sqrt(), 8.0 * years.sqrt() + 2.0 * length * carry.abs() / typical);
        let series =
            Expansion::new((offsets[0], reach), length, order, |x| growth(x) - sigma(x).powi(2) / 2.0, sigma);

        let drift = series.drift.thinned(8);
        let newton_form = |(i, b): (usize, &f64)| {
            let x = drift.first + i as f64 * drift.spacing;
            let tilts =
                KNOTS.map(f64::from).map(|d| series.log_density(x, x + length * b + root * d) + d * d / 2.0);
            divided_differences(
                tilts.map(|tilt| tilt.max(tilts[0] - MOST_TILT[0]).min(tilts[0] + MOST_TILT[1])),
            )
        };
        let forms: Vec<_> = drift.values.iter().enumerate().map(newton_form).collect();
        let tilt = std::array::from_fn(|term| drift.map(|i, _| forms[i][term]));
        Self { root, log_price: series.g.thinned(2), offsets, drift, tilt }
    }

    /// Moves a block of states, by rejection from the normal law.
    pub fn walk(&self, normals: &mut Normals, states: &mut Column) {
        let mut source = vec![];
        self.place_sources(states, &mut source);
        let (mut steps, mut pending, mut draws) = (Column::ZERO, u64::MAX, [Column::ZERO; 3]);
        let tilt_at = |d: &Column| vectorized!(simd => tilts(simd, &source, d));
        let ceiling = (-18..=18).fold(Column::splat(f32::MIN), |highest, i| {
            let tilt = tilt_at(&Column::splat(i as f32 * REACH / 18.0));
            Column::from_fn(|path| highest[path].max(tilt[path]))
        });
        while pending != 0 {
            normals.fill(&mut draws);
            let ([proposal, a, b], tilt) = (&draws, tilt_at(&draws[0]));
            for path in paths_in(pending) {
                // Half the squares of two normals are −ln of a uniform number.
                let refused = (a[path].powi(2) + b[path].powi(2)) / 2.0 < ceiling[path] - tilt[path];
                if !refused {
                    (steps[path], pending) = (proposal[path], pending & !(1 << path));
                }
            }
        }
        let ends = |path: usize| self.log_price.at(self.root * f64::from(source[CENTRE][path] + steps[path]));
        *states = Column::from_fn(|path| (ends(path) - self.offsets[1]) as f32);
    }

    /// Appends the columns of a block of states at the start: `−P(0)`, the centre of the step over `√Δ`, and the
    /// tilt's other coefficients.
    pub fn place_sources(&self, states: &Column, out: &mut Vec<Column>) {
        let places = states.map(|state| self.log_price.inverse(f64::from(state) + self.offsets[0]));
        let column = |of: &dyn Fn(f64) -> f64| Column::from_fn(|path| of(places[path]) as f32);
        out.push(column(&|x| -self.tilt[0].at(x)));
        out.push(column(&|x| x / self.root + self.root * self.drift.at(x)));
        out.extend(self.tilt[1..].iter().map(|table| column(&|x| table.at(x))));
    }

    /// A block of states at the end, in the coordinate of unit noise over `√Δ`.
    pub fn place_targets(&self, states: &Column) -> Column {
        Column::from_fn(|path| {
            (self.log_price.inverse(f64::from(states[path]) + self.offsets[1]) / self.root) as f32
        })
    }
}

/// The column of a source that holds the centre of its step.
const CENTRE: usize = 1;

/// `−log₂` of the density of the target `y` from one part of a block of sources.
#[inline(always)]
pub fn exponent<S: Simd>(simd: S, sources: &[Column], part: usize, y: f32) -> Lanes<S> {
    let d = y - sources[CENTRE].load(simd, part);
    (d * d).mul_add(0.5, sources[0].load(simd, part) - tilt(simd, sources, part, d)) * LOG2_E
}

/// `P(d) − P(0)`
#[inline(always)]
fn tilt<S: Simd>(simd: S, sources: &[Column], part: usize, d: Lanes<S>) -> Lanes<S> {
    let (d, mut sum) = (d.max(-REACH).min(REACH), Lanes::splat(simd, 0.0));
    for (coefficient, &knot) in sources[CENTRE + 1..].iter().zip(&KNOTS).rev() {
        sum = (sum + coefficient.load(simd, part)) * (d - knot);
    }
    sum
}

#[inline(always)]
fn tilts<S: Simd>(simd: S, sources: &[Column], d: &Column) -> Column {
    let mut tilts = Column::ZERO;
    for part in 0..PARTS {
        tilts.store(part, tilt(simd, sources, part, d.load(simd, part)));
    }
    tilts
}

/// Newton's coefficients of the polynomial with these values at the knots.
fn divided_differences(mut values: [f64; KNOTS.len()]) -> [f64; KNOTS.len()] {
    for level in 1..KNOTS.len() {
        for i in (level..KNOTS.len()).rev() {
            values[i] = (values[i] - values[i - 1]) / f64::from(KNOTS[i] - KNOTS[i - level]);
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::math::{Purpose, Streams};
    use crate::{Asset, Contract, Diffusion, Exercise, Market, Rate, Right, Underlying};

    /// `d ln S = −1.5 ln S dt + 0.3 dW`
    #[derive(Debug)]
    struct Reverting;

    impl Diffusion for Reverting {
        fn drift(&self, _: f64, spot: f64, _: f64) -> f64 {
            (0.045 - 1.5 * spot.ln()) * spot
        }

        fn diffusion(&self, _: f64, spot: f64) -> f64 {
            0.3 * spot
        }
    }

    const LENGTH: f64 = 0.25;

    /// Its state is the log price.
    fn step(order: usize) -> SeriesStep {
        let asset = Asset::new(1.0, Volatility::Custom(Arc::new(Reverting)));
        let market = Market { rate: Rate::Flat(0.0), assets: vec![asset], correlation: None };
        let (right, on, exercise) = (Right::Put, Underlying::Single, Exercise::European);
        let trade =
            crate::contract::Trade::new(&Contract::new(right, on, 1.0, 1.0, exercise), &market).unwrap();
        SeriesStep::new(&trade.market, (0.0, LENGTH), [0.0; 2], LENGTH, order)
    }

    /// The mean and variance of the log price after the step.
    fn law(start: f64) -> (f64, f64) {
        (start * (-1.5 * LENGTH).exp(), -0.09 * (-3.0 * LENGTH).exp_m1() / 3.0)
    }

    #[test]
    fn rejection_samples_the_true_law() {
        let ((mean, variance), blocks) = (law(0.4), 2000);
        let scores = |order: usize| {
            let (step, mut normals) = (step(order), Streams::new(1, Purpose::Training).normals(0));
            let ends = (0..blocks).flat_map(|_| {
                let mut states = Column::splat(0.4);
                step.walk(&mut normals, &mut states);
                states.map(|state| (f64::from(state) - mean) / variance.sqrt())
            });
            let (sum, squares) = ends.fold((0.0, 0.0), |(sum, squares), z| (sum + z, squares + z * z - 1.0));
            let root = ((blocks * BLOCK) as f64).sqrt();
            [sum / root, squares / root / 2f64.sqrt()]
        };
        assert!(scores(5).iter().all(|score| score.abs() < 4.0), "{:?}", scores(5));
        assert!(scores(0)[0].abs() > 10.0, "{:?}", scores(0));
    }

    /// Weights need the density only up to a factor of the target's.
    #[test]
    fn weights_follow_the_true_density() {
        let (step, mut sources) = (step(6), vec![]);
        let starts = Column::from_fn(|path| path as f32 / 160.0 - 0.1);
        step.place_sources(&starts, &mut sources);
        let y = step.place_targets(&Column::splat(0.1))[0];
        for level in levels() {
            let errors: Vec<f64> = (0..BLOCK)
                .map(|path| {
                    let found =
                        dispatch!(level, simd => exponent(simd, &sources, path / LANES, y)[path % LANES]);
                    let (mean, variance) = law(starts[path].into());
                    f64::from(found / LOG2_E) - (0.1 - mean).powi(2) / (2.0 * variance)
                })
                .collect();
            assert!(errors.iter().all(|error| (error - errors[0]).abs() < 1e-3), "{errors:?}");
        }
    }
}
