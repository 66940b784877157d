//! The nearest-neighbour rule of the controlled mesh at one date.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::methods::neighbours::Nodes;
use crate::methods::reduced_state::{Points, Reduction, STRETCH};
use crate::simd::*;

/// The lattice spans this many standard deviations to each side.
const SPAN: f32 = 4.0;
/// Marks a lattice point that has not been asked yet. It is the bits of no number.
const UNKNOWN: u32 = u32::MAX;

/// Averages `Q − g` over the nodes nearest on the reduced state. A state is first rounded to a lattice about as fine
/// as the nodes lie, and each lattice point's average is kept, so that most questions are one look-up.
pub struct Smoother {
    reduction: Reduction,
    nodes: Nodes,
    neighbours: usize,
    /// Lattice points along each axis.
    sides: [usize; 3],
    known: Vec<AtomicU32>,
}

impl Smoother {
    /// Chooses `neighbours` from these nodes if it is not set.
    pub fn new(raw: &[&Points], margins: &[f32], neighbours: &mut Option<usize>) -> Self {
        let reduction = Reduction::of(raw.iter().copied());
        let points: Vec<Points> = raw.iter().map(|raw| reduction.place(raw)).collect();
        let rank = reduction.rank().max(1);
        let coordinate = |node: usize, axis: usize| points[node / BLOCK][axis][node % BLOCK];
        let nodes = Nodes::new(rank, coordinate, margins);
        let neighbours = *neighbours.get_or_insert_with(|| {
            let probes = (0..margins.len().min(512))
                .map(|node| (0..rank).map(|axis| coordinate(node, axis)).collect());
            best_neighbours(&nodes, probes, margins.len())
        });
        let volume: f32 = STRETCH[..rank].iter().product();
        let side = (margins.len() as f32 * [0.25, 2.0, 2.0][rank - 1] / volume).powf(1.0 / rank as f32);
        let sides =
            std::array::from_fn(|axis| if axis < rank { (side * STRETCH[axis]).ceil() as usize } else { 1 });
        let known = (0..sides.iter().product()).map(|_| AtomicU32::new(UNKNOWN)).collect();
        Self { reduction, nodes, neighbours, sides, known }
    }

    pub fn bytes(&self) -> usize {
        self.nodes.bytes() + 4 * self.known.len()
    }

    /// The mean of `Q − g` about each path asked.
    pub fn margins(&self, raw: &Points, asked: u64) -> Column {
        let points = self.reduction.place(raw);
        let pitch: [f32; 3] =
            std::array::from_fn(|axis| 2.0 * SPAN * STRETCH[axis] / self.sides[axis] as f32);
        let ticks: Points = std::array::from_fn(|axis| {
            let (per_pitch, side) = (1.0 / pitch[axis], self.sides[axis] as f32);
            Column::from_fn(|path| (points[axis][path] * per_pitch + side / 2.0).clamp(0.0, side - 1.0))
        });
        let (mut margins, mut found) = (Column::ZERO, vec![]);
        for path in paths_in(asked) {
            let tick = ticks.each_ref().map(|ticks| ticks[path] as u32 as usize);
            let slot = &self.known[(tick[2] * self.sides[1] + tick[1]) * self.sides[0] + tick[0]];
            // Threads that race here store the same bits.
            let mut bits = slot.load(Relaxed);
            if bits == UNKNOWN {
                let centre: [f32; 3] = std::array::from_fn(|axis| {
                    (tick[axis] as f32 + 0.5 - self.sides[axis] as f32 / 2.0) * pitch[axis]
                });
                bits = self.nodes.mean_near(&centre, self.neighbours, &mut found).to_bits();
                slot.store(bits, Relaxed);
            }
            margins[path] = f32::from_bits(bits);
        }
        margins
    }
}

/// The power of two that best predicts a node's margin from the other nodes', among the third of the probed
/// nodes whose decision is closest.
fn best_neighbours(nodes: &Nodes, probes: impl Iterator<Item = Vec<f32>>, size: usize) -> usize {
    let candidates: Vec<usize> = (2..8).map(|power| 1 << power).filter(|count| 4 * count <= size).collect();
    let mut trials: Vec<(f32, Vec<f32>)> = probes
        .map(|probe| {
            let mut found = vec![];
            nodes.find(&probe, candidates[candidates.len() - 1] + 1, &mut found);
            found.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            // The nearest is the probed node itself.
            let guess = |count: usize| {
                found.iter().skip(1).take(count).map(|(_, margin)| margin).sum::<f32>() / count as f32
            };
            let own = found.first().map_or(0.0, |(_, margin)| *margin);
            (guess(8).abs(), candidates.iter().map(|&count| (guess(count) - own).abs()).collect())
        })
        .collect();
    trials.sort_by(|a, b| a.0.total_cmp(&b.0));
    trials.truncate(trials.len() / 3);
    let error = |candidate: usize| trials.iter().map(|(_, errors)| errors[candidate]).sum::<f32>();
    let best = (0..candidates.len()).min_by(|&a, &b| error(a).total_cmp(&error(b)));
    candidates[best.expect("a mesh has at least 32 nodes")]
}
