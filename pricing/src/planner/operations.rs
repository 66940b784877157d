//! Operations and bytes of an effort, in *nominal seconds*: those of one AVX2 core at about 3 GHz.

use super::Effort;
use crate::basis::Layout;
use crate::bounds::capacity;
use crate::contract::Trade;
use crate::market::Dynamics;
use crate::methods::{Estimator, MeshSettings, SERIES_BYTES, mesh_size, polynomial_count};
use crate::paths::training::{SHARD, stored_bytes};
use crate::regression::least_squares::MOST_TASKS;
use crate::regression::{Control, Sweep, Target, Terms};
use crate::timeline::Timeline;
use crate::{Basis, Mesh, Rule, Volatility};

/// Steps that a path takes on each finer tier, whatever the dates.
const STEPS_A_TIER: usize = 40;

const NANOSECOND: f64 = 1e-9;
/// Nanoseconds for one multiply-add of a path: in a sum of columns, and in a matrix product.
const SUM: f64 = 0.045;
const PRODUCT: f64 = 0.035;

/// What one effort costs on one trade.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    /// About the steps of a path until the maturity, and those of the finest tier.
    pub steps: usize,
    finest_steps: usize,
    pub tiers: usize,
    /// The longest wait for an exercise date near the boundary, and the maturity over the longest step.
    pub wait: f64,
    pub fineness: f64,
    /// Whether a barrier can take the whole payoff, which gives inner paths heavy tails.
    pub has_heavy_tails: bool,
    /// Nominal seconds to fit, and for one step of one path under the fitted rule.
    pub fit: f64,
    pub path_step: f64,
    /// Peak memory, apart from each thread's own.
    pub bytes: usize,
    pub bytes_per_thread: usize,
}

/// Nanoseconds and bytes that a method adds to its control.
#[derive(Default)]
struct Extra {
    /// For each training path and date.
    fit: f64,
    kept_bytes: f64,
    /// For each training path.
    working_bytes: f64,
    /// For each date.
    fit_per_date: f64,
    /// For each step of a path under the rule.
    query: f64,
}

impl Costs {
    /// Of a rule that is fitted on one timeline, and sampled on these tiers. Without any, it answers questions.
    pub fn of(
        trade: &Trade,
        layout: &Layout,
        effort: &Effort,
        fitted: &Timeline,
        tiers: &[Timeline],
    ) -> Self {
        let (market, assets, steps, sharp_values) =
            (&trade.market, trade.market.factors(), fitted.steps(), tiers.is_empty());
        let (base, finest) = (tiers.first().unwrap_or(fitted), tiers.last().unwrap_or(fitted));
        let sampled_dates: usize = tiers.iter().map(Timeline::steps).sum();
        let sweep = effort.estimator.sweep(effort.training_paths, sharp_values);
        let terms = Control::terms_of(layout, sweep.degree);
        let (draw, regressors) = path_nanoseconds(market, layout);
        let hedge = regressors + SUM * (terms.martingale + 3 * terms.value) as f64;
        let extra = extra(market, effort, steps, draw, hedge, terms);

        let (dates, paths) = (steps as f64, effort.training_paths as f64);
        let fit = dates
            * (sweep_nanoseconds(sweep, terms, dates, draw, hedge) + paths * extra.fit + extra.fit_per_date);
        let observing = if trade.contract.event_times().is_empty() {
            0.0
        } else {
            paths * base.steps() as f64 * 2.0 * draw
        };
        let regressors = terms.value + terms.martingale;
        let tasks = sweep.paths.div_ceil(2 * SHARD).min(MOST_TASKS) + 4;
        let sweep_bytes = stored_bytes(sweep.paths, assets, steps)
            + 4 * sweep.paths * (8 + layout.coordinate_costs.len())
            + 12 * tasks * regressors.pow(2);
        let method_bytes = match extra.working_bytes {
            0.0 => 0,
            _ => {
                stored_bytes(effort.training_paths, assets, steps)
                    + (paths * (extra.working_bytes + dates * extra.kept_bytes)) as usize
            }
        };
        let tables = sampled_dates * (28 * assets + 12 * knots(market) + 160) / 2
            + steps * (28 * assets + 24 * knots(market) + 4 * (regressors + 2 * terms.index) + 200)
            + 40 * assets * assets;
        Self {
            steps: base.steps() + STEPS_A_TIER * tiers.len().saturating_sub(1),
            finest_steps: finest.steps(),
            tiers: tiers.len(),
            wait: finest.longest_wait(),
            fineness: base.fineness(),
            has_heavy_tails: !trade.contract.is_vanilla() && trade.contract.payment_times().is_empty(),
            fit: (fit + observing) * NANOSECOND + sampled_dates as f64 * Self::of_a_date(market),
            path_step: (draw + hedge + extra.query) * NANOSECOND,
            // The rule of the level below lives until this one is fitted.
            bytes: sweep_bytes.max(method_bytes + method_bytes / 4) + 2 * tables,
            bytes_per_thread: 4 * (assets + 2) * capacity(assets)
                + 256 * (8 * assets + 2 * regressors)
                + base.steps().max(2 * finest.steps().isqrt() * tiers.len()) * (5500 + 128 * assets),
        }
    }

    /// Nominal seconds to make the tables of one date.
    pub fn of_a_date(market: &Dynamics) -> f64 {
        (400.0 + 150.0 * market.assets.len() as f64 + 5.0 * knots(market) as f64) * NANOSECOND
    }

    /// Path steps of one outer path with at most `inner_paths` inner paths from a date.
    pub fn outer_steps(&self, inner_paths: usize) -> f64 {
        let steps = self.steps as f64;
        3.0 * self.finest_steps as f64
            + inner_paths as f64 * 0.1 * steps.powf(1.2) * (1 + 2 * self.tiers.saturating_sub(2)) as f64
    }
}

/// Spots of all local-volatility surfaces together.
fn knots(market: &Dynamics) -> usize {
    market
        .assets
        .iter()
        .map(|asset| if let Volatility::Local(surface) = &asset.volatility { surface.spots.len() } else { 0 })
        .sum()
}

/// For one path and step: drawing it, and finding its regressors.
fn path_nanoseconds(market: &Dynamics, layout: &Layout) -> (f64, f64) {
    let assets = market.assets.len() as f64;
    let coefficients = market.assets.iter().map(|asset| match asset.volatility {
        Volatility::Flat(_) | Volatility::Curve(_) => 0.0,
        Volatility::Cev { .. } | Volatility::Local(_) => 0.7,
        Volatility::Custom(_) => 8.0,
        _ => 4.0,
    });
    let coefficients = coefficients.sum::<f64>() + 0.04 * knots(market) as f64;
    (0.5 + coefficients + 0.8 * assets + market.correlations.nanoseconds(), layout.nanoseconds)
}

/// For one date of the sweep, on average.
fn sweep_nanoseconds(sweep: Sweep, terms: Terms, dates: f64, draw: f64, hedge: f64) -> f64 {
    let (paths, regressors, index) =
        (sweep.paths as f64, (terms.value + terms.martingale) as f64, terms.index as f64);
    let row = |terms: f64| terms * (PRODUCT * terms / 2.0 + 0.6);
    let solve = |terms: f64| terms * terms * (0.03 * terms + 6.0);
    // At a typical date.
    let martingale_rows =
        sweep.martingale_rows(regressors as usize, Sweep::fade(2.6 / dates)).max(SHARD as f64).min(paths);
    let newton_steps = 1.0 + (6.0 / dates).min(2.0);
    let boundary =
        newton_steps * (paths * (3.0 + 0.12 * row(index)) + solve(index)) + paths * 6.0 * SUM * index;
    let values = if sweep.sharp_values || sweep.target == Target::Value {
        paths * row(index) + solve(index)
    } else {
        0.0
    };
    paths * (1.6 * draw + hedge + 5.0)
        + martingale_rows * (hedge + row(regressors))
        + solve(regressors)
        + boundary
        + values
}

fn extra(market: &Dynamics, effort: &Effort, steps: usize, draw: f64, hedge: f64, terms: Terms) -> Extra {
    let (assets, paths) = (market.factors() as f64, effort.training_paths as f64);
    // A density that depends on the state is whitened for each pair.
    let axes = if market.has_exact_steps() { assets } else { 2.0 * assets * assets };
    let (rank, pair, whiten) = (assets.min(3.0), 0.2 + 0.03 * axes, 2.0 * SUM * assets * assets);
    match effort.estimator {
        Estimator::Regression { basis: Basis::Tailored, .. } => {
            Extra { query: 3.0 * SUM * terms.index as f64, ..Extra::default() }
        }
        Estimator::Regression { degree, .. } => {
            let count = polynomial_count(market.factors(), degree);
            let query = 2.0 + assets + 3.0 * SUM * count;
            let working_bytes = 4.0 + 12.0 * MOST_TASKS as f64 * count * count / paths;
            let fit = draw + 2.0 * query + PRODUCT * count * count / 2.0;
            Extra {
                fit,
                fit_per_date: 0.03 * count.powi(3),
                working_bytes,
                query,
                kept_bytes: 4.0 * count / paths,
            }
        }
        Estimator::Mesh(MeshSettings { mesh, rule, neighbours, density_order, .. }) => {
            let series = f64::from(density_order.is_some());
            let search = |neighbours: usize, axes: f64| {
                30.0 * neighbours as f64 + 0.1 * axes * paths.powf(1.0 - 0.8 / axes)
            };
            let controlled = whiten
                + 2.0 * pair * paths.min(mesh_size(market.assets.len()) as f64)
                + 8.0 * (hedge + assets);
            let (fit, query, kept) = match (mesh, rule) {
                (Mesh::Plain, Rule::Kernel) => (whiten + pair * paths, pair * paths, assets + 2.0),
                (Mesh::Plain, _) => {
                    (whiten + pair * paths, 0.7 * search(neighbours.unwrap_or(500), assets), assets + 1.0)
                }
                (_, Rule::Kernel) => (controlled, 1.2 * pair * paths + 8.0 * hedge, 2.0 * assets + 3.0),
                _ => {
                    (controlled + 40.0 + 0.1 * rank * search(neighbours.unwrap_or(16), rank), 5.0, rank + 3.0)
                }
            };
            Extra {
                fit: draw + fit,
                query,
                kept_bytes: 4.0 * kept + series * SERIES_BYTES as f64 / paths,
                working_bytes: 200.0 + 12.0 * assets,
                fit_per_date: series * 1e6,
            }
        }
        Estimator::Quantization { grid_size } if market.is_gaussian_line() => {
            let cells = grid_size as f64;
            let reached = cells * (3.0 / (steps as f64).sqrt()).min(1.0);
            Extra {
                fit_per_date: cells * (100.0 + 12.0 * reached),
                query: 5.0,
                working_bytes: 1.0,
                kept_bytes: 16.0 * cells / paths,
                fit: 0.0,
            }
        }
        Estimator::Quantization { grid_size } => {
            let (cells, scan) = (grid_size as f64, 0.11 * grid_size as f64);
            // Making the grids, which later requests find cached, is spread over the dates.
            let fit_per_date = 3.0 * 128.0 * cells * scan / steps as f64;
            Extra {
                fit: draw + hedge + 15.0 + 2.0 * scan,
                fit_per_date,
                query: 3.0 + scan,
                working_bytes: 64.0,
                kept_bytes: 32.0 * cells / paths,
            }
        }
    }
}
