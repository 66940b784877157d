//! A model on a timeline, with the means, correlations and dividends that all models share.

use super::{Lognormal, Model, Step, Transition, model_of};
use crate::market::{Correlations, Dynamics};
use crate::simd::*;
use crate::timeline::Timeline;

/// The state of a price that has been absorbed at zero: e⁻¹⁶ of its median is within rounding of nothing.
const RUIN: f32 = -16.0;

/// Where training paths start. A rule that answers questions must know states far from today's.
#[derive(Clone, Debug)]
pub struct Start {
    /// Paths are scattered as if they had run this long already.
    pub years: f64,
    /// The states that they are scattered about, in turn. None means today's.
    pub centres: Vec<Vec<f32>>,
}

impl Start {
    pub const TODAY: Self = Self { years: 0.0, centres: vec![] };
}

/// An asset's discounted price `S` becomes `max(kept · S − amount, 0)`.
#[derive(Clone, Copy)]
pub struct Payment {
    pub asset: usize,
    pub kept: f32,
    pub amount: f32,
}

/// The law of the market at the dates `0..=steps`. Step `k` leads from date `k` to date `k + 1`.
pub struct Process {
    pub correlations: Correlations,
    pub model: Box<dyn Model>,
    pub start: Start,
    is_lognormal: bool,
    width: usize,
    /// By date and asset: what is added to the state to give the discounted log price.
    means: Vec<f32>,
    /// By step and asset: the standard deviation of the noise, `σ√h`; a typical one where it depends on the state.
    deviations: Vec<f32>,
    /// By step that is a drop: the dividends in it.
    dividends: Vec<Option<Vec<Payment>>>,
    /// By asset: the standard deviation of the state about its centre at date 0.
    scatter: Vec<f32>,
    ones: Vec<f32>,
}

impl Process {
    pub fn new(market: &Dynamics, timeline: &Timeline, start: &Start) -> Self {
        let assets = &market.assets;
        // A timeline may start at a time other than 0, to which its prices are discounted all the same.
        let mut means: Vec<f64> =
            assets.iter().map(|asset| asset.spot.ln() - market.rate.integral(timeline.times[0])).collect();
        let mut unpaid: Vec<_> = assets.iter().map(|asset| asset.dividends.iter().peekable()).collect();
        let mut process = Self {
            correlations: market.correlations.clone(),
            model: model_of(market, timeline),
            start: start.clone(),
            is_lognormal: market.has_exact_steps(),
            width: market.factors(),
            means: means.iter().map(|&mean| mean as f32).collect(),
            deviations: Vec::with_capacity(timeline.steps() * assets.len()),
            dividends: (0..timeline.steps()).map(|step| timeline.is_drop(step).then(Vec::new)).collect(),
            scatter: assets.iter().map(|asset| asset.deviation(start.years) as f32).collect(),
            ones: vec![1.0; assets.len()],
        };
        for step in 0..timeline.steps() {
            let (start, end) = timeline.span(step);
            for (index, (asset, mean)) in assets.iter().zip(&mut means).enumerate() {
                let variance = asset.variance.between(start, end).max(0.0);
                if let Some(dividends) = &mut process.dividends[step] {
                    let due = std::iter::from_fn(|| unpaid[index].next_if(|dividend| dividend.time <= start));
                    let (kept, cash) = due.fold((1.0, 0.0), |(kept, cash), paid| {
                        (kept * (1.0 - paid.fraction), cash * (1.0 - paid.fraction) + paid.amount)
                    });
                    let amount = cash * market.discount(start);
                    if amount > 0.0 || kept < 1.0 {
                        dividends.push(Payment { asset: index, kept: kept as f32, amount: amount as f32 });
                        *mean += (kept - amount * (-*mean).exp()).max(0.25 * kept).ln();
                    }
                } else {
                    *mean -= asset.dividend_yield.between(start, end) + variance / 2.0;
                }
                process.means.push(*mean as f32);
                process.deviations.push(variance.sqrt() as f32);
            }
        }
        process
    }

    pub fn assets(&self) -> usize {
        self.ones.len()
    }

    /// Columns of a state.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The discounted log price of each asset is its state plus this.
    #[inline(always)]
    pub fn means(&self, date: usize) -> &[f32] {
        &self.means[date * self.assets()..][..self.assets()]
    }

    #[inline(always)]
    pub fn deviations(&self, step: usize) -> &[f32] {
        &self.deviations[step * self.assets()..][..self.assets()]
    }

    pub fn dividends(&self, step: usize) -> &[Payment] {
        self.dividends[step].as_deref().unwrap_or_default()
    }

    pub fn is_drop(&self, step: usize) -> bool {
        self.dividends[step].is_some()
    }

    /// Whether the step only adds noise, whose law does not depend on the state.
    pub fn is_gaussian(&self, step: usize) -> bool {
        self.is_lognormal && !self.is_drop(step)
    }

    /// The typical standard deviation of an asset's state at each date.
    pub fn spreads(&self, asset: usize) -> Vec<f64> {
        let increments = (0..self.dividends.len())
            .map(|step| if self.is_drop(step) { 0.0 } else { self.deviations(step)[asset] });
        let farthest = self.start.centres.iter().map(|centre| centre[asset].abs()).fold(0.0, f32::max);
        let totals = [self.scatter[asset].hypot(farthest / 2.0)].into_iter().chain(increments).scan(
            0.0,
            |variance, deviation| {
                *variance += f64::from(deviation).powi(2);
                Some(variance.sqrt())
            },
        );
        totals.collect()
    }

    /// Today's state.
    pub fn origin(&self) -> Vec<f32> {
        [vec![0.0; self.assets()], self.model.initial_factors()].concat()
    }

    /// Overwrites the states of a block with draws from the law at date 0.
    pub fn scatter(&self, block: usize, normals: &mut Normals, states: &mut [Column]) {
        let (prices, factors) = states.split_at_mut(self.assets());
        self.correlations.draw(normals, &self.scatter, prices);
        normals.fill(factors);
        let (origin, centres) = (self.origin(), &self.start.centres);
        let centre =
            |path: usize| centres.get((block * BLOCK + path) % centres.len().max(1)).unwrap_or(&origin);
        let reach = if self.start.years > 0.0 { 0.6 * self.model.typical_root(0) } else { 0.0 };
        for (column, draws) in states.iter_mut().enumerate() {
            *draws = Column::from_fn(|path| match centre(path)[column] {
                state if column < self.assets() => state + draws[path],
                factor if reach > 0.0 => (factor.sqrt() + reach * draws[path]).powi(2),
                factor => factor,
            });
        }
    }

    pub fn transition(&self) -> Transition {
        let [deviations, noise, shifts] = [(); 3].map(|()| vec![Column::ZERO; self.width()]);
        Transition { deviations, noise, shifts, gaussian_step: None }
    }

    /// Sets the law of a step from a block of states.
    pub fn prepare(&self, step: usize, states: &[Column], transition: &mut Transition) {
        let gaussian_step = self.is_gaussian(step).then_some(step);
        if std::mem::replace(&mut transition.gaussian_step, gaussian_step) == Some(step)
            && gaussian_step.is_some()
        {
            return;
        }
        let typical = Step { index: step, means: self.means(step), deviations: self.deviations(step) };
        if self.is_drop(step) {
            Lognormal.prepare(typical, states, transition);
            vectorized!(simd => self.pay_dividends(simd, step, states, &mut transition.shifts));
        } else {
            self.model.prepare(typical, states, transition);
        }
    }

    /// The shifts of a drop.
    #[inline(always)]
    fn pay_dividends<S: Simd>(&self, simd: S, step: usize, states: &[Column], shifts: &mut [Column]) {
        shifts.fill(Column::ZERO);
        for &Payment { asset, kept, amount } in self.dividends(step) {
            let (before, after) = (self.means(step)[asset], self.means(step + 1)[asset]);
            for part in 0..PARTS {
                let left = kept - exp(-(states[asset].load(simd, part) + before)) * amount;
                shifts[asset].store(part, ln(left.max(1e-30)) + (before - after));
            }
        }
    }

    /// Draws the noise of a prepared step from these states.
    pub fn draw(&self, step: usize, states: &[Column], normals: &mut Normals, transition: &mut Transition) {
        if self.is_gaussian(step) {
            self.correlations.draw(normals, self.deviations(step), &mut transition.noise);
        } else {
            self.draw_standard(normals, &mut transition.noise);
            self.shape_noise(step, states, transition);
        }
    }

    /// Overwrites `draws` with the standard normal numbers that drive a step.
    pub fn draw_standard(&self, normals: &mut Normals, draws: &mut [Column]) {
        let (prices, factors) = draws.split_at_mut(self.assets());
        self.correlations.draw(normals, &self.ones, prices);
        normals.fill(factors);
    }

    /// See [`Model::shape_noise`].
    pub fn shape_noise(&self, step: usize, states: &[Column], transition: &mut Transition) {
        match self.is_drop(step) {
            true => transition.noise.fill(Column::ZERO),
            false => self.model.shape_noise(step, states, transition),
        }
    }

    /// Moves a block of states by a step that has been prepared and drawn.
    pub fn advance(&self, step: usize, states: &mut [Column], Transition { noise, shifts, .. }: &Transition) {
        if self.is_gaussian(step) {
            return vectorized!(_ => for (state, noise) in states.iter_mut().zip(noise) {
                state.iter_mut().zip(noise.iter()).for_each(|(x, increment)| *x += increment);
            });
        }
        vectorized!(simd => for (column, state) in states.iter_mut().enumerate() {
            let least = if column < self.assets() { RUIN } else { 0.0 };
            for part in 0..PARTS {
                let (x, change) = (state.load(simd, part), shifts[column].load(simd, part) + noise[column].load(simd, part));
                state.store(part, (x + change).max(x.min(least)));
            }
        });
    }

    /// Takes a whole step, where nothing else needs its law.
    pub fn walk(
        &self,
        step: usize,
        normals: &mut Normals,
        states: &mut [Column],
        transition: &mut Transition,
    ) {
        if !self.is_gaussian(step) {
            self.prepare(step, states, transition);
        }
        self.draw(step, states, normals, transition);
        self.advance(step, states, transition);
    }

    /// Sets the noise that leads from one block of states, for which the step is prepared, to another.
    pub fn retrace(
        &self,
        step: usize,
        [from, to]: [&[Column]; 2],
        Transition { noise, shifts, .. }: &mut Transition,
    ) {
        if self.is_drop(step) {
            return noise.fill(Column::ZERO);
        }
        vectorized!(_ => for (column, noise) in noise.iter_mut().enumerate() {
            let shift = if self.is_gaussian(step) { &Column::ZERO } else { &shifts[column] };
            let (from, to) = (&from[column], &to[column]);
            *noise = Column::from_fn(|path| to[path] - from[path] - shift[path]);
        });
    }

    /// Overwrites `spots` with the discounted prices of a block of states.
    pub fn spots(&self, date: usize, states: &[Column], spots: &mut [Column]) {
        vectorized!(simd => for ((spot, state), &mean) in spots.iter_mut().zip(states).zip(self.means(date)) {
            for part in 0..PARTS {
                spot.store(part, exp(state.load(simd, part) + mean));
            }
        });
    }

    /// [`Model::excess_drift`] over the step that ends at `date`, at its end.
    pub fn excess_drift(&self, date: usize, asset: usize, state: &Column) -> Column {
        self.model.excess_drift(date - 1, asset, state, self.means(date)[asset])
    }
}
