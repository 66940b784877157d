//! The mesh with its variance under control:
//!
//! ```text
//! Q(x) = Σₙ wₙ(x) · (U(yₙ) − ΔM(x → yₙ)) / Σₙ wₙ(x),
//! ```
//!
//! with `w` the mesh's weights and `ΔM` the fitted martingale's increment on the way from `x` to a node. What
//! remains of the summand varies so little that three savings cost nothing. Nodes form independent meshes of a
//! fixed size, so the work is linear in their number. The sum is sampled, one node from each of a few strata.
//! And a node takes its payoff where the smoothed rule stops, not where its own noisy `Q` is low, which would
//! bias `U` upwards.

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use super::StepDensity;
use super::density::Whitening;
use super::kernel::{NodeSet, TILE, Targets, Tile};
use super::smoother::Smoother;
use crate::Phase;
use crate::math::Purpose;
use crate::methods::reduced_state::{Points, raw_points};
use crate::methods::{Fitted, MeshSettings, Query, Rule, Training, above_floor};
use crate::paths::Stepper;
use crate::paths::training::{self, SHARD, Valued};
use crate::regression::Control;
use crate::simd::*;

/// Nodes of one date that are drawn for each state.
const STRATA: usize = 8;

/// Nodes of one mesh. In few dimensions a small mesh already has many nodes within a step of each other.
pub fn mesh_size(assets: usize) -> usize {
    (2 * BLOCK * assets).next_power_of_two().min(SHARD)
}

/// The next date's nodes, with all that is needed to value holding at any state.
struct Layer {
    targets: Targets,
    /// Block after block, a column an asset.
    states: Vec<Column>,
    uniforms: Vec<f32>,
}

/// A block of nodes at the current date.
struct Sources {
    payoff: Column,
    continuation: Column,
    open: u64,
    points: Points,
}

pub fn fit(training: Training, settings: &mut MeshSettings, control: &Arc<Control>) -> Fitted {
    let Training { problem, paths, clock, .. } = training;
    let whitening = Whitening::new(&problem.process);
    let mesh_blocks = mesh_size(problem.width()) / BLOCK;
    let by_kernel = settings.rule == crate::Rule::Kernel;
    let mut layers: Vec<Option<Layer>> = (0..problem.steps()).map(|_| None).collect();
    let mut smoothers: Vec<Option<Smoother>> = (0..problem.steps()).map(|_| None).collect();
    let mut batches = training::with_payoffs(problem, paths, training.streams(Purpose::Training), clock)?;
    for date in (0..problem.steps()).rev() {
        clock.report(Phase::Fit, 1.0 - date as f64 / problem.steps() as f64);
        let density = StepDensity { problem, law: &whitening, step: date };
        let mut rng = training.streams(Purpose::MeshSampling).rng(date);
        let uniforms: Vec<f32> = (0..paths).map(|_| rng.random()).collect();
        let meshes = batches.par_iter_mut().zip(uniforms.par_chunks(SHARD)).map_init(
            || (Stepper::new(problem), vec![]),
            |(stepper, scratch), (batch, uniforms)| {
                batch.0.rewind(date)?;
                let meshes = (0..batch.0.blocks()).step_by(mesh_blocks).map(|first| {
                    let blocks = first..batch.0.blocks().min(first + mesh_blocks);
                    step_mesh(&density, control, batch, blocks, uniforms, stepper, scratch)
                });
                let (layers, sources): (Vec<Layer>, Vec<Vec<Sources>>) = meshes.unzip();
                Ok((layers.into_iter().filter(|_| by_kernel).reduce(Layer::join), sources))
            },
        );
        let (parts, sources): (Vec<_>, Vec<_>) = meshes.collect::<Result<_, _>>()?;
        let sources: Vec<Sources> = sources.into_iter().flatten().flatten().collect();
        let margins: Vec<Column> =
            sources.iter().map(|s| Column::from_fn(|node| s.continuation[node] - s.payoff[node])).collect();
        let decides = problem.timeline.exercisable[date];
        if decides && by_kernel {
            layers[date] = parts.into_iter().flatten().reduce(Layer::join);
        } else if decides {
            let points: Vec<&Points> = sources.iter().map(|sources| &sources.points).collect();
            smoothers[date] =
                Some(Smoother::new(&points, &flatten(&margins)[..paths], &mut settings.neighbours));
        }
        let values: Vec<&mut Column> = batches.iter_mut().flat_map(|(_, values)| values).collect();
        values.into_par_iter().zip(&sources).zip(&margins).try_for_each(|((value, sources), margin)| {
            let open = if decides { sources.open } else { 0 };
            let margin =
                smoothers[date].as_ref().map_or(*margin, |smoother| smoother.margins(&sources.points, open));
            *value = sources.continuation;
            paths_in(open & Column::ZERO.above(&margin)).for_each(|node| value[node] = sources.payoff[node]);
            clock.check()
        })?;
    }
    let rule: Arc<dyn Rule> = match by_kernel {
        true => Arc::new(ByKernel { whitening, control: control.clone(), layers }),
        false => Arc::new(ByNeighbours { smoothers }),
    };
    Ok((rule, training::mean(&batches)))
}

/// One step of one mesh.
fn step_mesh(
    density: &StepDensity,
    control: &Control,
    (shard, values): &Valued,
    blocks: Range<usize>,
    uniforms: &[f32],
    stepper: &mut Stepper,
    scratch: &mut Vec<Column>,
) -> (Layer, Vec<Sources>) {
    let (problem, date) = (density.problem, density.step);
    let paths = blocks.start * BLOCK..shard.paths.min(blocks.end * BLOCK);
    let states_at = |date: usize| blocks.clone().map(move |block| shard.states(date, block));
    let [nodes, node_set] = [date, date + 1].map(|date| density.nodes(date, states_at(date), paths.len()));
    let (mut tile, mut log_densities) = (Tile::new(&nodes), vec![]);
    for first in (0..paths.len()).step_by(TILE) {
        tile.weigh(&nodes, &node_set, first);
        log_densities.extend(tile.log_densities);
    }
    log_densities.truncate(paths.len());
    let layer = Layer {
        targets: Targets { node_set, log_densities, values: flatten(values)[paths.clone()].to_vec() },
        states: states_at(date + 1).flatten().copied().collect(),
        uniforms: uniforms[paths].to_vec(),
    };
    let sources = blocks.clone().zip(nodes.blocks()).map(|(block, points)| {
        let states = shard.states(date, block);
        let continuation = layer.continuation(density, control, states, points, stepper, scratch);
        let open = shard.used(block) & problem.undecided(&stepper.design);
        Sources {
            payoff: stepper.design.payoff,
            continuation,
            open,
            points: raw_points(problem, states, &stepper.design),
        }
    });
    let sources = sources.collect();
    (layer, sources)
}

impl Layer {
    /// `Q` at a block of states, which `points` holds whitened. Leaves the stepper looking at them.
    fn continuation(
        &self,
        density: &StepDensity,
        control: &Control,
        states: &[Column],
        points: &[Column],
        stepper: &mut Stepper,
        scratch: &mut Vec<Column>,
    ) -> Column {
        let (problem, date, count) = (density.problem, density.step, self.targets.node_set.count);
        let size = count.div_ceil(STRATA);
        let strata = (0..count).step_by(size).map(|first| first..count.min(first + size));
        let draws: Vec<_> =
            strata.map(|stratum| self.targets.draw(points, stratum, &self.uniforms, scratch)).collect();
        let largest =
            Column::from_fn(|path| draws.iter().map(|draw| draw.log_weight[path]).fold(f32::MIN, f32::max));
        let mut next = states.to_vec();
        let (mut sum, mut total) = (Column::ZERO, Column::ZERO);
        stepper.regressors(date, states);
        for draw in &draws {
            let nodes = draw.nodes.map(|node| node as usize);
            for (asset, column) in next.iter_mut().enumerate() {
                *column = Column::from_fn(|path| {
                    self.states[nodes[path] / BLOCK * states.len() + asset][nodes[path] % BLOCK]
                });
            }
            problem.process.retrace(date, [states, &next], &mut stepper.transition);
            stepper.martingale_terms(date);
            let increment = control.martingale.increment(date, stepper, scratch);
            let weight = relative_weights(&draw.log_weight, &largest);
            sum = Column::from_fn(|path| {
                sum[path] + weight[path] * (self.targets.values[nodes[path]] - increment[path])
            });
            total = Column::from_fn(|path| total[path] + weight[path]);
        }
        Column::from_fn(|path| sum[path] / total[path])
    }

    /// The nodes of two meshes together. The first must hold whole blocks.
    fn join(mut self, other: Self) -> Self {
        let NodeSet { count, columns, .. } = other.targets.node_set;
        self.targets.node_set.count += count;
        self.targets.node_set.columns.extend(columns);
        self.targets.log_densities.extend(other.targets.log_densities);
        self.targets.values.extend(other.targets.values);
        self.states.extend(other.states);
        self.uniforms.extend(other.uniforms);
        self
    }
}

/// `2^(log_weight − largest)`
fn relative_weights(log_weight: &Column, largest: &Column) -> Column {
    let mut weights = Column::ZERO;
    vectorized!(simd => for part in 0..PARTS {
        weights.store(part, exp2_rough((log_weight.load(simd, part) - largest.load(simd, part)).max(-60.0)));
    });
    weights
}

/// The payoff plus the mean of `Q − g` over the nearest nodes.
struct ByNeighbours {
    smoothers: Vec<Option<Smoother>>,
}

impl Rule for ByNeighbours {
    fn continuation(&self, query: Query, _: &mut Vec<Column>) -> Column {
        let smoother = self.smoothers[query.date].as_ref().expect("rules are asked at exercise dates");
        let points = raw_points(query.problem, query.states, query.design);
        above_floor(query, &smoother.margins(&points, query.asked))
    }

    fn bytes(&self) -> usize {
        self.smoothers.iter().flatten().map(Smoother::bytes).sum()
    }
}

/// `Q` itself, over the nodes of all the meshes.
struct ByKernel {
    whitening: Whitening,
    control: Arc<Control>,
    layers: Vec<Option<Layer>>,
}

impl Rule for ByKernel {
    fn continuation(&self, query: Query, scratch: &mut Vec<Column>) -> Column {
        let Query { problem, date, states, design, .. } = query;
        let layer = self.layers[date].as_ref().expect("rules are asked at exercise dates");
        let (density, mut points) = (StepDensity { problem, law: &self.whitening, step: date }, vec![]);
        density.place(states, &mut points);
        let continuation =
            layer.continuation(&density, &self.control, states, &points, &mut Stepper::new(problem), scratch);
        above_floor(query, &Column::from_fn(|path| continuation[path] - design.payoff[path]))
    }

    fn bytes(&self) -> usize {
        let bytes = |layer: &Layer| {
            layer.targets.bytes() + size_of_val(&layer.states[..]) + size_of_val(&layer.uniforms[..])
        };
        self.layers.iter().flatten().map(bytes).sum()
    }
}
