//! Where the nodes and the time steps go. The numbers here were tuned for speed on random contracts.

use super::axis::Spacing;
use super::frame::{Frame, Point, dot};
use crate::contract::{Shape, Vanilla};
use crate::market::AssetDynamics;
use crate::math::normal::cdf;
use crate::solvers::finite_differences::{Span, Steps, spans};
use crate::solvers::heston;
use crate::{Heston, Right};

/// Standard deviations that the nodes cover on each side.
const REACH: f64 = 6.0;
/// Steps of a stage that lasts the whole life, if it is not American and if it is.
const STEPS: [f64; 2] = [3.0, 5.0];
/// The most steps over the life that a hard market adds.
const MOST_STEPS: f64 = 40.0;
/// The forwards that centre the grid keep this share, whatever the dividends.
const LEAST_KEPT: f64 = 0.1;
/// The loadings of `ln(S₁/S₂)`.
const RATIO: [f64; 2] = [1.0, -1.0];

/// A dividend, after which the spot is `max(kept · S − cash, 0)`.
#[derive(Clone, Copy, PartialEq)]
pub struct Payment {
    pub kept: f64,
    pub cash: f64,
}

pub const NO_PAYMENTS: [Payment; 2] = [Payment { kept: 1.0, cash: 0.0 }; 2];

/// A [`Span`], with its dividends and steps.
#[derive(Clone)]
pub struct Stage {
    pub start: f64,
    pub end: f64,
    pub exercise: bool,
    pub american: bool,
    /// What each asset pays at the end.
    pub dividends: [Payment; 2],
    /// The share of each forward that earlier dividends have left.
    pub kept: [f64; 2],
    steps: Steps,
}

impl Stage {
    pub fn drops(&self) -> bool {
        self.dividends != NO_PAYMENTS
    }

    /// The start and the end of each step, from the last. Steps are even in `√(end − t)`, so the first ones damp a kink.
    pub fn steps(&self, fineness: usize) -> impl Iterator<Item = (f64, f64)> {
        let (count, &Self { start, end, .. }) = (self.steps.at(fineness), self);
        let time = move |k: usize| {
            if k == count { start } else { end - (end - start) * (k as f64 / count as f64).powi(2) }
        };
        (0..count).map(move |k| (time(k + 1), time(k)))
    }
}

/// The coarsest grid for the value in one state. A fineness divides each of its cells and steps. Slightly moved
/// markets can share it.
#[derive(Clone, Default)]
pub struct Plan {
    pub start: f64,
    pub state: Point,
    /// From the maturity back.
    pub stages: Vec<Stage>,
    /// Of x and y, on the log spots, or on the log spot and the variance.
    pub loadings: [[f64; 2]; 2],
    pub spacings: [Spacing; 2],
    /// The axis that is `ln(S₁/S₂)` itself, and has the diagonal as its anchor.
    pub diagonal: Option<usize>,
    /// Whether that is x, and the payoff has a ridge there, as a put on the maximum and a call on the minimum do.
    pub has_ridge: bool,
    /// Dividends leave each asset at least this share of its forward, since no grid in logarithms reaches zero.
    pub floors: [f64; 2],
    /// What those floors may change the value by.
    pub floor_error: f64,
    /// A variance a year that y has beyond the market's.
    pub added_variance: f64,
}

/// How an asset's log price spreads until the maturity.
#[derive(Clone, Copy, Default)]
struct Spread {
    deviation: f64,
    /// How much further cash dividends take it, down and up.
    beyond: [f64; 2],
    /// The variance that they add.
    of_dividends: f64,
}

impl Plan {
    pub fn for_today(option: Vanilla) -> Self {
        Self::new(option, 0.0, super::state(option, &option.market.spots()))
    }

    pub fn new(option: Vanilla, start: f64, state: Point) -> Self {
        let (mut plan, mut spreads) = (Self { start, state, ..Self::default() }, [Spread::default(); 2]);
        let curves = option.market.assets.iter().filter(|asset| asset.volatility.is_lognormal());
        let cuts = curves.clone().flat_map(|asset| asset.variance.sharpest_breaks(4)).collect();
        let spans = spans(option, start, cuts);
        let (paid, maturity) = (plan.add_stages(option, &spans), option.market.maturity);
        for (i, asset) in option.market.assets.iter().enumerate() {
            let variance = heston(option).map_or(asset.variance.between(start, maturity), |heston| {
                mean_variance(heston, maturity - start)(state[1])
            });
            let (deviation, kept) = (variance.max(1e-14).sqrt(), (1.0 - paid[i]).max(LEAST_KEPT));
            // About the chance that the dividends take the whole price.
            let ruin = cdf(paid[i].ln() / deviation + deviation / 2.0);
            plan.floors[i] = (1e-8 / ruin).clamp(1e-6, 1e-3);
            plan.floor_error += ruin * plan.floors[i] * state[i];
            let lowest = (-deviation * (REACH - 1.0 + deviation / 2.0)).exp().max(1e-30);
            let down = (((lowest - paid[i]) / kept).max(plan.floors[i]) / lowest).ln().min(0.0);
            let of_dividends = (deviation * paid[i].min(1.0) / kept).powi(2);
            spreads[i] = Spread { deviation, beyond: [down, -kept.ln() * deviation.min(1.0)], of_dividends };
        }
        let steps = match heston(option) {
            Some(heston) => plan.space_heston(option, heston, spreads[0]),
            None => plan.space_assets(option, spreads),
        };
        for (stage, span) in plan.stages.iter_mut().rev().zip(&spans) {
            let by_time = (span.end - span.start) / (maturity - start);
            let by_variance = |asset: &AssetDynamics| {
                asset.variance.between(span.start, span.end) / asset.variance.between(start, maturity)
            };
            let share = curves.clone().map(by_variance).fold(by_time, f64::max).min(1.0);
            let (usual, hard) =
                (STEPS[usize::from(span.american)] * share.sqrt(), steps.min(MOST_STEPS) * by_time);
            // A ridge is a kink that every exercise date renews, so its value depends on the whole law of a step.
            let shared = span.shared_step(hard.max(4.0 * share)).filter(|_| !plan.has_ridge);
            stage.steps = shared.unwrap_or(Steps::new((usual - 0.2).ceil().max(hard.round())));
        }
        plan
    }

    /// Returns the share of each forward that cash dividends take.
    fn add_stages(&mut self, option: Vanilla, spans: &[Span]) -> [f64; 2] {
        let (market, now, mut paid, mut left) = (option.market, self.start, [0.0f64; 2], [1.0f64; 2]);
        for &Span { start, end, exercise, american, .. } in spans {
            let (kept, mut dividends) =
                ([0, 1].map(|i| left[i] * (1.0 - paid[i]).max(LEAST_KEPT)), NO_PAYMENTS);
            for (i, asset) in market.assets.iter().enumerate() {
                if let Ok(due) = asset.dividends.binary_search_by(|dividend| dividend.time.total_cmp(&end)) {
                    let growth = market.rate.between(now, end) - asset.dividend_yield.between(now, end);
                    dividends[i] = Payment {
                        kept: 1.0 - asset.dividends[due].fraction,
                        cash: asset.dividends[due].amount,
                    };
                    left[i] = (left[i] * dividends[i].kept).max(1e-100);
                    paid[i] += dividends[i].cash / (self.state[i] * left[i] * growth.exp());
                }
            }
            self.stages.push(Stage {
                start,
                end,
                exercise,
                american,
                dividends,
                kept,
                steps: Steps::new(1.0),
            });
        }
        self.stages.reverse();
        paid
    }

    /// Returns the steps over the life that an American takes, to follow the payoff's drift and the end of a ridge.
    fn space_assets(&mut self, option: Vanilla, assets: [Spread; 2]) -> f64 {
        let (start, end, frame) = (self.start, option.market.maturity, Frame::new(option, self));
        let largest = assets[0].deviation.max(assets[1].deviation);
        // A little independent noise keeps both axes from collapsing.
        let noise = assets[0].of_dividends + assets[1].of_dividends + (1e-3 * largest).powi(2);
        let covariance = |a, b| frame.covariance(a, b, start, end) + noise * dot(a, b) / 2.0;
        let beta = -covariance(RATIO, [0.0, 1.0]) / covariance(RATIO, RATIO);
        let (loadings, reach) = ([RATIO, [beta, 1.0 - beta]], REACH + largest);
        let deviations = loadings.map(|row| covariance(row, row).sqrt());

        // Nodes stay on the diagonal if it is within reach, and the ratio's drift does not outrun its noise.
        let spot = (self.state[0] / self.state[1]).ln();
        let path = self
            .stages
            .iter()
            .flat_map(|stage| [stage.start, stage.end].map(|time| frame.log_forwards(stage, time)));
        let (least, most) =
            path.map(|logs| dot(RATIO, logs)).fold((spot, spot), |(a, b), x| (x.min(a), x.max(b)));
        let (slopes, is_extremum) = match option.payoff.shape() {
            Shape::Basket { signs } => (vec![[signs[0] * self.state[0], signs[1] * self.state[1]]], false),
            _ => (vec![[1.0, 0.0], [0.0, 1.0]], true),
        };
        let on_diagonal = is_extremum
            && most - least < 8.0 * deviations[0]
            && least.max(-most) < (reach - 1.0) * deviations[0];
        let has_ridge = on_diagonal && !option.payoff.is_convex(option.market);
        // Exercise is solved for exactly along x, which is therefore the factor that moves the payoff more.
        let moves = [0, 1].map(|k| {
            slopes.iter().map(|slope| covariance(*slope, loadings[k]).abs()).sum::<f64>() / deviations[k]
        });
        let swapped = moves[1] > moves[0] && !has_ridge;
        let carry = option.market.assets.iter().map(|asset| {
            (option.market.rate.between(start, end) - asset.dividend_yield.between(start, end)).abs()
        });
        let carry = carry.fold(0.0, f64::max);
        let steps = (2.0 * carry / largest).max(if has_ridge { 15.0 } else { 0.0 });

        // The nodes close in on the spot for an early date.
        let early =
            (3.0 * ((self.stages[self.stages.len() - 1].end - start) / (end - start)).sqrt()).clamp(0.3, 1.0);
        for (factor, deviation) in deviations.into_iter().enumerate() {
            let (mut low, mut high) = (-reach * deviation, reach * deviation);
            for (loading, asset) in loadings[factor].into_iter().zip(assets) {
                let [a, b] = asset.beyond.map(|beyond| beyond * loading);
                (low, high) = (low + a.min(b), high + a.max(b));
            }
            let (axis, scale) =
                (factor ^ usize::from(swapped), if has_ridge { 0.6 } else { 1.2 } * deviation * early);
            (self.loadings[axis], self.spacings[axis]) =
                (loadings[factor], Spacing { low, high, scale, ..Spacing::default() });
            if on_diagonal && factor == 0 {
                let (low, high, scale) = (low + least, high + most, scale.hypot((most - least) / 2.0));
                (self.diagonal, self.spacings[axis]) =
                    (Some(axis), Spacing { low, high, centre: spot, scale, ..Spacing::default() });
            }
        }
        if has_ridge {
            // The value bends most where the ridge rises out of the money.
            let corner = Frame::new(option, self).coordinates(&self.stages[0], end)(
                [option.payoff.strike.max(1e-30); 2],
            );
            self.spacings[0].centre *= 0.3;
            self.spacings[1].centre = 0.7 * corner[1].clamp(-2.0 * deviations[1], 2.0 * deviations[1]);
        }
        self.has_ridge = has_ridge;
        if option.exercise.is_american() { steps } else { 0.0 }
    }

    /// Returns the steps over the life that keep the two directions' product small, which exercise needs to be stable.
    fn space_heston(&mut self, option: Vanilla, heston: Heston, asset: Spread) -> f64 {
        let Heston { mean_reversion, long_variance, vol_of_vol, correlation, .. } = heston;
        let (maturity, variance, deviation) = (option.market.maturity, self.state[1], asset.deviation);
        let years = maturity - self.start;
        let typical = deviation / years.sqrt();
        // √v has tails like a normal law's with this deviation, around a path from `least` to `most` or back.
        let spread = (vol_of_vol / 2.0 * memory(mean_reversion, years).sqrt()).max(0.02 * typical);
        let mean = long_variance + (variance - long_variance) * (-mean_reversion * years).exp();
        let (least, most) = (variance.min(mean).sqrt(), variance.max(mean).sqrt());
        let (low, high) = ((least - 8.0 * spread).max(0.0), most + 5.0 * spread);
        let (centre, scale) = (
            (least.midpoint(most) - 2.0 * spread).max(low),
            typical.min(2.0 * spread + (most - least) / 2.0),
        );
        self.spacings[1] = Spacing { low, high, centre, scale, anchor: low, is_variance: true };

        // β moves the nodes by at most half a deviation. A call whose right tail is heavy takes none, since only then
        // are the differences and the ends of the grid exact on a straight line in the spot.
        let travel = mean_reversion * long_variance * years + variance;
        let limit = if option.payoff.right == Right::Call && correlation > 0.0 {
            0.0
        } else {
            0.5 * deviation / travel.max(1e-9)
        };
        let beta = (correlation / vol_of_vol.max(1e-9)).clamp(-limit, limit);
        self.loadings = [[1.0, -beta], [0.0, 1.0]];
        let strike = Frame::new(option, self).coordinates(&self.stages[0], maturity)([
            option.payoff.strike.max(1e-30),
            0.0,
        ])[0];
        let (spot, wide) = (-beta * variance, (typical + 1.5 * spread) * years.sqrt());
        let distance = (strike - spot).clamp(-3.0 * deviation, 3.0 * deviation);
        let reach = (wide * (REACH + wide / 2.0)).min(25.0) + distance.abs();
        let scale = 0.7 * deviation.min(1.0) * (typical / (typical + spread)).max(0.05);
        let [low, high] = [spot + asset.beyond[0] - reach, spot + asset.beyond[1] + reach];
        self.spacings[0] =
            Spacing { low, high, centre: spot + distance / 2.0, scale, anchor: spot, is_variance: false };
        let own = (1.0 - beta * vol_of_vol * (2.0 * correlation - beta * vol_of_vol)).max(0.0).sqrt();
        vol_of_vol * years * own / scale / 2.0
    }

    /// Where y has next to no noise, as at a correlation of ±1, nothing smooths the grid's error along it, and second
    /// derivatives would be mostly that error. They are then read on this plan, which gives y a little.
    pub fn smoothed(&self) -> Option<Self> {
        let [x, y] = self.spacings;
        // How far x and y move the log spots, each by the other's loadings.
        let [by_y, by_x] = self.loadings.map(|row| row[0].abs().max(row[1].abs()));
        let scale = 0.08 * x.scale * by_x / by_y;
        let widened = |end: f64| y.centre + (end - y.centre) * scale / y.scale;
        (!y.is_variance && y.scale < scale / 2.0).then(|| Self {
            spacings: [x, Spacing { low: widened(y.low), high: widened(y.high), scale, ..y }],
            added_variance: (scale / 1.2).powi(2) / (self.stages[0].end - self.start),
            ..self.clone()
        })
    }

    /// The nodes, and the steps, at this fineness.
    pub fn size(&self, fineness: usize) -> (usize, usize) {
        let nodes = self.spacings.map(|spacing| (spacing.cells().1 * fineness + 1).next_multiple_of(8));
        (nodes[0] * nodes[1], self.stages.iter().map(|stage| stage.steps.at(fineness)).sum())
    }
}

/// Gives the mean of `∫v` over these years, from any first `v`.
pub fn mean_variance(heston: Heston, years: f64) -> impl Fn(f64) -> f64 {
    let span = memory(heston.mean_reversion, years);
    move |variance| variance * span + heston.long_variance * (years - span)
}

/// `(1 − e^(−κt))/κ`
fn memory(mean_reversion: f64, years: f64) -> f64 {
    if mean_reversion * years > 1e-12 { -(-mean_reversion * years).exp_m1() / mean_reversion } else { years }
}
