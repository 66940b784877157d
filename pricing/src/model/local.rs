//! Euler steps of an asset whose coefficients depend on its own price.
//!
//! With `dS = b dt + σ S dW`, a step is `ln S′ = ln S + (b/S − σ²/2) h + σ √h Z`. In the log price it keeps the
//! price positive, and that of a traded asset a martingale, exactly.

use std::sync::Arc;

use super::{Model, Transition};
use crate::market::{AssetDynamics, Dynamics};
use crate::simd::*;
use crate::timeline::Timeline;
use crate::{Diffusion, Surface, Volatility};

/// The most that one step's noise may deviate, unless that is under twice the typical deviation. A lognormal step
/// any wider throws a price near zero much too far up. The limit binds less and less as steps shorten.
const WILDEST: f32 = 0.55;

/// Assets whose volatility is a function of time and of their own price.
pub struct LocalVolatility(Vec<Local>);

impl LocalVolatility {
    pub fn new(market: &Dynamics, timeline: &Timeline) -> Self {
        Self(market.assets.iter().map(|asset| Local::new(market, asset, timeline)).collect())
    }
}

impl Model for LocalVolatility {
    fn prepare(
        &self,
        step: super::Step,
        states: &[Column],
        Transition { deviations, shifts, .. }: &mut Transition,
    ) {
        vectorized!(simd => for (asset, local) in self.0.iter().enumerate() {
            let typical = [step.means[asset], step.deviations[asset]];
            local.prepare(simd, step.index, &states[asset], typical, [&mut deviations[asset], &mut shifts[asset]]);
        });
    }

    fn excess_drift(&self, step: usize, asset: usize, state: &Column, mean: f32) -> Column {
        self.0[asset].excess_drift(step, state, mean)
    }
}

/// One asset's coefficients at each step.
struct Local {
    kind: Kind,
    steps: Vec<Step>,
}

enum Kind {
    Lognormal,
    /// `σ ∝ (S/S₀)^elasticity`
    Cev {
        elasticity: f32,
        log_anchor: f32,
    },
    /// By step and knot: `σ√h` there, and its slope until the next.
    Surface {
        knots: Vec<f32>,
        rows: Vec<[f32; 2]>,
    },
    Custom {
        diffusion: Arc<dyn Diffusion>,
        price_unit: f64,
    },
}

/// Coefficients are taken halfway through a step, at the price's forward for then.
struct Step {
    time: f64,
    length: f64,
    /// The rate less the yield.
    carry: f64,
    /// From the discounted log price to the log of that forward.
    log_growth: f32,
}

impl Local {
    fn new(market: &Dynamics, asset: &AssetDynamics, timeline: &Timeline) -> Self {
        let spans = (0..timeline.steps()).map(|step| timeline.span(step));
        let steps = spans.clone().map(|(start, end)| {
            let (time, length) = ((start + end) / 2.0, end - start);
            Step {
                time,
                length,
                carry: (market.rate.between(start, end) - asset.dividend_yield.between(start, end)) / length,
                log_growth: (market.rate.integral(time) - asset.dividend_yield.between(start, time)) as f32,
            }
        });
        let kind = match &asset.volatility {
            Volatility::Cev { beta, .. } => Kind::Cev {
                elasticity: (beta - 1.0) as f32,
                log_anchor: (asset.quoted_spot / asset.price_unit).ln() as f32,
            },
            Volatility::Local(surface) => tabulate(surface, asset, spans),
            Volatility::Custom(diffusion) => {
                Kind::Custom { diffusion: diffusion.clone(), price_unit: asset.price_unit }
            }
            _ => Kind::Lognormal,
        };
        Self { kind, steps: steps.collect() }
    }

    /// Sets the deviation and the shift of a step. The table of means has allowed for the `typical` deviation.
    #[inline(always)]
    fn prepare<S: Simd>(
        &self,
        simd: S,
        step: usize,
        state: &Column,
        [mean, typical]: [f32; 2],
        [deviation, shift]: [&mut Column; 2],
    ) {
        let at = &self.steps[step];
        let offset = mean + at.log_growth;
        let [mut deviations, mut drifts] = [[Lanes::splat(simd, 0.0); PARTS]; 2];
        match &self.kind {
            Kind::Lognormal => deviations = [Lanes::splat(simd, typical); PARTS],
            Kind::Cev { elasticity, log_anchor } => {
                for (part, s) in deviations.iter_mut().enumerate() {
                    *s = exp((state.load(simd, part) + (offset - log_anchor)) * *elasticity) * typical;
                }
            }
            Kind::Surface { knots, rows } => {
                deviations =
                    interpolate(simd, knots, &rows[step * knots.len()..][..knots.len()], state, offset);
            }
            Kind::Custom { diffusion, price_unit } => {
                let own = at.each(state, offset, *price_unit, "diffusion", |spot| {
                    diffusion.diffusion(at.time, spot).abs() / spot * at.length.sqrt()
                });
                let excess = self.excess_drift(step, state, mean);
                for part in 0..PARTS {
                    deviations[part] = own.load(simd, part);
                    drifts[part] = (excess.load(simd, part) * at.length as f32).max(-2.0).min(2.0);
                }
            }
        }
        for part in 0..PARTS {
            let s = deviations[part].max(0.0).min(WILDEST.max(2.0 * typical));
            deviation.store(part, s);
            shift.store(part, (s * s - typical * typical).mul_add(-0.5, drifts[part]));
        }
    }

    /// `b/S` less the carry.
    fn excess_drift(&self, step: usize, state: &Column, mean: f32) -> Column {
        let (Kind::Custom { diffusion, price_unit }, at) = (&self.kind, &self.steps[step]) else {
            return Column::ZERO;
        };
        at.each(state, mean + at.log_growth, *price_unit, "drift", |spot| {
            (diffusion.drift(at.time, spot, at.carry) - at.carry * spot) / spot
        })
    }
}

impl Step {
    /// A caller's coefficient at each path's price.
    fn each(
        &self,
        state: &Column,
        offset: f32,
        price_unit: f64,
        name: &str,
        of: impl Fn(f64) -> f64,
    ) -> Column {
        let mut prices = Column::ZERO;
        vectorized!(simd => for part in 0..PARTS {
            prices.store(part, exp(state.load(simd, part) + offset));
        });
        Column::from_fn(|path| {
            let spot = f64::from(prices[path]) * price_unit;
            let value = of(spot);
            assert!(
                !value.is_nan(),
                "Diffusion::{name} is not a number at time {} and spot {spot}",
                self.time
            );
            value as f32
        })
    }
}

/// Each knot takes its root mean square over the step, so that no burst of volatility is stepped over.
fn tabulate(surface: &Surface, asset: &AssetDynamics, spans: impl Iterator<Item = (f64, f64)>) -> Kind {
    let knots: Vec<f32> =
        surface.spots.iter().map(|spot| (spot / asset.price_unit).min(1e30) as f32).collect();
    let mut rows = vec![];
    for (start, end) in spans {
        let inside = surface.times.iter().copied().filter(|time| start < *time && *time < end);
        let times: Vec<f64> = [start].into_iter().chain(inside).chain([end]).collect();
        let (mut variances, mut before) = (vec![0.0; knots.len()], surface.row_at(start));
        for piece in times.windows(2) {
            let after = surface.row_at(piece[1]);
            for ((variance, a), b) in variances.iter_mut().zip(&before).zip(&after) {
                *variance += (a * a + a * b + b * b) / 3.0 * (piece[1] - piece[0]);
            }
            before = after;
        }
        let deviations: Vec<f32> = variances.iter().map(|variance| variance.sqrt() as f32).collect();
        let slopes = deviations
            .windows(2)
            .zip(knots.windows(2))
            .map(|(s, x)| (s[1] - s[0]) / (x[1] - x[0]).max(1e-30));
        rows.extend(deviations.iter().zip(slopes.chain([0.0])).map(|(&value, slope)| [value, slope]));
    }
    Kind::Surface { knots, rows }
}

/// The piecewise linear function of a row at `e^(state + offset)`. Each piece adds its slope times its length
/// under the price.
#[inline(always)]
fn interpolate<S: Simd>(
    simd: S,
    knots: &[f32],
    row: &[[f32; 2]],
    state: &Column,
    offset: f32,
) -> [Lanes<S>; PARTS] {
    let mut prices = [Lanes::splat(simd, 0.0); PARTS];
    for (part, price) in prices.iter_mut().enumerate() {
        *price = exp(state.load(simd, part) + offset);
    }
    // Waiting for the block's range takes as long as some dozens of pieces.
    let (mut first, mut last) = (0, knots.len() - 1);
    if knots.len() > 64 {
        let [a, b, c, d] = prices;
        let (lowest, highest) = (a.min(b).min(c.min(d)).reduce_min(), a.max(b).max(c.max(d)).reduce_max());
        first = knots.partition_point(|&knot| knot < lowest).saturating_sub(1);
        last = knots.partition_point(|&knot| knot < highest).min(last);
    }
    let [mut reached, mut sums] = [[Lanes::splat(simd, row[first][0]); PARTS]; 2];
    for part in 0..PARTS {
        reached[part] = prices[part].min(knots[first]);
    }
    for (knot, &[_, slope]) in knots[first..=last][1..].iter().zip(&row[first..]) {
        for part in 0..PARTS {
            // Positive floats are ordered as their bits, and integers leave the multipliers free.
            let end = Lanes::from_bits(prices[part].to_bits().min(knot.to_bits()));
            (sums[part], reached[part]) = ((end - reached[part]).mul_add(slope, sums[part]), end);
        }
    }
    sums
}
