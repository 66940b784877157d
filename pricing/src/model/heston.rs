//! Heston's model, by Andersen's (2008) quadratic–exponential scheme, which needs no Feller condition.
//!
//! Given `v`, the next variance has the exact mean `m` and variance `ξ²w`, and is never negative. With
//! `η = (v′ − m)/ξ`, the integrated variance is taken as its regression on `η`, `I = Ī + cξη`, and
//!
//! ```text
//! ln S′ − ln S = Aη − ln E e^(Aη) + √((1 − ρ²) I) Z − (1 − ρ²) I/2.
//! ```
//!
//! `Aη` stands for `ρ∫√v dZ − ρ²(I − Ī)/2`. Nothing divides by ξ, so the scheme holds as ξ vanishes.

use super::{Model, Step, Transition};
use crate::Heston;
use crate::market::{AssetDynamics, Dynamics};
use crate::simd::*;
use crate::timeline::Timeline;

/// Past this `ψ = ξ²w/m²`, the next variance is exponential with an atom at zero; under it, a normal's square.
const SWITCH: f32 = 1.5;

/// One asset, whose variance is the second column of the state.
pub struct HestonModel {
    parameters: Heston,
    steps: Vec<HestonStep>,
}

impl HestonModel {
    pub fn new(parameters: Heston, market: &Dynamics, timeline: &Timeline) -> Self {
        let steps = (0..timeline.steps())
            .map(|step| HestonStep::new(parameters, &market.assets[0], timeline.span(step)));
        Self { parameters, steps: steps.collect() }
    }
}

impl Model for HestonModel {
    fn prepare(&self, step: Step, states: &[Column], Transition { deviations, shifts, .. }: &mut Transition) {
        vectorized!(simd => self.steps[step.index].prepare(simd, &states[1], deviations, shifts));
    }

    fn shape_noise(&self, step: usize, states: &[Column], transition: &mut Transition) {
        vectorized!(simd => self.steps[step].shape_noise(simd, &states[1], &mut transition.noise));
    }

    fn initial_factors(&self) -> Vec<f32> {
        vec![self.parameters.variance as f32]
    }

    fn typical_root(&self, step: usize) -> f32 {
        self.steps[step].typical_volatility
    }

    fn factor_correlation(&self) -> f32 {
        (1.0 - self.steps[0].unexplained).sqrt().copysign(self.steps[0].exposure)
    }

    /// It does where the variance is often at zero.
    fn decouples(&self) -> bool {
        let Heston { mean_reversion, long_variance, vol_of_vol, .. } = self.parameters;
        4.0 * mean_reversion * long_variance < vol_of_vol.powi(2)
    }
}

/// `constant + slope · v`
#[derive(Clone, Copy)]
pub struct Affine {
    constant: f32,
    slope: f32,
}

impl Affine {
    fn new(constant: f64, slope: f64) -> Self {
        Self { constant: constant.max(0.0) as f32, slope: slope as f32 }
    }

    /// `E ∫v dt` over so many years.
    pub fn integrated_variance(heston: Heston, years: f64) -> Self {
        let span = memory(heston.mean_reversion, years);
        Self::new(heston.long_variance * (years - span), span)
    }

    pub fn slope(self) -> f32 {
        self.slope
    }

    #[inline(always)]
    pub fn at<S: Simd>(self, variance: Lanes<S>) -> Lanes<S> {
        variance.mul_add(self.slope, self.constant)
    }
}

/// `(1 − e^(−κt))/κ`
fn memory(mean_reversion: f64, years: f64) -> f64 {
    if mean_reversion * years > 1e-12 { -(-mean_reversion * years).exp_m1() / mean_reversion } else { years }
}

/// The constants of one step.
pub struct HestonStep {
    mean: Affine,
    /// w
    spread: Affine,
    /// Ī
    integral: Affine,
    vol_of_vol: f32,
    /// `1 − ρ²`
    unexplained: f32,
    /// c
    bridge: f32,
    /// A, and all that the log price takes of η.
    exposure: f32,
    loading: f32,
    /// What the table of means has taken off for this step.
    typical_variance: f32,
    /// The root of a usual `v`.
    pub typical_volatility: f32,
}

impl HestonStep {
    pub fn new(heston: Heston, asset: &AssetDynamics, (start, end): (f64, f64)) -> Self {
        let Heston { mean_reversion: kappa, long_variance: theta, .. } = heston;
        // Where the variance is as good as certain, the price's noise is all its own.
        let (xi, rho) =
            if heston.vol_of_vol > 1e-6 { (heston.vol_of_vol, heston.correlation) } else { (0.0, 0.0) };
        let (h, typical_variance) = (end - start, asset.variance.between(start, end));
        let (kept, span, usual) = ((-kappa * h).exp(), memory(kappa, h), (typical_variance / h).max(1e-12));
        let (spread, bridge) = ([span * theta * kappa * span / 2.0, span * kept], span / (1.0 + kept));
        // η carries the whole variance Ī of ∫√v dZ, at a usual v.
        let stretch =
            ((theta * (h - span) + usual * span) / (spread[0] + usual * spread[1]).max(1e-300)).sqrt();
        let exposure = rho * stretch.min(1e3) - rho * rho * bridge * xi / 2.0;
        Self {
            mean: Affine::new(theta * kappa * span + 1e-18, kept),
            spread: Affine::new(spread[0], spread[1]),
            integral: Affine::integrated_variance(heston, h),
            vol_of_vol: xi as f32,
            unexplained: (1.0 - rho * rho) as f32,
            bridge: bridge as f32,
            exposure: exposure as f32,
            loading: (exposure - (1.0 - rho * rho) * bridge * xi / 2.0) as f32,
            typical_variance: typical_variance as f32,
            typical_volatility: usual.max(theta.min(25.0 * usual)).sqrt() as f32,
        }
    }

    /// `ξ²h/2`: about how far the variance rises in one step from zero, if it does. Under this it is far from normal.
    pub fn leap(&self) -> f32 {
        self.vol_of_vol.powi(2) * self.bridge
    }

    /// The regression of the log price's noise on the variance's.
    pub fn leverage(&self) -> f32 {
        if self.vol_of_vol > 0.0 { self.loading / self.vol_of_vol } else { 0.0 }
    }

    /// The deviation of the rest of the log price's noise, which is normal given the variance's `change`.
    #[inline(always)]
    pub fn own_deviation<S: Simd>(&self, variance: Lanes<S>, change: Lanes<S>) -> Lanes<S> {
        (change.mul_add(self.bridge, self.integral.at(variance)).max(0.0) * self.unexplained).sqrt()
    }

    #[inline(always)]
    fn prepare<S: Simd>(
        &self,
        simd: S,
        variances: &Column,
        deviations: &mut [Column],
        shifts: &mut [Column],
    ) {
        for part in 0..PARTS {
            let v = variances.load(simd, part);
            let (m, w, own) = (self.mean.at(v), self.spread.at(v), self.integral.at(v) * self.unexplained);
            // 2 ln E e^(Aη), to the third cumulant, which is 1.5 ξw²/m.
            let convexity =
                w * self.exposure.powi(2) * (w / m).mul_add(self.exposure * self.vol_of_vol / 2.0, 1.0);
            deviations[0].store(part, w.mul_add(self.loading.powi(2), own).sqrt());
            deviations[1].store(part, w.sqrt() * self.vol_of_vol);
            shifts[0].store(part, (convexity + own - self.typical_variance) * -0.5);
            shifts[1].store(part, m - v);
        }
    }

    /// Turns two independent standard normals into the noise of the log price and of the variance.
    #[inline(always)]
    fn shape_noise<S: Simd>(&self, simd: S, variances: &Column, noise: &mut [Column]) {
        let ([price_noise, variance_noise], xi) =
            (noise.as_mut_array().expect("a state has two"), self.vol_of_vol);
        let [mut means, mut psis, mut etas] = [[Lanes::splat(simd, 0.0); PARTS]; 3];
        for part in 0..PARTS {
            let (v, z) = (variances.load(simd, part), variance_noise.load(simd, part));
            let m = self.mean.at(v);
            let per_mean = 1.0 / m;
            let ratio = self.spread.at(v) * per_mean;
            let psi = (ratio * per_mean * (xi * xi)).min(1e12);
            // v′ = (a + ξbz)², with a² = mr and r = √(1 − ψ/2).
            let r = psi.min(SWITCH).mul_add(-0.5, 1.0).sqrt();
            let b_squared = ratio / r.mul_add(2.0, 2.0);
            etas[part] = (m * r * b_squared).sqrt().mul_add(z + z, b_squared * z.mul_sub(z, 1.0) * xi);
            (means[part], psis[part]) = (m, psi);
        }
        if psis[0].max(psis[1]).max(psis[2].max(psis[3])).simd_gt(SWITCH).any_true() {
            for part in 0..PARTS {
                // v′ is positive with chance 1/k, and then exponential with mean km, for k = (1 + ψ)/2.
                let k = psis[part].mul_add(0.5, 0.5);
                let next = k * (exponential_of_normal(variance_noise.load(simd, part)) - ln(k)).max(0.0);
                let eta = (next - 1.0) * (means[part] * (1.0 / xi));
                etas[part] = psis[part].simd_gt(SWITCH).select(eta, etas[part]);
            }
        }
        for (part, eta) in etas.into_iter().enumerate() {
            let own = self.own_deviation(variances.load(simd, part), eta * xi) * price_noise.load(simd, part);
            price_noise.store(part, eta.mul_add(self.loading, own));
            variance_noise.store(part, eta * xi);
        }
    }
}
