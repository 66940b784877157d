//! One asset of a trade.

use super::{Correlations, PiecewiseConstant};
use crate::{Asset, Dividend, ImpliedSurface, Point, SAME_TIME, Volatility};

/// An asset until the maturity, with its weight folded in and its money counted in the trade's unit.
#[derive(Clone, Debug)]
pub struct AssetDynamics {
    pub spot: f64,
    /// A future's is the rate.
    pub dividend_yield: PiecewiseConstant,
    /// The share of a move of the rate that the yield follows: 1 for a future, and 0 for a share.
    pub future_share: f64,
    /// After now and until the maturity, at rising times.
    pub dividends: Vec<Dividend>,
    /// As quoted, so with the market's spots. An implied surface has become its local volatility.
    pub volatility: Volatility,
    /// That surface, if there was one.
    pub implied: Option<ImpliedSurface>,
    /// σ² of a lognormal asset. Of any other, a typical one: it sizes grids and work, and prices nothing.
    pub variance: PiecewiseConstant,
    /// The market's spot today.
    pub quoted_spot: f64,
    /// The market's price of the asset when this is worth 1.
    pub price_unit: f64,
}

/// Pieces of the typical variance of an asset that is not lognormal.
const TYPICAL_PIECES: u32 = 8;

/// The one of these rising dates from which `time` differs by rounding, or else `time`.
pub fn snapped(time: f64, dates: &[f64]) -> f64 {
    let next = dates.get(dates.partition_point(|date| *date < time - SAME_TIME));
    next.copied().filter(|date| *date <= time + SAME_TIME).unwrap_or(time)
}

impl AssetDynamics {
    /// Counted in the market's money. A dividend within rounding of one of the rising `dates` is moved onto it,
    /// since their order decides the payoff.
    pub fn new(asset: &Asset, rate: &PiecewiseConstant, maturity: f64, dates: &[f64]) -> Self {
        let snapped = |dividend: &Dividend| Dividend { time: snapped(dividend.time, dates), ..*dividend };
        let is_to_come = |d: &Dividend| d.counts(maturity) && d.time <= maturity;
        let mut dividends: Vec<Dividend> = asset.dividends.iter().map(snapped).filter(is_to_come).collect();
        dividends.sort_by(|a, b| a.time.total_cmp(&b.time));
        dividends.dedup_by(|later, earlier| {
            let together = later.time == earlier.time;
            if together {
                earlier.amount += later.amount;
                earlier.fraction += later.fraction * (1.0 - earlier.fraction);
            }
            together
        });
        let mut dynamics = Self {
            spot: asset.spot,
            dividend_yield: match asset.yield_curve.as_slice() {
                _ if asset.future => rate.clone(),
                [] => PiecewiseConstant::constant(asset.dividend_yield),
                points => PiecewiseConstant::of_zero_rates(points).until(maturity),
            },
            future_share: f64::from(asset.future),
            dividends,
            volatility: Volatility::Flat(0.0),
            implied: None,
            variance: PiecewiseConstant::constant(0.0),
            quoted_spot: asset.spot,
            price_unit: 1.0,
        };
        dynamics.set_volatility(asset.volatility.clone(), maturity);
        dynamics
    }

    /// The geometric mean of lognormal assets without cash dividends is such an asset.
    pub fn geometric_mean(assets: &[Self], correlations: &Correlations, maturity: f64) -> Self {
        let count = assets.len() as f64;
        let mut ends: Vec<f64> = assets
            .iter()
            .flat_map(|asset| asset.variance.breaks().chain(asset.dividend_yield.breaks()))
            .collect();
        ends.sort_by(f64::total_cmp);
        ends.dedup();
        let (mut variances, mut yields) = (vec![], vec![]);
        for start in [0.0].iter().chain(&ends).copied() {
            let risks: Vec<f64> =
                assets.iter().map(|asset| asset.variance.at(start).sqrt() / count).collect();
            let decays =
                assets.iter().map(|asset| asset.dividend_yield.at(start) + asset.variance.at(start) / 2.0);
            let variance = correlations.variance(&risks);
            variances.push(variance);
            yields.push(decays.sum::<f64>() / count - variance / 2.0);
        }
        let term = |values: Vec<f64>| {
            PiecewiseConstant::new(ends.iter().copied().zip(values.clone()), values[ends.len()])
        };
        let (variance, dividend_yield) = (term(variances), term(yields));
        let implied = |time: f64| Point { time, value: (variance.integral(time) / time).sqrt() };
        let volatility = match variance.flat() {
            Some(variance) => Volatility::Flat(variance.sqrt()),
            None => Volatility::Curve(variance.breaks().chain([maturity]).map(implied).collect()),
        };
        // From ratios, so that scaling every spot by a power of two rounds nothing.
        let spot = assets[0].spot
            * (assets.iter().map(|asset| (asset.spot / assets[0].spot).ln()).sum::<f64>() / count).exp();
        Self {
            spot,
            dividend_yield,
            future_share: assets.iter().map(|asset| asset.future_share).sum::<f64>() / count,
            dividends: vec![],
            volatility,
            implied: None,
            variance,
            quoted_spot: spot,
            price_unit: 1.0,
        }
    }

    /// Holds `factor` times as much of the asset.
    pub fn scale(&mut self, factor: f64) {
        self.spot = (self.spot * factor).max(f64::MIN_POSITIVE);
        self.dividends.iter_mut().for_each(|dividend| dividend.amount *= factor);
        self.price_unit /= factor;
    }

    /// See [`Volatility::shifted`].
    pub(super) fn shift_volatility(&mut self, shift: f64, maturity: f64) {
        if shift != 0.0 {
            self.set_volatility(self.quoted_volatility().shifted(shift), maturity);
        }
    }

    /// As the request gave it.
    pub fn quoted_volatility(&self) -> Volatility {
        self.implied.clone().map_or_else(|| self.volatility.clone(), Volatility::Implied)
    }

    pub fn set_volatility(&mut self, quoted: Volatility, maturity: f64) {
        (self.volatility, self.implied) = match quoted {
            Volatility::Implied(surface) => {
                (Volatility::Local(surface.local_volatility().into()), Some(surface))
            }
            other => (other, None),
        };
        self.variance = self.typical_variance(maturity);
    }

    /// Whether its log price is a Gaussian walk: lognormal, with no dividend but its yield.
    pub fn is_gaussian(&self) -> bool {
        self.volatility.is_lognormal() && self.dividends.is_empty()
    }

    /// Whether it earns the rate less its yield, as all but a caller's own diffusion are known to.
    pub fn is_traded(&self) -> bool {
        !matches!(self.volatility, Volatility::Custom(_))
    }

    /// The volatility at a time and a positive spot, not discounted. Heston's is the typical one.
    pub fn local_volatility(&self, time: f64, spot: f64) -> f64 {
        let price = spot * self.price_unit;
        match &self.volatility {
            Volatility::Cev { volatility, beta } => volatility * (price / self.quoted_spot).powf(beta - 1.0),
            Volatility::Local(surface) => surface.at(time, price),
            Volatility::Custom(diffusion) => diffusion.diffusion(time, price).abs() / price,
            _ => self.variance.at(time).sqrt(),
        }
    }

    /// The standard deviation of the log price at `time`, by [`variance`](Self::variance).
    pub fn deviation(&self, time: f64) -> f64 {
        self.variance.integral(time).sqrt()
    }

    /// `e^(−∫r) S(time)` on the path without noise, after any dividend at that time. It is the mean, but for the
    /// chance that a dividend takes the whole price, which makes the mean higher.
    pub fn discounted_forward(&self, rate: &PiecewiseConstant, time: f64) -> f64 {
        (self.spot_without_dividends(time) - self.dividends_between(rate, 0.0, time)).max(0.0)
    }

    /// `E[e^(−∫r) S(time)]` if no cash dividend were paid.
    pub fn spot_without_dividends(&self, time: f64) -> f64 {
        self.spot * (-self.dividend_yield.integral(time)).exp() * self.kept_between(0.0, time)
    }

    /// The share of the price that the proportional dividends after `start` and until `end` leave.
    pub fn kept_between(&self, start: f64, end: f64) -> f64 {
        self.paid_between(start, end).iter().map(|dividend| 1.0 - dividend.fraction).product()
    }

    fn paid_between(&self, start: f64, end: f64) -> &[Dividend] {
        let until = |time: f64| self.dividends.partition_point(|dividend| dividend.time <= time);
        &self.dividends[until(start)..until(end.max(start))]
    }

    /// What the cash dividends after `start` and until `end` take from the discounted forward at `end`.
    pub fn dividends_between(&self, rate: &PiecewiseConstant, start: f64, end: f64) -> f64 {
        self.paid_between(start, end).iter().fold(0.0, |taken, paid| {
            let decay = -rate.integral(paid.time) - self.dividend_yield.between(paid.time, end);
            taken * (1.0 - paid.fraction) + paid.amount * decay.exp()
        })
    }

    fn typical_variance(&self, maturity: f64) -> PiecewiseConstant {
        let by_pieces = |variance: &dyn Fn(f64) -> f64| {
            let length = maturity / f64::from(TYPICAL_PIECES);
            let piece = |k: u32| (f64::from(k) * length, variance((f64::from(k) - 0.5) * length));
            PiecewiseConstant::new((1..=TYPICAL_PIECES).map(piece), piece(TYPICAL_PIECES).1)
        };
        let at_spot = |time: f64| self.local_volatility(time, self.spot).powi(2);
        let variance = match &self.volatility {
            Volatility::Flat(volatility) | Volatility::Cev { volatility, .. } => {
                PiecewiseConstant::constant(volatility * volatility)
            }
            Volatility::Curve(points) => PiecewiseConstant::of_volatilities(points),
            // Zero only where there is no noise at all.
            Volatility::Local(surface) => {
                let most = surface.values.iter().flatten().fold(0.0, |most: f64, value| most.max(*value));
                by_pieces(&|time| at_spot(time).max((0.05 * most).powi(2)))
            }
            Volatility::Custom(_) | Volatility::Implied(_) => {
                by_pieces(&|time| at_spot(time).clamp(1e-6, 25.0))
            }
            Volatility::Heston(heston) => by_pieces(&|time| {
                let kept = (-heston.mean_reversion * time).exp();
                (heston.variance * kept + heston.long_variance * (1.0 - kept)).max(1e-6 * heston.variance)
            }),
        };
        variance.until(maturity)
    }
}
