//! The local volatility that gives back a surface of implied volatilities.
//!
//! Nothing is differentiated. From one slice to the next the local volatility is constant in time and piecewise linear
//! in the spot, and is chosen so that Dupire's forward equation reaches the next slice's prices. Those are the prices
//! of a model, so they hold no arbitrage whatever the quotes do, and dividends drop the spot as in every other method.

mod dupire;
mod slice;

use dupire::Grid;
use slice::SliceProblem;

/// Black volatilities of European options on the forward, for one maturity.
#[derive(Clone, Debug, PartialEq)]
pub struct Slice {
    /// In years from now.
    pub time: f64,
    /// Rising.
    pub strikes: Vec<f64>,
    /// One for each strike: `0.2` means 20%.
    pub volatilities: Vec<f64>,
}

impl Slice {
    /// Linear between the strikes, and flat outside them.
    pub(crate) fn volatility_at(&self, strike: f64) -> f64 {
        crate::math::interpolate(&self.strikes, strike, |i| self.volatilities[i])
    }
}

/// What an asset is expected to be worth.
pub trait Carry {
    /// The forward if no cash dividend were paid, and the share of it that those until then have taken.
    fn gross_forward(&self, time: f64) -> (f64, f64);

    /// Rising.
    fn dividend_times(&self) -> Vec<f64>;

    fn forward(&self, time: f64) -> f64 {
        let (gross, paid) = self.gross_forward(time);
        gross * (1.0 - paid)
    }
}

/// A local volatility, as a piece for each slice.
#[derive(Debug)]
pub struct Fit {
    pub pieces: Vec<Piece>,
}

/// The local volatility from the slice before until this one.
#[derive(Debug)]
pub struct Piece {
    /// Rising. All pieces take theirs from one ladder, so that their union is short.
    pub spots: Vec<f64>,
    pub volatilities: Vec<f64>,
    /// What it makes of each quote of the slice.
    pub quotes: Vec<Repriced>,
    /// The scatter of the quotes, as a share of the volatility. It sets how much the piece is smoothed.
    noise: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Repriced {
    /// The undiscounted price of the option that is out of the money.
    pub price: f64,
    /// The model's volatility less the quote's, to first order. It fades where the option is all but worthless.
    pub miss: f64,
    /// The same difference of prices, over the vega at the money.
    pub miss_at_the_money: f64,
    /// Whether the quote is worth less than the slice before makes it: a calendar arbitrage.
    pub is_under_earlier: bool,
}

impl Fit {
    /// The slices must be sound and their forwards positive. `weight` says from 0 to 1 how much a miss of volatility
    /// counts, by slice and strike. A fit of shifted quotes keeps the spots and the smoothing of its `base`, so that the
    /// two differ by the shift alone.
    pub fn new(
        slices: &[Slice],
        carry: &dyn Carry,
        weight: &dyn Fn(usize, usize) -> f64,
        base: Option<(&[Slice], &Fit)>,
    ) -> Self {
        let deviation = |slice: &Slice| slice.volatility_at(carry.forward(slice.time)) * slice.time.sqrt();
        let narrowest = base.map_or(slices, |(slices, _)| slices).iter().map(deviation).fold(1.0, f64::min);
        let grid = Grid::new(narrowest);
        let (mut calls, mut start, mut reach) = (grid.payoffs(), (0.0, 0.0), 0.0f64);
        let mut pieces = Vec::with_capacity(slices.len());
        for (index, slice) in slices.iter().enumerate() {
            let end = (slice.time, deviation(slice).powi(2));
            reach = reach.max(slice.volatilities.iter().copied().fold(0.0, f64::max) * slice.time.sqrt());
            let march = grid.march(carry, start, end, reach);
            let problem = SliceProblem::new(slice, carry, &march, &calls, |quote| weight(index, quote));
            let (piece, later) = problem.solve(base.map(|(_, fit)| &fit.pieces[index]));
            pieces.push(piece);
            (calls, start) = (later, end);
        }
        Self { pieces }
    }
}
