//! The backward sweep that fits a [`Control`].

use rayon::prelude::*;

use super::boundary::{NewtonRows, with_finer_dates};
use super::{Control, Summary, Target};
use crate::basis::Design;
use crate::math::Streams;
use crate::paths::Problem;
use crate::paths::Stepper;
use crate::paths::training::{self, SHARD, Shard};
use crate::regression::least_squares::{NormalEquations, accumulate};
use crate::simd::*;
use crate::watch::Clock;
use crate::{Phase, Stopped};

/// Close dates pool their equations: a date's rows fade by 1/e within this share of the remaining life.
/// Without that, the errors of fit would add up over the dates.
const MEMORY: f64 = 0.15;
/// What a [`Sweep::sharp_boundary`] keeps of that memory, and of the band.
const SHARP: (f64, f32) = (0.1, 0.5);

/// What to fit.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    pub target: Target,
    pub paths: usize,
    pub degree: usize,
    /// Whether values are wanted for their own sake. They are then fitted again at each date, on all paths.
    pub sharp_values: bool,
    /// Whether the boundary is. Pooled dates and a wide band steady it, but set it too far out, whatever the paths. That
    /// costs a price only to second order, but a Greek to first.
    pub sharp_boundary: bool,
}

/// A shard, and what the sweep carries for each of its blocks.
struct Batch<'a> {
    shard: Shard<'a>,
    blocks: Vec<Block>,
}

struct Block {
    /// The paths in use on which the contract has not ended.
    used: u64,
    design: Design,
    /// The target: what holding brings, less the martingale from the current date on.
    cash: Column,
    /// The boundary's index, as it stands in the Newton iteration.
    index: Column,
    /// The American allowance where each path stops, and which stop before the maturity.
    allowance: Column,
    early: u64,
}

struct Sweeper<'a> {
    problem: &'a Problem,
    sweep: Sweep,
    clock: Clock<'a>,
    batches: Vec<Batch<'a>>,
    control: Control,
    martingale_pool: NormalEquations,
    boundary_pool: NormalEquations,
    /// The martingale is fitted on a few batches a date, in turn.
    next_batch: usize,
    /// The exercise date that was fitted last.
    later_date: Option<usize>,
    /// The time of the next cash dividend, or the maturity.
    horizon: f64,
}

impl Sweep {
    pub fn run(self, problem: &Problem, streams: Streams, clock: Clock) -> Result<Control, Stopped> {
        let control = Control::blank(&problem.layout, self.degree, problem.steps());
        let terms = control.terms();
        let shards = training::simulate(problem, self.paths, streams, clock)?;
        let mut sweeper = Sweeper {
            problem,
            sweep: self,
            clock,
            batches: shards.into_par_iter().map(|shard| Batch::at_maturity(problem, shard)).collect(),
            control,
            martingale_pool: NormalEquations::new(terms.value + terms.martingale),
            boundary_pool: NormalEquations::new(terms.index),
            next_batch: 0,
            later_date: None,
            horizon: problem.trade.market.maturity,
        };
        for date in (0..problem.steps()).rev() {
            clock.report(Phase::Fit, 1.0 - date as f64 / problem.steps() as f64);
            sweeper.step_back(date)?;
        }
        Ok(sweeper.finish())
    }

    /// The fresh rows of a date's martingale equations, where the pooled ones keep the weight `fade`. The pool holds more
    /// for each term as the sample grows. And each date passes its errors on to the earlier ones, which diverge where
    /// a region has fewer fresh rows than terms, so a small basis takes as many rows as it can afford.
    pub fn martingale_rows(self, terms: usize, fade: f64) -> f64 {
        let (paths, terms) = (self.paths as f64, terms as f64);
        (terms * paths.sqrt().mul_add(0.3, 20.0) * (1.0 - fade))
            .max(paths * (20.0 / terms).powi(2))
            .min(paths)
    }

    /// The weight that pooled rows keep over a step that takes this share of the remaining life.
    pub fn fade(share_of_life: f64) -> f64 {
        (-share_of_life / MEMORY).exp()
    }
}

impl<'a> Batch<'a> {
    fn at_maturity(problem: &Problem, shard: Shard<'a>) -> Self {
        let (design, maturity) = (Design::new(&problem.layout), problem.steps());
        let blocks = (0..shard.blocks()).map(|block| {
            let cash = problem.payoff(maturity, shard.states(maturity, block));
            let allowance = problem.allowance(maturity, shard.states(maturity, block), &[]);
            Block {
                used: shard.used(block),
                design: design.clone(),
                cash,
                index: Column::ZERO,
                allowance,
                early: 0,
            }
        });
        Self { blocks: blocks.collect(), shard }
    }

    /// Goes back to the start of a step, and adds the cash that the contract pays at its end.
    fn rewind(&mut self, problem: &Problem, step: usize) -> Result<(), Stopped> {
        self.shard.rewind(step)?;
        for (index, block) in self.blocks.iter_mut().enumerate() {
            block.used = self.shard.used(index) & !problem.ended(self.shard.states(step, index));
            if let Some(cash) = self.shard.cash(step + 1, index) {
                block.cash = Column::from_fn(|path| block.cash[path] + cash[path]);
            }
        }
        Ok(())
    }
}

impl Sweeper<'_> {
    fn step_back(&mut self, date: usize) -> Result<(), Stopped> {
        let problem = self.problem;
        // Values jump at a cash dividend, so the life that counts ends at the next one.
        let timeline = &problem.timeline;
        let fade = if timeline.is_drop(date) {
            self.horizon = timeline.times[date];
            0.0
        } else {
            Sweep::fade(timeline.length(date) / (self.horizon - timeline.times[date]))
        };
        self.batches.par_iter_mut().try_for_each(|batch| batch.rewind(problem, date))?;
        self.fit_martingale(date, fade)?;
        // Where the later date is close, its boundary is a better start than the fitted value.
        let warm_from = self.later_date.filter(|_| fade > 0.15);
        let band = self.hedge(date, warm_from)?;
        if self.sweep.sharp_values || self.sweep.target == Target::Value {
            self.fit_value(date)?;
        }
        self.boundary_pool.fade(if self.sweep.sharp_boundary { fade.powf(1.0 / SHARP.0) } else { fade });
        if problem.timeline.exercisable[date] {
            self.fit_boundary(date, band, warm_from.is_some())?;
            self.exercise(date)?;
            self.later_date = Some(date);
        }
        Ok(())
    }

    /// Regresses the cash on the state's basis and on the martingale's terms together, so that neither is
    /// noise to the other.
    fn fit_martingale(&mut self, date: usize, fade: f64) -> Result<(), Stopped> {
        let (problem, control, terms) = (self.problem, &self.control, self.control.terms());
        let regressors = terms.value + terms.martingale;
        let wanted = (self.sweep.martingale_rows(regressors, fade) / SHARD as f64).ceil() as usize;
        let turn = self.batches.iter().cycle().skip(self.next_batch);
        let chosen: Vec<&Batch> = turn.take(wanted.clamp(1, self.batches.len())).collect();
        self.next_batch = (self.next_batch + chosen.len()) % self.batches.len();
        let fresh = accumulate(regressors, &chosen, 2, |batches, sums| {
            let (mut stepper, mut columns) = (Stepper::new(problem), vec![Column::ZERO; regressors + 1]);
            batches.iter().try_for_each(|batch| {
                for (index, block) in batch.blocks.iter().enumerate() {
                    stepper.retrace(date, batch.shard.ends(date, index));
                    let weight = Column::indicator(block.used);
                    control.monomials.expand(
                        &stepper.design.coordinates,
                        &weight,
                        &mut columns[..terms.value],
                    );
                    control.martingale.regressors(&stepper, &weight, &mut columns[terms.value..]);
                    columns[regressors] = beyond_anchor(&stepper.design, &block.cash, &weight);
                    sums.add(&columns);
                }
                self.clock.check()
            })
        })?;
        self.martingale_pool.fade(fade);
        self.martingale_pool.merge(&fresh);
        // Rows are scarce after a dividend, where a contract has mostly ended, and where a variance stays at zero. A prior, a share of one path,
        // keeps out the terms that no path speaks of. Where wild paths leave much noise, a hedge fitted to it would
        // add more at each date, so the prior also knows that a hedge ratio is of order one.
        let noise =
            self.martingale_pool.target_square() * f64::from(problem.conditions(date).shock_unit).powi(2);
        let mut coefficients = self.martingale_pool.solve_with(|term| {
            match problem.trade.market.is_gaussian() && problem.trade.contract.is_vanilla() {
                true => 0.0,
                false => 0.3 + if term < terms.value { 0.0 } else { 0.3 * noise },
            }
        });
        self.control.martingale.set(date, coefficients.split_off(terms.value));
        self.control.dates[date].value = coefficients;
        Ok(())
    }

    /// Takes the step's martingale out of the cash, starts the boundary's index, and returns its band.
    fn hedge(&mut self, date: usize, warm_from: Option<usize>) -> Result<f32, Stopped> {
        let (problem, control, clock) = (self.problem, &self.control, self.clock);
        let sums = self.batches.par_iter_mut().map_init(
            || (Stepper::new(problem), vec![]),
            |(stepper, scratch), batch| {
                // Over open paths: their number, squared residuals, and the sizes of their carry.
                let mut sums = [0.0f32; 3];
                for (index, block) in batch.blocks.iter_mut().enumerate() {
                    stepper.retrace(date, batch.shard.ends(date, index));
                    let (design, increment) =
                        (&stepper.design, control.martingale.increment(date, stepper, scratch));
                    let used = Column::indicator(block.used);
                    block.cash = Column::from_fn(|path| block.cash[path] - used[path] * increment[path]);
                    block.design.copy_from(design);
                    let open = block.used & problem.undecided(design);
                    if open == 0 || !problem.timeline.exercisable[date] {
                        continue;
                    }
                    let value = control.fitted_value(date, design, scratch);
                    let relative = |a: &Column, b: &Column| {
                        Column::from_fn(|path| (a[path] - b[path]) / design.scale[path])
                    };
                    block.index = warm_from.map_or_else(
                        || relative(&value, &design.payoff),
                        |later| control.index(later, design, scratch),
                    );
                    let (residual, carry) =
                        (relative(&block.cash, &value), relative(&design.payoff, &design.forward));
                    for path in paths_in(open) {
                        sums = [sums[0] + 1.0, sums[1] + residual[path].powi(2), sums[2] + carry[path].abs()];
                    }
                }
                clock.check().map(|()| sums.map(f64::from))
            },
        );
        let sums = sums.collect::<Result<Vec<_>, _>>()?;
        let [open, squares, carry] = [0, 1, 2].map(|k| sums.iter().map(|sums| sums[k]).sum::<f64>());
        // With hardly a path to go by, the noise is taken to be that of no hedge at all.
        let unhedged =
            problem.trade.market.typical_deviation(problem.timeline.times[date]).powi(2) / (1.0 + open);
        let (spread, carry) =
            (((squares + unhedged) / (1.0 + open)).sqrt() as f32, (carry / (1.0 + open)) as f32);
        let band =
            (0.5 * spread + 0.3 * carry) * if self.sweep.sharp_boundary { SHARP.1 } else { 1.0 } + 1e-9;
        let fit = &mut self.control.dates[date];
        (fit.spread, fit.slope) = (spread, band + 0.4 * spread);
        Ok(band)
    }

    /// Regresses the cash on the whole basis, at this date alone.
    fn fit_value(&mut self, date: usize) -> Result<(), Stopped> {
        let (monomials, terms) = (&self.control.monomials, self.control.monomials.len());
        let equations = accumulate(terms, &self.batches, 4, |batches, sums| {
            let mut columns = vec![Column::ZERO; terms + 1];
            batches.iter().try_for_each(|batch| {
                for block in &batch.blocks {
                    let weight = Column::indicator(block.used);
                    monomials.expand(&block.design.coordinates, &weight, &mut columns[..terms]);
                    columns[terms] = beyond_anchor(&block.design, &block.cash, &weight);
                    sums.add(&columns);
                }
                self.clock.check()
            })
        })?;
        self.control.dates[date].value = equations.solve(0.0);
        Ok(())
    }

    fn fit_boundary(&mut self, date: usize, band: f32, warm: bool) -> Result<(), Stopped> {
        let (problem, slope) = (self.problem, self.control.dates[date].slope);
        let iterations = if warm { 1 } else { 3 };
        for iteration in 0..iterations {
            let control = &self.control;
            let mut equations = accumulate(control.monomials.len(), &self.batches, 4, |batches, sums| {
                let coordinates = problem.layout.coordinate_costs.len();
                let (mut rows, mut scratch) =
                    (NewtonRows::new(&control.monomials, coordinates, band, sums), vec![]);
                for batch in batches {
                    self.clock.check()?;
                    for (number, block) in batch.blocks.iter().enumerate() {
                        let index = match iteration {
                            0 if warm => block.index,
                            0 => Column::from_fn(|path| (block.index[path] / slope).clamp(-3.0, 3.0)),
                            _ => control.index(date, &block.design, &mut scratch),
                        };
                        let open = block.used & problem.undecided(&block.design);
                        let holding = with_finer_dates(problem, date, &block.design, &block.cash);
                        rows.offer(&block.design, &holding, &index, open, 27 * number + 11 * date);
                    }
                }
                rows.flush();
                Ok(())
            })?;
            equations.merge(&self.boundary_pool);
            // The prior weighs a hundredth of a path: it only settles what no path speaks of.
            self.control.dates[date].index = equations.solve(0.01 * f64::from(slope));
            if iteration + 1 == iterations {
                self.boundary_pool = equations;
            }
        }
        Ok(())
    }

    /// Puts the payoff in place of the cash where the boundary stops.
    fn exercise(&mut self, date: usize) -> Result<(), Stopped> {
        let (problem, control, target, clock) = (self.problem, &self.control, self.sweep.target, self.clock);
        self.batches.par_iter_mut().try_for_each_init(Vec::new, |scratch, batch| {
            for (index, block) in batch.blocks.iter_mut().enumerate() {
                let stops = control.stops(problem, date, &block.design, block.used, scratch);
                if target == Target::Value {
                    block.cash = control.fitted_value(date, &block.design, scratch);
                }
                if stops != 0 {
                    let allowance = problem.allowance(date, batch.shard.states(date, index), &[]);
                    for path in paths_in(stops) {
                        (block.cash[path], block.allowance[path]) =
                            (block.design.payoff[path], allowance[path]);
                    }
                    block.early |= stops;
                }
            }
            clock.check()
        })
    }

    fn finish(mut self) -> Control {
        let moment = |power: i32, of: fn(&Block) -> (&Column, u64)| {
            let blocks = self.batches.iter().flat_map(|batch| &batch.blocks).map(of);
            let terms = blocks
                .flat_map(|(column, mask)| paths_in(mask).map(|path| f64::from(column[path]).powi(power)));
            terms.sum::<f64>() / self.sweep.paths as f64
        };
        let [value, square] = [1, 2].map(|power| moment(power, |block| (&block.cash, block.used)));
        self.control.summary = Summary {
            value,
            noise: (square - value * value).max(0.0).sqrt(),
            allowance: moment(1, |block| (&block.allowance, block.used)),
            early_allowance: moment(1, |block| (&block.allowance, block.early)),
        };
        self.control
    }
}

/// The target of a regression for values: `weight · (cash − anchor) / scale`.
fn beyond_anchor(design: &Design, cash: &Column, weight: &Column) -> Column {
    Column::from_fn(|path| weight[path] * (cash[path] - design.anchor[path]) / design.scale[path])
}
