//! The mesh of Belomestny, Kaledin and Schoenmakers, exactly as published:
//!
//! ```text
//! U_L = g_L,    U_l(xᵣ) = max(g_l(xᵣ), Σₙ U_{l+1}(yₙ) p(yₙ | xᵣ) / Σₘ p(yₙ | xₘ)) · 1{|xᵣ − x₀| ≤ R}.
//! ```
//!
//! Each node's weight falls largely on its own successor, so `U₀` is far too high in several dimensions.

use std::sync::Arc;

use rayon::prelude::*;

use super::StepDensity;
use super::density::Density;
use super::kernel::{NodeSet, TILE, Targets, Tile};
use crate::contract::Trade;
use crate::math::Purpose;
use crate::methods::neighbours::Nodes;
use crate::methods::{Fitted, MeshSettings, Query, Rule, Training};
use crate::paths::Problem;
use crate::paths::training::{self, Valued, Walk};
use crate::simd::*;
use crate::watch::Clock;
use crate::{Phase, Stopped};

/// The published number of neighbours, which the default takes from a mesh of at least 2,000 nodes.
const NEIGHBOURS: usize = 500;
/// Tasks that share a step's targets. Each keeps totals of its own.
pub const TASKS: usize = 32;

/// The nodes take their steps by `walk`, whose density is `law`.
pub fn fit(
    training: Training,
    settings: &mut MeshSettings,
    walk: &dyn Walk,
    law: Arc<dyn Density>,
) -> Fitted {
    let Training { problem, paths, clock, .. } = training;
    let by_kernel = settings.rule == crate::Rule::Kernel;
    let (mut targets_by_date, mut nodes_by_date) = (vec![], vec![]);
    let mut batches = training::with_payoffs(walk, paths, training.streams(Purpose::Training), clock)?;
    // From one start every weight is 1/N, so the first step is a plain mean.
    for date in (usize::from(!problem.timeline.exercisable[0])..problem.steps()).rev() {
        clock.report(Phase::Fit, 1.0 - date as f64 / problem.steps() as f64);
        batches.par_iter_mut().try_for_each(|(shard, _)| shard.rewind(date))?;
        let density = StepDensity { problem, law: &*law, step: date };
        let nodes = |date: usize| density.nodes(date, states_of(&batches, date), paths);
        let (sources, node_set) = rayon::join(|| nodes(date), || nodes(date + 1));
        let values: Vec<f32> =
            batches.iter().flat_map(|(shard, values)| &flatten(values)[..shard.paths]).copied().collect();
        let (continuation, log_densities) = continuation_values(&sources, &node_set, &values, clock)?;
        let spots = spots_of(problem, date, &batches);
        if by_kernel {
            targets_by_date.push(Targets { node_set, log_densities, values });
        } else {
            let coordinate =
                |node: usize, axis: usize| spots[node / BLOCK * problem.assets() + axis][node % BLOCK];
            nodes_by_date.push(Nodes::new(problem.assets(), coordinate, &flatten(&continuation)[..paths]));
        }
        let blocks = batches.iter_mut().flat_map(|(shard, values)| {
            values
                .iter_mut()
                .enumerate()
                .map(|(block, value)| (problem.payoff(date, shard.states(date, block)), value))
        });
        for (((payoff, value), continuation), spots) in
            blocks.zip(&continuation).zip(spots.chunks_exact(problem.assets()))
        {
            let inside =
                settings.truncation_radius.map_or(Column::ONE, |radius| ball(problem, date, spots, radius));
            let payoff = if problem.timeline.exercisable[date] { payoff } else { Column::ZERO };
            *value = Column::from_fn(|node| payoff[node].max(continuation[node]) * inside[node]);
        }
    }
    let rule: Arc<dyn Rule> = if by_kernel {
        Arc::new(ByKernel { law, targets_by_date })
    } else {
        let count = settings.neighbours.unwrap_or(NEIGHBOURS.min(paths / 4));
        if !nodes_by_date.is_empty() {
            settings.neighbours = Some(count);
        }
        Arc::new(ByNeighbours { nodes_by_date, count })
    };
    Ok((rule, training::mean(&batches)))
}

/// The weighted sum at every source, and every target's log density. One exponential a pair serves both.
fn continuation_values(
    sources: &NodeSet,
    targets: &NodeSet,
    values: &[f32],
    clock: Clock,
) -> Result<(Vec<Column>, Vec<f32>), Stopped> {
    let share = values.len().div_ceil(TASKS).next_multiple_of(TILE);
    let mut log_densities = vec![0.0; values.len()];
    let tasks = log_densities.par_chunks_mut(share).enumerate().map_init(
        || Tile::new(sources),
        |tile, (task, log_densities)| {
            let mut totals = vec![Column::ZERO; sources.count.div_ceil(BLOCK)];
            for (first, log_densities) in (task * share..).step_by(TILE).zip(log_densities.chunks_mut(TILE)) {
                clock.check()?;
                tile.weigh(sources, targets, first);
                tile.spread(
                    std::array::from_fn(|target| values.get(first + target).copied().unwrap_or(0.0)),
                    &mut totals,
                );
                log_densities.copy_from_slice(&tile.log_densities[..log_densities.len()]);
            }
            Ok(totals)
        },
    );
    let parts: Vec<Vec<Column>> = tasks.collect::<Result<_, _>>()?;
    let total = |block: usize| {
        parts.iter().fold(Column::ZERO, |sum, part| Column::from_fn(|node| sum[node] + part[block][node]))
    };
    Ok(((0..parts[0].len()).map(total).collect(), log_densities))
}

fn states_of<'a>(batches: &'a [Valued], date: usize) -> impl Iterator<Item = &'a [Column]> {
    batches.iter().flat_map(move |(shard, _)| (0..shard.blocks()).map(move |block| shard.states(date, block)))
}

/// The nodes' discounted spots, block after block.
fn spots_of(problem: &Problem, date: usize, batches: &[Valued]) -> Vec<Column> {
    let mut spots = vec![Column::ZERO; states_of(batches, date).count() * problem.assets()];
    for (states, spots) in states_of(batches, date).zip(spots.chunks_exact_mut(problem.assets())) {
        problem.process.spots(date, states, spots);
    }
    spots
}

/// One where the spots, not discounted, lie within `radius` price units of today's.
fn ball(problem: &Problem, date: usize, spots: &[Column], radius: f64) -> Column {
    let Trade { market, unit, .. } = &problem.trade;
    let growth = 1.0 / market.discount(problem.timeline.times[date]);
    Column::from_fn(|node| {
        let moves =
            spots.iter().zip(&market.assets).map(|(spot, asset)| growth * f64::from(spot[node]) - asset.spot);
        f32::from(moves.map(|x| x * x).sum::<f64>().sqrt() * unit <= radius)
    })
}

/// The mean value of holding over the nodes whose spots are nearest. Dates run backwards from the last step.
struct ByNeighbours {
    nodes_by_date: Vec<Nodes>,
    count: usize,
}

impl Rule for ByNeighbours {
    fn continuation(
        &self,
        Query { problem, date, states, asked, .. }: Query,
        scratch: &mut Vec<Column>,
    ) -> Column {
        let (nodes, spots) =
            (&self.nodes_by_date[problem.steps() - 1 - date], room(scratch, problem.assets()));
        problem.process.spots(date, states, spots);
        let (mut continuation, mut found) = (Column::ZERO, vec![]);
        for path in paths_in(asked) {
            let query: Vec<f32> = spots.iter().map(|spot| spot[path]).collect();
            continuation[path] = nodes.mean_near(&query, self.count, &mut found);
        }
        continuation
    }

    fn bytes(&self) -> usize {
        self.nodes_by_date.iter().map(Nodes::bytes).sum()
    }
}

/// The mesh's own weighted sum, taken from the state in query. Dates run backwards from the last step.
struct ByKernel {
    law: Arc<dyn Density>,
    targets_by_date: Vec<Targets>,
}

impl Rule for ByKernel {
    fn continuation(&self, Query { problem, date, states, .. }: Query, points: &mut Vec<Column>) -> Column {
        points.clear();
        StepDensity { problem, law: &*self.law, step: date }.place(states, points);
        self.targets_by_date[problem.steps() - 1 - date].weighted_sum(points)
    }

    fn bytes(&self) -> usize {
        self.targets_by_date.iter().map(Targets::bytes).sum()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::math::Streams;
    use crate::methods::mesh::Whitening;
    use crate::model::Start;
    use crate::{
        Asset, Contract, Correlation, Exercise, Market, Mesh, Rate, Right, Underlying, Volatility, Watch,
    };

    /// Euler's density of the log prices, written out in f64, gives the weights of correlated CEV assets.
    #[test]
    fn weights_follow_the_density_of_an_euler_step() {
        let (paths, h, rho, volatilities, betas) = (100, 0.25, 0.4, [0.3, 0.2], [0.2, 0.7]);
        let asset = |i: usize| Asset {
            volatility: Volatility::Cev { volatility: volatilities[i], beta: betas[i] },
            ..Asset::lognormal(1.0, 0.0, 0.0)
        };
        let market = Market {
            rate: Rate::Flat(0.0),
            assets: vec![asset(0), asset(1)],
            correlation: Some(Correlation::Uniform(rho)),
        };
        let contract = Contract::new(Right::Put, Underlying::Min, 1.0, 0.5, Exercise::Count(2));
        let trade = Trade::new(&contract, &market).unwrap();
        let (problem, watch) =
            (Problem::new(&trade, trade.calendar().timeline(1, 1), &Start::TODAY), Watch::default());
        let clock = Clock::new(&watch, Duration::from_secs(600));
        let batches =
            training::with_payoffs(&problem, paths, Streams::new(3, Purpose::Training), clock).unwrap();
        let density = StepDensity { problem: &problem, law: &Whitening::new(&problem.process), step: 1 };
        let [sources, targets] = [1, 2].map(|date| density.nodes(date, states_of(&batches, date), paths));
        let values = &flatten(&batches[0].1)[..paths];
        let (continuation, _) = continuation_values(&sources, &targets, values, clock).unwrap();

        let log_price = |date: usize, n: usize, i: usize| {
            f64::from(batches[0].0.states(date, n / BLOCK)[i][n % BLOCK] + problem.process.means(date)[i])
        };
        let density = |n: usize, m: usize| {
            let s = [0, 1]
                .map(|i| volatilities[i] * ((betas[i] - 1.0) * log_price(1, m, i)).exp() * f64::sqrt(h));
            let [a, b] = [0, 1].map(|i| (log_price(2, n, i) - log_price(1, m, i) + s[i] * s[i] / 2.0) / s[i]);
            (-(a * a - 2.0 * rho * a * b + b * b) / (2.0 * (1.0 - rho * rho))).exp() / (s[0] * s[1])
        };
        for m in 0..paths {
            let weight = |n: usize| density(n, m) / (0..paths).map(|other| density(n, other)).sum::<f64>();
            let wanted: f64 = (0..paths).map(|n| f64::from(values[n]) * weight(n)).sum();
            assert!(
                (f64::from(flatten(&continuation)[m]) - wanted).abs() < 1e-5,
                "node {m} is not worth {wanted}"
            );
        }
    }

    /// The published recursion, written out in f64 on the same paths, with the lognormal density of the spots.
    #[test]
    fn the_estimate_is_the_published_recursion() {
        let (paths, dates, h, rate, rho, radius) = (150, 4, 0.25, 0.05, 0.4, 40.0);
        let (spots, volatilities, yields) = ([100.0, 95.0], [0.3, 0.2], [0.1, 0.02]);
        let assets = [0, 1].map(|i| Asset::lognormal(spots[i], volatilities[i], yields[i]));
        let contract = Contract::new(Right::Call, Underlying::Max, 98.0, 1.0, Exercise::Count(dates));
        let trade = Trade::new(
            &contract,
            &Market {
                rate: Rate::Flat(rate),
                assets: assets.to_vec(),
                correlation: Some(Correlation::Uniform(rho)),
            },
        )
        .unwrap();
        let (problem, watch) =
            (Problem::new(&trade, trade.calendar().timeline(1, 1), &Start::TODAY), Watch::default());
        let clock = Clock::new(&watch, Duration::from_secs(600));
        let mut settings = MeshSettings {
            mesh: Mesh::Plain,
            rule: crate::Rule::Kernel,
            neighbours: None,
            truncation_radius: Some(radius),
            density_order: None,
        };
        let (_, estimate) = fit(
            Training { problem: &problem, paths, seed: 4, sharp_values: false, clock },
            &mut settings,
            &problem,
            Arc::new(Whitening::new(&problem.process)),
        )
        .unwrap();

        let shard =
            &training::simulate(&problem, paths, Streams::new(4, Purpose::Training), clock).unwrap()[0];
        let drift = |i: usize| (rate - yields[i] - f64::powi(volatilities[i], 2) / 2.0) * h;
        let node = |l: usize, n: usize| {
            [0, 1].map(|i| {
                assets[i].spot
                    * (drift(i) * l as f64 + f64::from(shard.states(l, n / BLOCK)[i][n % BLOCK])).exp()
            })
        };
        let density = |y: [f64; 2], x: [f64; 2]| {
            let [a, b] = [0, 1].map(|i| ((y[i] / x[i]).ln() - drift(i)) / (volatilities[i] * f64::sqrt(h)));
            (-(a * a - 2.0 * rho * a * b + b * b) / (2.0 * (1.0 - rho * rho))).exp() / (y[0] * y[1])
        };
        let payoff = |l: usize, x: [f64; 2]| (-rate * h * l as f64).exp() * (x[0].max(x[1]) - 98.0).max(0.0);
        let mut values: Vec<f64> = (0..paths).map(|n| payoff(dates, node(dates, n))).collect();
        for l in (1..dates).rev() {
            let sums: Vec<f64> =
                (0..paths).map(|n| (0..paths).map(|m| density(node(l + 1, n), node(l, m))).sum()).collect();
            let value = |x: [f64; 2]| {
                let continuation: f64 =
                    (0..paths).map(|n| values[n] * density(node(l + 1, n), x) / sums[n]).sum();
                payoff(l, x).max(continuation) * f64::from((x[0] - 100.0).hypot(x[1] - 95.0) <= radius)
            };
            values = (0..paths).map(|r| value(node(l, r))).collect();
        }
        let wanted = values.iter().sum::<f64>() / paths as f64;
        assert!(
            (estimate * trade.unit / wanted - 1.0).abs() < 1e-5,
            "{} against {wanted}",
            estimate * trade.unit
        );
    }
}
