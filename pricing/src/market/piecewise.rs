//! A rate that is constant between breaks: interest, a yield, or variance.

use crate::{Point, Rate};

/// A step function of time, from now on.
#[derive(Clone, Debug, PartialEq)]
pub struct PiecewiseConstant {
    /// Each piece but the last, with rising ends.
    pieces: Vec<Piece>,
    last: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Piece {
    end: f64,
    value: f64,
    /// From now until `end`.
    integral: f64,
}

impl PiecewiseConstant {
    pub fn constant(value: f64) -> Self {
        Self { pieces: vec![], last: value }
    }

    /// Each `(end, value)` holds until its end, and `last` after them all. Ends must rise.
    pub fn new(steps: impl IntoIterator<Item = (f64, f64)>, last: f64) -> Self {
        let same = |a: f64, b: f64| (a - b).abs() <= 1e-13 * a.abs();
        let (mut pieces, mut start, mut integral) = (Vec::<Piece>::new(), 0.0, 0.0);
        for (end, value) in steps {
            integral += value * (end - start);
            pieces.pop_if(|piece| same(piece.value, value));
            pieces.push(Piece { end, value, integral });
            start = end;
        }
        pieces.pop_if(|piece| same(piece.value, last));
        Self { pieces, last }
    }

    /// The forward rates of a checked rate.
    pub fn of_rate(rate: &Rate) -> Self {
        match rate {
            Rate::Flat(rate) => Self::constant(*rate),
            Rate::Curve(points) => Self::of_zero_rates(points),
        }
    }

    /// The forward rates of a checked curve.
    pub fn of_zero_rates(points: &[Point]) -> Self {
        let forwards: Vec<_> = forwards(points, |rate| rate).collect();
        Self::new(forwards.iter().copied(), forwards[points.len() - 1].1)
    }

    /// The forward variances of implied volatilities.
    pub fn of_volatilities(points: &[Point]) -> Self {
        let variances = forwards(points, |volatility| volatility * volatility);
        Self::new(variances.map(|(end, v)| (end, v.max(0.0))), points[points.len() - 1].value.powi(2))
    }

    /// The same until `time`, with no break from there on.
    pub fn until(mut self, time: f64) -> Self {
        let kept = self.pieces.partition_point(|piece| piece.end < time);
        self.last = self.value(kept);
        self.pieces.truncate(kept);
        self
    }

    /// As seen from `time`, which becomes now.
    pub fn from(&self, time: f64) -> Self {
        let later = self.pieces.iter().filter(|piece| piece.end > time);
        Self::new(later.map(|piece| (piece.end - time, piece.value)), self.last)
    }

    pub fn shifted(&self, shift: f64) -> Self {
        Self::new(self.pieces.iter().map(|piece| (piece.end, piece.value + shift)), self.last + shift)
    }

    /// The value, if it never changes.
    pub fn flat(&self) -> Option<f64> {
        self.pieces.is_empty().then_some(self.last)
    }

    /// The times at which the value changes.
    pub fn breaks(&self) -> impl Iterator<Item = f64> {
        self.pieces.iter().map(|piece| piece.end)
    }

    /// Up to `count` of the times at which it changes most.
    pub fn sharpest_breaks(&self, count: usize) -> Vec<f64> {
        let mut order: Vec<usize> = (0..self.pieces.len()).collect();
        let jump = |index: usize| (self.value(index + 1) - self.value(index)).abs();
        order.sort_by(|&a, &b| jump(b).total_cmp(&jump(a)));
        order.into_iter().take(count).map(|index| self.pieces[index].end).collect()
    }

    /// The value just after `time`.
    pub fn at(&self, time: f64) -> f64 {
        self.value(self.index(time))
    }

    /// From now until `time`.
    pub fn integral(&self, time: f64) -> f64 {
        let index = self.index(time);
        let before = index.checked_sub(1).map(|before| self.pieces[before]);
        let (start, integral) = before.map_or((0.0, 0.0), |piece| (piece.end, piece.integral));
        integral + self.value(index) * (time - start)
    }

    /// The integral from `start` until `end`.
    pub fn between(&self, start: f64, end: f64) -> f64 {
        match self.flat() {
            Some(value) => value * (end - start),
            None => self.integral(end) - self.integral(start),
        }
    }

    /// The least and the largest value from `start` until `end`.
    pub fn range(&self, start: f64, end: f64) -> (f64, f64) {
        let (first, last) = (self.index(start), self.pieces.partition_point(|piece| piece.end < end));
        extremes((first..=last.max(first)).map(|index| self.value(index)))
    }

    /// The least and the largest `e^(−integral)` from `start` until `end`.
    pub fn discounts(&self, start: f64, end: f64) -> (f64, f64) {
        let times = self.breaks().filter(|time| (start..end).contains(time)).chain([start, end]);
        extremes(times.map(|time| (-self.integral(time)).exp()))
    }

    fn index(&self, time: f64) -> usize {
        self.pieces.partition_point(|piece| piece.end <= time)
    }

    fn value(&self, index: usize) -> f64 {
        self.pieces.get(index).map_or(self.last, |piece| piece.value)
    }
}

/// The end and the value of each step, given the means from now that the points quote.
fn forwards(points: &[Point], mean: impl Fn(f64) -> f64) -> impl Iterator<Item = (f64, f64)> {
    points.iter().scan((0.0, 0.0), move |(start, before), point| {
        let total = mean(point.value) * point.time;
        let forward = (total - *before) / (point.time - *start);
        (*start, *before) = (point.time, total);
        Some((point.time, forward))
    })
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_curve_gives_back_its_quotes_and_goes_on_as_documented() {
        let points = [(0.5, 0.08), (1.0, 0.07), (2.0, 0.07)].map(|(time, value)| Point { time, value });
        let (rates, variances) = (
            PiecewiseConstant::of_rate(&Rate::Curve(points.to_vec())),
            PiecewiseConstant::of_volatilities(&points),
        );
        let close = |a: f64, b: f64| assert!((a - b).abs() < 1e-15, "{a} against {b}");
        for Point { time, value } in points {
            close(rates.integral(time), value * time);
            close(variances.integral(time), value * value * time);
        }
        close(rates.between(0.25, 0.75), 0.25 * 0.08 + 0.25 * 0.06);
        close(rates.from(0.25).integral(0.5), 0.25 * 0.08 + 0.25 * 0.06);
        close(variances.integral(5.0), 0.07 * 0.07 * 5.0);
        close(rates.range(0.0, 0.5).0, 0.08);
        close(rates.range(0.4, 1.5).0, 0.06);
        assert_eq!(rates.breaks().collect::<Vec<_>>(), [0.5, 1.0]);
        assert_eq!(rates.until(0.5).flat(), Some(0.08));
    }
}
