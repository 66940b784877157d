//! The yield curve at which calls and puts agree.

use crate::Point;
use crate::math::LeastSquares;

/// The usual change of the forward yield from one expiry to the next.
const USUAL_CHANGE: f64 = 0.002;
/// How far a yield usually lies from the asset's own, and the spot from that of the quotes, as a share of it.
const USUAL_BORROW: f64 = 0.02;
const USUAL_STALENESS: f64 = 0.005;
/// Forward yields stay within what a request may hold.
const MOST_YIELD: f64 = 0.99;

/// A measurement with its standard error.
#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub value: f64,
    pub error: f64,
}

impl Measured {
    /// The weighted mean of measurements whose errors are right up to a common factor. Those that lie far from the rest,
    /// as stale quotes do, lose their weight.
    pub fn mean(mut all: Vec<Self>) -> Option<Self> {
        all.sort_by(|a, b| a.value.total_cmp(&b.value));
        let mut left = all.iter().map(|one| one.error.powi(-2)).sum::<f64>() / 2.0;
        let median = all.iter().find(|one| {
            left -= one.error.powi(-2);
            left <= 0.0
        })?;
        let scores: Vec<f64> = all.iter().map(|one| (one.value - median.value) / one.error).collect();
        let weights: Vec<f64> =
            trust(&scores).zip(&all).map(|(trust, one)| (trust / one.error).powi(2)).collect();
        let sum =
            |of: &dyn Fn(f64) -> f64| all.iter().zip(&weights).map(|(one, w)| w * of(one.value)).sum::<f64>();
        let value = sum(&|value| value) / sum(&|_| 1.0);
        let factor = (1.0 + sum(&|other| (other - value).powi(2))) / all.len() as f64;
        Some(Self { value, error: (factor / sum(&|_| 1.0)).sqrt() })
    }
}

/// For each miss, counted in its expected size, a factor of its weight: near 1 for the usual ones, and small for outliers.
pub fn trust(scores: &[f64]) -> impl Iterator<Item = f64> {
    let mut sizes: Vec<f64> = scores.iter().map(|score| score.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    let limit = 3.0 * sizes.get(sizes.len() / 2).map_or(1.0, |median| median.max(0.5));
    scores.iter().map(move |score| 1.0 / (1.0 + (score / limit).powi(2)))
}

/// The zero yields at rising times, from measurements of `∫q` until each.
///
/// Expiries that are days apart would turn their noise into wild forward yields, and so into false reasons to exercise
/// early. Changes of the forward yield are therefore penalised, less and less where the measurements insist on one.
pub fn curve(measured: &[(f64, Measured)]) -> Vec<Point> {
    let starts = [0.0].into_iter().chain(measured.iter().map(|(time, _)| *time));
    let lengths: Vec<f64> = measured.iter().zip(starts).map(|((time, _), start)| time - start).collect();
    let mut forwards = vec![0.0; measured.len()];
    for _ in 0..8 {
        let mut squares = LeastSquares::new(forwards.len());
        for (last, (_, Measured { value, error })) in measured.iter().enumerate() {
            squares.add(0, &lengths[..=last], *value, error.powi(-2));
        }
        for (first, pair) in forwards.windows(2).enumerate() {
            squares.add(first, &[-1.0, 1.0], 0.0, USUAL_CHANGE.hypot(pair[1] - pair[0]).powi(-2));
        }
        forwards = squares.solve().unwrap_or(forwards);
    }
    let mut integral = 0.0;
    let point = |((&(time, _), length), forward): ((&(f64, Measured), f64), f64)| {
        integral += length * forward.clamp(-MOST_YIELD, MOST_YIELD);
        Point { time, value: integral / time }
    };
    measured.iter().zip(lengths).zip(forwards).map(point).collect()
}

/// A second point for a curve of one, which would otherwise go on for ever.
///
/// One expiry cannot tell a yield from a stale spot: 0.5% off is a yield of 26% over a week. So the forward yield after it
/// lies between the fitted one and the asset's `own`, by the share of the variance of `∫q` that a yield would explain.
pub fn beyond(only: Point, own: f64) -> Point {
    let share = 1.0 / (1.0 + (USUAL_STALENESS / (USUAL_BORROW * only.time)).powi(2));
    Point { time: 2.0 * only.time, value: (only.value + own + share * (only.value - own)) / 2.0 }
}
