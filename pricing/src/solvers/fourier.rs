//! A European option on a Heston asset, by Fourier inversion.
//!
//! With `M(p) = E (S_T/F)^p`, known in closed form (Heston, 1993), and `k = ln(K/F)`,
//!
//! ```text
//! I = 1/(2πi) ∫ M(p) e^((1−p)k) / (p(p − 1)) dp
//! ```
//!
//! along a contour that rises through the real axis where `M` is finite. `F·I` is the undiscounted call if it crosses
//! right of 1, the put if left of 0, and the call less `F` in between. It crosses at the integrand's saddle point, so
//! nothing cancels however far the strike is, and leans to the side on which the integrand decays, which it otherwise
//! hardly does at a correlation of ±1 (Andersen and Lake, 2018, "Robust high-precision option pricing by Fourier
//! transforms"). On a hyperbola the trapezoidal rule converges exponentially (Boyarchenko and Levendorskii, 2019,
//! "Sinh-acceleration"). Its step is halved until the sum settles, and the error is the last change.

use std::f64::consts::PI;

use num_complex::Complex64;

use super::{Solution, formula};
use crate::contract::{Sensitivities, Vanilla};
use crate::watch::Clock;
use crate::{Greek, Heston, Right, SAME_TIME, State, Stopped};

/// The angle between the contour's ends and the vertical.
const LEAN: f64 = PI / 10.0;
const MOST_HALVINGS: usize = 10;
/// The relative error of a term.
const ROUNDING: f64 = 1e-12;

/// Nominal seconds and bytes of a price.
pub const COST: (f64, usize) = (5e-5, 1 << 14);

/// The input that keeps this method from an option on one Heston asset.
pub fn obstacle(option: Vanilla) -> Option<&'static str> {
    match option.market.assets[0].dividends.iter().any(|dividend| dividend.amount > 0.0) {
        true => Some("cash dividends"),
        false => (!formula::is_held_to_maturity(option)).then_some("heston with early exercise"),
    }
}

/// The sum always goes on to about ten digits, and the Greeks cost nothing more. Since the estimate of the error is no
/// proof, the interval keeps at least a hundredth of the width that is allowed.
pub fn solve(option: Vanilla, heston: Heston, width: impl Fn(f64) -> f64, greeks: bool) -> Solution {
    let Solution { value, error, sensitivities, .. } =
        solve_from(option, heston, 0.0, option.market.assets[0].spot);
    Solution::new(value, error.max(width(value) / 200.0), sensitivities.filter(|_| greeks))
}

/// For each state, the value of not exercising then, as of that time.
pub fn continuation(
    option: Vanilla,
    heston: Heston,
    states: &[State],
    clock: Clock,
) -> Result<Vec<f64>, Stopped> {
    let value = |state: &State| {
        let (payoff, variance) =
            (option.payoff.at(&state.spots, 1.0), state.variance.unwrap_or(heston.variance));
        if option.market.maturity - state.time <= SAME_TIME {
            return payoff;
        }
        let value = solve_from(option, Heston { variance, ..heston }, state.time, state.spots[0]).value;
        if state.time >= option.first_exercise() { value.max(payoff) } else { value }
    };
    states.iter().map(|state| clock.check().map(|()| value(state))).collect()
}

fn solve_from(option: Vanilla, heston: Heston, start: f64, spot: f64) -> Solution {
    let (market, asset) = (option.market, &option.market.assets[0]);
    let forward = spot
        * (-asset.dividend_yield.between(start, market.maturity)).exp()
        * asset.kept_between(start, market.maturity);
    let strike = option.payoff.strike * (-market.rate.between(start, market.maturity)).exp();
    let (maturity, log_strike) = (market.maturity - start, (strike / forward).clamp(1e-100, 1e100).ln());
    let integrand = Integrand { heston, maturity, log_strike };
    let (crossing, scale) = integrand.saddle();
    let (integrals, error) = integrand.integrate(crossing, scale);
    let [integral, by_strike, bend, by_variance, by_long_variance, by_maturity] =
        integrals.map(|x| x * forward);
    // The residues of the poles between the contour and the option's own side.
    let is_put = f64::from(option.payoff.right == Right::Put);
    let residues =
        [(f64::from(crossing < 1.0) - is_put) * forward, (is_put - f64::from(crossing < 0.0)) * strike];
    // The value is the sum of its derivatives by the logarithms of the spot and the strike.
    let (by_spot, by_strike) = (integral - by_strike + residues[0], by_strike + residues[1]);
    let vega = 2.0 * (heston.variance.sqrt() * by_variance + heston.long_variance.sqrt() * by_long_variance);
    let theta = market.rate.at(start) * by_strike + asset.dividend_yield.at(start) * by_spot - by_maturity;
    let sensitivities = Sensitivities {
        delta: vec![Greek::sure(by_spot / spot)],
        gamma: vec![Greek::sure(bend / spot / spot)],
        vega: vec![Greek::sure(vega)],
        rho: Greek::sure(-maturity * (by_strike + asset.future_share * by_spot)),
        theta: Greek::sure(theta),
        yield_rho: Greek::sure(-maturity * by_spot),
        ..Sensitivities::default()
    };
    let error = error * forward + 1e-14 * (residues[0].abs() + residues[1].abs());
    Solution::new((integral + (residues[0] + residues[1])).max(0.0), error, Some(sensitivities))
}

struct Integrand {
    heston: Heston,
    maturity: f64,
    /// k
    log_strike: f64,
}

impl Integrand {
    /// `[C, D, ∂D/∂T]` of `ln M = θC + v₀D`, in a form that holds as ξ or κ vanishes.
    fn exponents(&self, p: Complex64) -> [Complex64; 3] {
        let Heston { mean_reversion: kappa, vol_of_vol: xi, correlation: rho, .. } = self.heston;
        let (time, q, b) = (self.maturity, p * (p - 1.0), kappa - rho * xi * p);
        // √(b² − ξ²q), with the terms in p² gathered, since they cancel at a correlation of ±1.
        let d =
            (kappa * kappa + p * xi * (xi - 2.0 * kappa * rho - p * xi * (1.0 - rho * rho))).sqrt() + 1e-100;
        // (b − d)/ξ²
        let root = if (b + d).norm_sqr() >= (b - d).norm_sqr() { q / (b + d) } else { (b - d) / (xi * xi) };
        let (half, decay) = (d * time / 2.0, (-d * time).exp());
        let y = if half.norm_sqr() < 1.0 { half.sinh() / half.exp() / d } else { (1.0 - decay) / (2.0 * d) };
        let z = xi * xi * root * y;
        let log_over_z = match z.norm_sqr() < 1e-6 {
            true => 1.0 - z * (0.5 - z * (1.0 / 3.0 - z * (0.25 - z / 5.0))),
            false => (1.0 + z).ln() / z,
        };
        [
            kappa * root * (time - 2.0 * y * log_over_z),
            q * y / (1.0 + z),
            q * decay / (2.0 * (1.0 + z) * (1.0 + z)),
        ]
    }

    /// `ln(M e^((1−p)k))`
    fn log_numerator(&self, p: Complex64, [c, d, _]: [Complex64; 3]) -> Complex64 {
        c * self.heston.long_variance + d * self.heston.variance + (1.0 - p) * self.log_strike
    }

    /// The logarithm of the integrand's size at a real `p`, which is convex between the poles. It is infinite where
    /// the moment has exploded by the maturity (Andersen and Piterbarg, 2007).
    fn log_size(&self, p: f64) -> f64 {
        let Heston { mean_reversion, vol_of_vol, correlation, .. } = self.heston;
        let (q, b) = (p * (p - 1.0), mean_reversion - correlation * vol_of_vol * p);
        let square = b * b - vol_of_vol * vol_of_vol * q;
        let explosion = match square.abs().sqrt().max(1e-100) {
            d if square < 0.0 => 2.0 * d.atan2(-b) / d,
            d if b < 0.0 && q > 0.0 => 2.0 * (d / -b).min(1.0).atanh() / d,
            _ => f64::INFINITY,
        };
        let size = self.log_numerator(p.into(), self.exponents(p.into())).re - q.abs().ln();
        if explosion > self.maturity && size.is_finite() { size } else { f64::INFINITY }
    }

    /// The lowest of the three saddle points, and the distance from it within which the integrand changes little.
    fn saddle(&self) -> (f64, f64) {
        let stretches: [fn(f64) -> f64; 3] = [|t| -t.exp(), |t| 1.0 / (1.0 + t.exp()), |t| 1.0 + t.exp()];
        let lowest = stretches.map(|p| {
            let (mut low, mut high) = (-12.0, 25.0);
            while high - low > 1e-2 {
                let (left, right) = (0.55 * low + 0.45 * high, 0.45 * low + 0.55 * high);
                if self.log_size(p(left)) <= self.log_size(p(right)) { high = right } else { low = left }
            }
            // Kept off an explosion, which a small variance lets the saddle point all but touch.
            let p = p(if self.log_size(p(low + 0.1)).is_finite() { low } else { low - 0.1 });
            (self.log_size(p), p)
        });
        let (size, p) = lowest.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are three");
        let mut scale = p.abs().min((p - 1.0).abs()) / 2.0;
        while self.log_size(p - scale) + self.log_size(p + scale) > 2.0 * size + 1.0 {
            scale /= 2.0;
        }
        (p, scale)
    }

    /// `[I, ∂I/∂k, ∂²I/∂k² − ∂I/∂k, ∂I/∂v₀, ∂I/∂θ, ∂I/∂T]`, and the error of `I`.
    fn integrate(&self, crossing: f64, scale: f64) -> ([f64; 6], f64) {
        let Heston { variance, mean_reversion, long_variance, vol_of_vol, correlation } = self.heston;
        // Far from the axis, the integrand's size is e^(−Re p · (k + ρ(v₀ + κθT)/ξ)) times a decay in Im p.
        let drift = self.log_strike * vol_of_vol
            + correlation * (variance + mean_reversion * long_variance * self.maturity);
        let (sin, cos) = LEAN.copysign(drift).sin_cos();
        let terms = |t: f64| {
            let p = crossing + scale * Complex64::new(sin * (t.cosh() - 1.0), cos * t.sinh());
            let exponents @ [c, d, slope] = self.exponents(p);
            let q = p * (p - 1.0);
            let term = self.log_numerator(p, exponents).exp() / q
                * scale
                * Complex64::new(cos * t.cosh(), -sin * t.sinh());
            let by_maturity = mean_reversion * long_variance * d + variance * slope;
            (
                [term, term * (1.0 - p), term * q, term * d, term * c, term * by_maturity]
                    .map(|term| term.re / PI),
                term.norm(),
            )
        };
        let (first, peak) = terms(0.0);
        let (mut sums, mut sizes, mut step) = (first.map(|term| term / 2.0), peak, 0.5);
        let mut add = |t: f64| {
            let (terms, size) = terms(t);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            sizes += size;
            (sums, sizes, size)
        };
        // The coarsest nodes go on until the terms vanish. Each halving fills the gaps between them.
        let (mut nodes, mut totals) = (1, add(step));
        while totals.2 > 1e-17 * peak && nodes < 100 {
            nodes += 1;
            totals = add(f64::from(nodes) * step);
        }
        let (mut change, mut error) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..MOST_HALVINGS {
            let before = totals.0[0] * step;
            (0..nodes).for_each(|node| totals = add((f64::from(node) + 0.5) * step));
            (nodes, step) = (2 * nodes, step / 2.0);
            // A little of the change before guards against chance agreement.
            let last = std::mem::replace(&mut change, (totals.0[0] * step - before).abs());
            error = change + 1e-3 * last;
            if error <= 100.0 * ROUNDING * totals.1 * step {
                break;
            }
        }
        (totals.0.map(|sum| sum * step), error + ROUNDING * totals.1 * step)
    }
}
