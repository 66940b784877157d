//! The function `f(S)` of the spots that a contract compares with its strike.

use std::fmt::Debug;

use crate::simd::*;

/// `f(S)`. It must scale with the spots, `f(cS) = c·f(S)`, since prices are discounted and counted in a unit.
pub trait Underlying: Debug + Send + Sync {
    fn value(&self, spots: &[f64]) -> f64;

    /// On a block of paths, where each log price is a column of `states` plus its offset.
    fn values(&self, states: &[Column], offsets: &[f32]) -> Column {
        Column::from_fn(|path| {
            let spots =
                states.iter().zip(offsets).map(|(state, offset)| f64::from(state[path] + offset).exp());
            self.value(&spots.collect::<Vec<_>>()) as f32
        })
    }

    fn shape(&self) -> Shape<'_> {
        Shape::Other
    }
}

/// What closed forms, solvers and tailored regressors know of an underlying.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape<'a> {
    /// `orientation` is 1 for the maximum and −1 for the minimum. One asset is its own maximum.
    Extremum { orientation: f64 },
    /// `Σ signᵢ Sᵢ`, once weights are folded into the assets.
    Basket { signs: &'a [f64] },
    /// Nothing is assumed of it: it is sampled, on general regressors and all of its exercise dates.
    Other,
}

#[derive(Debug)]
pub struct Extremum {
    pub orientation: f64,
}

impl Underlying for Extremum {
    fn value(&self, spots: &[f64]) -> f64 {
        self.orientation * spots.iter().map(|spot| self.orientation * spot).fold(f64::MIN, f64::max)
    }

    fn values(&self, states: &[Column], offsets: &[f32]) -> Column {
        let (mut values, orientation) = (Column::ZERO, self.orientation as f32);
        vectorized!(simd => for part in 0..PARTS {
            let mut best = Lanes::splat(simd, f32::MIN);
            for (state, offset) in states.iter().zip(offsets) {
                best = best.max(state.load(simd, part).mul_add(orientation, orientation * offset));
            }
            values.store(part, exp(best * orientation));
        });
        values
    }

    fn shape(&self) -> Shape<'_> {
        Shape::Extremum { orientation: self.orientation }
    }
}

#[derive(Debug)]
pub struct Basket {
    pub signs: Vec<f64>,
}

impl Underlying for Basket {
    fn value(&self, spots: &[f64]) -> f64 {
        self.signs.iter().zip(spots).map(|(sign, spot)| sign * spot).sum()
    }

    fn values(&self, states: &[Column], offsets: &[f32]) -> Column {
        let mut values = Column::ZERO;
        vectorized!(simd => for part in 0..PARTS {
            let mut sum = Lanes::splat(simd, 0.0);
            for ((state, &offset), &sign) in states.iter().zip(offsets).zip(&self.signs) {
                sum = exp(state.load(simd, part) + offset).mul_add(sign as f32, sum);
            }
            values.store(part, sum);
        });
        values
    }

    fn shape(&self) -> Shape<'_> {
        Shape::Basket { signs: &self.signs }
    }
}
