//! Where the nodes and the time steps go. A plan is the coarsest grid; a fineness divides each of its cells and steps.

use std::ops::Range;

use super::frame::Frame;
use super::grid::Layout;
use crate::Volatility;
use crate::solvers::finite_differences::{Span, Steps, spans};

/// Standard deviations that the nodes cover on each side.
const REACH: f64 = 7.0;
/// `ln y` never needs to go further than this past the spot and the strike: the value is a straight line there.
const FARTHEST: f64 = 28.0;
/// Standard deviations within which the nodes are about evenly spaced.
const CORE: f64 = 0.7;
/// Steps of an American's whole life, and of a stage that holds all the variance so far.
const AMERICAN_STEPS: f64 = 7.0;
const SMOOTH_STEPS: f64 = 4.0;
/// Most steps that a stage takes to follow a drift that outruns the noise.
const MOST_DRIFT_STEPS: f64 = 48.0;

/// A span of time with no dividend or exercise date inside.
pub struct Stage {
    pub start: f64,
    pub end: f64,
    /// Dividends until the start.
    pub paid: usize,
    /// Whether one more is paid at the end.
    pub drops: bool,
    /// Whether the end is an exercise date, or the maturity.
    pub exercise: bool,
    /// Whether exercise is allowed throughout.
    pub american: bool,
    /// New nodes, unless those of the later stage serve.
    pub layout: Option<Layout>,
    /// Whether steps are even in `(end − t)^0.4`. A boundary that starts at the end moves a little faster than `√(end − t)`.
    graded: bool,
    pieces: Range<usize>,
}

impl Stage {
    /// Whether the spot may pass the zero of a straight line during the stage. With curves, it may.
    pub fn may_pass(&self, frame: &Frame, line: impl Fn(f64) -> f64) -> bool {
        let reach = (REACH * deviation(frame, self.end)).exp();
        let corners =
            [self.start, self.end].into_iter().flat_map(|time| [(time, reach), (time, 1.0 / reach)]);
        let spots = corners
            .map(|(time, z)| frame.forward_after(time, self.paid) * (z - frame.paid[self.paid]).max(0.0));
        let under = spots.filter(|spot| line(*spot) < 0.0).count();
        (1..4).contains(&under)
            || frame.option.market.rate.flat().and(frame.asset.dividend_yield.flat()).is_none()
    }
}

/// A part of a stage over which the market's curves are smooth.
struct Piece {
    start: f64,
    /// How far back its end and its start are through the stage, from 0 to 1.
    progress: (f64, f64),
    steps: Steps,
}

pub struct Plan {
    /// From the maturity back.
    pub stages: Vec<Stage>,
    pieces: Vec<Piece>,
    /// Whether values next to a kink are set for the sake of earlier ones, and so are not to be read.
    pub smooths_kinks: bool,
}

impl Plan {
    /// For the value today. The nodes close in on the spot as the time left to spread from it shrinks. An American's
    /// life is cut at a quarter, a sixteenth and so on: while carry outruns noise, and at least `least_cuts` times.
    pub fn for_today(frame: &Frame, least_cuts: usize) -> Self {
        let (option, asset) = (frame.option, frame.asset);
        let carry_to_noise = |time: f64| {
            let [rate, dividend_yield, drift] = frame.carry(0.0, time);
            let spread = deviation(frame, time);
            // The drift matters where it carries the spot across the strike.
            let crosses = frame.strike(0.0).ln().abs() < REACH * spread + drift * time;
            let outruns = if crosses { drift * time / spread } else { 0.0 };
            outruns.max(rate.max(dividend_yield) * time).max(spread / 2.0)
        };
        let (mut cuts, mut time) = (vec![], option.market.maturity);
        while option.exercise.is_american()
            && cuts.len() < 14
            && (cuts.len() < least_cuts || carry_to_noise(time) > 1.0)
        {
            time /= 4.0;
            cuts.extend((time > option.first_exercise()).then_some(time));
            if time <= option.first_exercise() {
                break;
            }
        }
        let mut plan = Self::new(frame, cuts, true, |stage| {
            let (length, spread) = (stage.end - stage.start, deviation(frame, stage.end));
            let variance = asset.variance.between(stage.start, stage.end).max(0.0);
            let by_noise = (variance / 2.0).min(16.0);
            if !stage.american {
                return by_noise.max(SMOOTH_STEPS * variance / spread.powi(2));
            }
            let matters = stage.may_pass(frame, |spot| spot - option.payoff.strike)
                || stage.may_pass(frame, |spot| frame.cost_of_waiting(0.0, spot));
            let drift = if matters { frame.carry(stage.start, stage.end)[2] * length / spread } else { 0.0 };
            let by_carry = 4.0 * carry_to_noise(stage.end).min(1.0) * length / stage.end;
            let by_life = AMERICAN_STEPS * (length / option.market.maturity).sqrt();
            by_life.max(by_carry).max(by_noise).max((2.0 * drift).min(MOST_DRIFT_STEPS))
        });
        let mut current: Option<(Layout, f64)> = None;
        for stage in &mut plan.stages {
            let spread = deviation(frame, stage.end);
            if current.is_none_or(|(layout, laid_for)| layout.settled > stage.paid || spread < 0.4 * laid_for)
            {
                stage.layout = Some(around_spot(frame, stage));
                current = stage.layout.map(|layout| (layout, spread));
            }
        }
        plan
    }

    /// For values at every time and spot. The nodes cover all spots, and follow the strike.
    pub fn for_all_states(frame: &Frame) -> Self {
        let (option, maturity) = (frame.option, frame.option.market.maturity);
        let cuts = (1..8).map(|k| maturity * f64::from(k) / 8.0).collect();
        let mut plan =
            Self::new(frame, cuts, false, |stage| 2.0 * ((stage.end - stage.start) / maturity).sqrt());
        let scale = deviation(frame, maturity).min(1.0) / 8.0;
        let mut current = f64::MAX;
        for stage in &mut plan.stages {
            let centre = if option.payoff.strike > 0.0 { frame.strike(stage.end).ln() } else { 0.0 };
            if stage.drops || (stage.american || stage.exercise) && (centre - current).abs() > scale {
                let (low, high) = (centre - FARTHEST, centre + FARTHEST);
                (stage.layout, current) =
                    (Some(Layout { low, centre, high, scale, settled: stage.paid }), centre);
            }
        }
        plan
    }

    /// Stages end at the dividends, the exercise dates and the `cuts`.
    fn new(frame: &Frame, cuts: Vec<f64>, smooths_kinks: bool, steps: impl Fn(&Stage) -> f64) -> Self {
        let (option, asset) = (frame.option, frame.asset);
        let mut breaks: Vec<f64> = option.market.rate.breaks().chain(asset.dividend_yield.breaks()).collect();
        match &asset.volatility {
            Volatility::Local(surface) => breaks.extend(&surface.times),
            _ => breaks.extend(asset.variance.breaks()),
        }
        breaks.sort_by(f64::total_cmp);
        breaks.dedup();
        let mut plan = Self { stages: vec![], pieces: vec![], smooths_kinks };
        for span in spans(option, 0.0, cuts).into_iter().rev() {
            let Span { start, end, exercise, american, .. } = span;
            let paid = asset.dividends.partition_point(|dividend| dividend.time <= start);
            let drops = asset.dividends.get(paid).is_some_and(|dividend| dividend.time == end);
            let graded = (drops || exercise) && (american || !smooths_kinks);
            let mut stage =
                Stage { start, end, paid, drops, exercise, american, layout: None, graded, pieces: 0..0 };
            let inside = breaks.partition_point(|t| *t <= start)..breaks.partition_point(|t| *t < end);
            let steps = steps(&stage);
            // Values that are read at every time need all their steps.
            let shared = span.shared_step(steps).filter(|_| smooths_kinks);
            stage.pieces = plan.divide(frame, &stage, &breaks[inside], steps, shared);
            plan.stages.push(stage);
        }
        plan
    }

    /// Shares out a stage's steps between its breaks, by time or by variance.
    fn divide(
        &mut self,
        frame: &Frame,
        stage: &Stage,
        breaks: &[f64],
        steps: f64,
        shared: Option<Steps>,
    ) -> Range<usize> {
        let variance = |start: f64, end: f64| frame.asset.variance.between(start, end);
        let (first, mut end, mut done) = (self.pieces.len(), stage.end, 0.0);
        for &start in breaks.iter().rev().chain([&stage.start]) {
            let back = (stage.end - start) / (stage.end - stage.start);
            let progress = if stage.graded { back.powf(0.4) } else { back };
            let share =
                (progress - done).max(variance(start, end) / variance(stage.start, stage.end).max(1e-300));
            let steps = shared.unwrap_or(Steps::new((share.min(1.0) * steps - 0.1).ceil()));
            self.pieces.push(Piece { start, progress: (done, progress), steps });
            (end, done) = (start, progress);
        }
        first..self.pieces.len()
    }

    /// The starts of a stage's steps, falling.
    pub fn times(&self, stage: &Stage, fineness: usize) -> impl Iterator<Item = f64> {
        self.pieces[stage.pieces.clone()].iter().flat_map(move |piece| {
            let (steps, (from, to)) = (piece.steps.at(fineness), piece.progress);
            let inner = (1..steps).map(move |k| {
                let progress = from + (to - from) * k as f64 / steps as f64;
                stage.end
                    - (stage.end - stage.start)
                        * if stage.graded { progress * progress * progress.sqrt() } else { progress }
            });
            inner.chain([piece.start])
        })
    }

    pub fn steps(&self, stage: &Stage, fineness: usize) -> usize {
        self.pieces[stage.pieces.clone()].iter().map(|piece| piece.steps.at(fineness)).sum()
    }

    /// The most nodes at a time, and the sum of the nodes over the steps.
    pub fn size(&self, fineness: usize) -> (usize, usize) {
        let (mut nodes, mut most, mut work) = (0, 0, 0);
        for stage in &self.stages {
            nodes = stage.layout.map_or(nodes, |layout| layout.cells().1 * fineness);
            (most, work) = (most.max(nodes), work + nodes * self.steps(stage, fineness));
        }
        (most, work)
    }
}

/// The typical standard deviation of `ln y` at `time`, kept wide enough for rounding to spare the differences.
pub fn deviation(frame: &Frame, time: f64) -> f64 {
    frame.asset.deviation(time).max(1e-4 * frame.asset.deviation(frame.option.market.maturity)).max(1e-7)
}

/// Nodes for all that the spot can reach by the end of the stage, densest on its way to the strike.
fn around_spot(frame: &Frame, stage: &Stage) -> Layout {
    let (asset, maturity, paid) = (frame.asset, frame.option.market.maturity, frame.paid[stage.paid]);
    let spread = deviation(frame, stage.end);
    let strike = frame.strike(maturity);
    let (least, most) = (strike.min(1.0).ln().max(-40.0) - FARTHEST, strike.ln().clamp(0.0, 40.0) + FARTHEST);
    let (mut low, mut high) = reach(frame, stage.end, 1.0);
    if paid > 0.0 && matches!(asset.volatility, Volatility::Cev { beta, .. } if beta < 0.0) {
        // The noise grows as dividends lower the price.
        low = if paid < 1.0 { low.min(reach(frame, stage.end, 1.0 - paid).0) } else { 0.0 };
        high += paid;
    }
    let high = high.ln().min(most);
    // Once dividends may take the whole price and much noise is left, the value bends at every scale of small `y`.
    if low < 2.0 * paid
        && asset.variance.between(stage.start, maturity).max(spread.powi(2)) > 1.0
        && paid > 0.0
    {
        let centre = (1.0 - paid).max(spread.min(1.0) / 2.0);
        return Layout {
            low: least,
            centre: centre.ln(),
            high,
            scale: CORE * (spread / centre).min(1.0),
            settled: stage.paid,
        };
    }
    let towards =
        (strike + frame.paid[frame.paid.len() - 1]).ln() * (spread / deviation(frame, maturity)).powi(2);
    let centre = 0.7 * towards.clamp(-4.0 * spread, 4.0 * spread);
    let low = low.ln().max(least);
    Layout {
        low,
        centre: centre.clamp(low / 2.0, high / 2.0),
        high,
        scale: CORE * spread.min(1.0),
        settled: 0,
    }
}

/// The least and the largest `y` that paths from `start` reach by `time`, all but surely.
fn reach(frame: &Frame, time: f64, start: f64) -> (f64, f64) {
    let asset = frame.asset;
    let (spread, power) = match &asset.volatility {
        Volatility::Local(_) => (frame.most_local_volatility() * time.sqrt(), 0.0),
        Volatility::Cev { beta, .. } => {
            let times = frame.option.market.rate.breaks().filter(|end| *end < time).chain([0.0, time]);
            let most = times.map(|t| asset.local_volatility(t, start * frame.forward(t))).fold(0.0, f64::max);
            (most * time.sqrt(), 1.0 - beta)
        }
        _ => (0.0, 0.0),
    };
    let spread = spread.max(deviation(frame, time));
    // `y^power / power` has noise of constant size.
    let walk = |distance: f64| match power.abs() < 1e-6 {
        true => start * distance.exp(),
        false => start * (1.0 + power * distance).max(0.0).powf(1.0 / power),
    };
    let distance = spread * (REACH + spread / 2.0);
    (walk(-distance), walk(distance))
}
