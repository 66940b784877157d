//! Reaches a width: finer boundaries and more panels, until the error estimate allows it.

use super::boundary::Boundary;
use super::put::Put;
use super::scheme::{LEVELS, Scheme};
use super::value::{Premium, Value};
use crate::simd::double::Octet;

/// The error of the kernels and of rounding.
const ROUNDING: f64 = 1e-12;
const MOST_PANELS: usize = 512;
/// By level, the step of Newton's method at which its next would be lost in the error of the nodes.
const TOLERANCES: [f64; LEVELS] = [5e-3, 5e-3, 1e-4, 1e-6];

/// `value ± error` holds the put's value.
pub struct Refined {
    pub value: f64,
    pub error: f64,
    /// `None` where the put is exercised at once.
    held: Option<Held>,
}

/// What gave the value of a put that is held.
struct Held {
    boundary: Boundary,
    horizon: f64,
    layer: f64,
    panels: usize,
}

/// Derivatives of a [`Put`]'s value by its own fields.
pub struct Slopes {
    /// `S ∂V/∂S`
    pub delta: f64,
    /// `S² ∂²V/∂S²`
    pub gamma: f64,
    pub deviation: f64,
    pub rate: f64,
    pub dividend_yield: f64,
}

/// A put's boundary, with what its depths changed by from half the nodes.
pub struct Solved {
    put: Put,
    boundary: Boundary,
    corrections: Vec<Octet>,
    /// The boundary is that of the put shortened to this.
    horizon: f64,
}

impl Put {
    /// Stops once `2 · error ≤ width(value)`, or at the finest level. `None` if no boundary was found.
    pub fn refine(self, log_spot: f64, width: impl Fn(f64) -> f64) -> Option<Refined> {
        if log_spot - self.log_start() <= -self.perpetual_depth() {
            return Some(Refined { value: -log_spot.exp_m1(), error: 0.0, held: None });
        }
        let mut best = None::<Refined>;
        for solved in self.boundaries() {
            let (premium, height) = solved.premium(1.0, log_spot);
            let (value, error, panels) = premium.estimate(height, &width);
            let is_done = 2.0 * error <= width(value);
            if is_done || error < best.as_ref().map_or(f64::MAX, |best| best.error) {
                let Premium { horizon, layer, .. } = premium;
                let held =
                    (height > 0.0).then_some(Held { boundary: solved.boundary, horizon, layer, panels });
                best = Some(Refined { value, error, held });
            }
            if is_done {
                break;
            }
        }
        best
    }

    /// On ever more nodes.
    pub fn boundaries(self) -> impl Iterator<Item = Solved> {
        // Further than this from the maturity, the boundary is the perpetual one to ten digits.
        let settling = self.settling_rate();
        let horizon = ((24.0 + 2.0 * self.perpetual_depth()) / settling).min(1.0);
        let (short, mut coarser) = (self.scaled(horizon), None::<Boundary>);
        // The coarsest nodes cannot follow a boundary that settles early.
        let levels = TOLERANCES.into_iter().enumerate().skip(usize::from(settling > 4.0));
        levels.filter_map(move |(level, tolerance)| {
            let before = coarser.take().map(|coarser| coarser.on(Scheme::of(level)));
            let mut boundary = before.clone().unwrap_or_else(|| Boundary::guess(short, Scheme::of(level)));
            coarser = boundary.settle(short, tolerance).then(|| boundary.clone());
            let mut corrections = before.filter(|_| coarser.is_some())?.depths;
            for (correction, depth) in
                corrections.as_flattened_mut().iter_mut().zip(boundary.depths.as_flattened())
            {
                *correction -= depth;
            }
            Some(Solved { put: self, boundary, corrections, horizon })
        })
    }
}

impl Solved {
    /// The value with this share of the maturity left, and whether the put is held, if that is within the width.
    pub fn later(&self, share: f64, log_spot: f64, width: impl Fn(f64) -> f64) -> Option<(f64, bool)> {
        let (premium, height) = self.premium(share, log_spot);
        let (value, error, _) = premium.estimate(height, &width);
        (2.0 * error <= width(value)).then_some((value, height > 0.0))
    }

    /// With the height of the spot over the boundary, in logarithms.
    fn premium(&self, share: f64, log_spot: f64) -> (Premium<'_>, f64) {
        let Self { boundary, corrections, .. } = self;
        let (put, horizon) = (self.put.scaled(share), self.horizon / share);
        let height = log_spot - put.log_start() + boundary.depth_at(horizon.sqrt().recip());
        let layer = (height / put.deviation).min(put.settling_rate().sqrt().recip()).clamp(1e-9, 4.0) / 2.0;
        (Premium { put, log_spot, boundary, horizon, corrections, layer }, height)
    }
}

impl Premium<'_> {
    /// The value, its error, and the panels that it took. The error is that of the coarser boundary and of half
    /// the panels, so it is far above the value's own.
    fn estimate(&self, height: f64, width: impl Fn(f64) -> f64) -> (f64, f64, usize) {
        let (put, payoff) = (self.put, -self.log_spot.exp_m1());
        // So close to the boundary, the spot may be on its other side. Gamma there is 2(r − qB)/σ².
        let nearby = &self.corrections[if self.horizon > 1.0 { 0 } else { self.corrections.len() - 1 }..];
        let boundary_shift =
            2.0 * nearby.as_flattened().iter().fold(0.0, |most, change| change.abs().max(most));
        let carry = (put.rate - put.dividend_yield * self.log_spot.exp()).abs();
        let of_side = if height.abs() < boundary_shift {
            carry * (boundary_shift / put.deviation).powi(2)
        } else {
            0.0
        };
        if height <= 0.0 {
            return (payoff, of_side, 0);
        }
        // Enough to follow the layer, the drift, and the polynomial between its nodes.
        let features = 0.7 * (1.0 + 1.0 / self.layer).ln() + put.settling_rate().sqrt() / 2.0;
        let mut panels = (1.5 + features).min(64.0) as usize * self.corrections.len() / 2;
        let mut rough = self.integrate(panels).value;
        loop {
            panels *= 2;
            let Value { value, boundary_error, .. } = self.integrate(panels);
            let change = (value - rough).abs();
            if change <= (width(value) / 8.0).min(boundary_error).max(ROUNDING) || panels >= MOST_PANELS {
                return (value.max(payoff).max(0.0), boundary_error + change + of_side + ROUNDING, panels);
            }
            rough = value;
        }
    }
}

impl Refined {
    pub fn is_exercised(&self) -> bool {
        self.held.is_none()
    }

    /// Of the put and the spot that were refined; `None` where it is exercised. The nodes and panels stay as they
    /// are while a field moves, so the value is smooth in it and a tiny move gives its derivative.
    pub fn slopes(&self, put: Put, log_spot: f64) -> Option<Slopes> {
        const MOVE: f64 = 1e-7;
        let Held { boundary, horizon, layer, panels } = self.held.as_ref()?;
        let settled = |put: Put, start: &Boundary| {
            let mut boundary = start.clone();
            if boundary.settle(put.scaled(*horizon), 1e-6) { boundary } else { start.clone() }
        };
        let value = |put: Put, boundary: &Boundary| {
            let (horizon, layer, corrections) = (*horizon, *layer, boundary.depths.as_slice());
            Premium { put, log_spot, boundary, horizon, corrections, layer }.integrate(8.max(*panels))
        };
        let boundary = settled(put, boundary);
        let base = value(put, &boundary);
        let slope = |put: Put, step: f64| (value(put, &settled(put, &boundary)).value - base.value) / step;
        // The rate rises and the yield falls, since the other way a second boundary may open.
        let (step, spread) = (MOVE * put.deviation.clamp(1e-3, 1.0), 10.0 * MOVE * put.deviation);
        Some(Slopes {
            delta: base.delta,
            gamma: base.gamma,
            deviation: slope(Put { deviation: put.deviation + spread, ..put }, spread),
            rate: slope(Put { rate: put.rate + step, ..put }, step),
            dividend_yield: slope(Put { dividend_yield: put.dividend_yield - step, ..put }, -step),
        })
    }
}
