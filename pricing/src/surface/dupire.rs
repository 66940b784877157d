//! Dupire's forward equation, with the derivatives of its prices by the local volatility.
//!
//! Let `y` be the spot over its forward without cash dividends, and `z` be `y` plus the dividends paid. Then `z` is a
//! martingale without jumps, and the calls `C(t, z)` on it follow `∂C/∂t = ½σ²y² ∂²C/∂z²`. Steps are Crank and
//! Nicolson's in time and Numerov's in space, whose fourth order keeps the wings accurate.

use std::ops::Range;

use super::Carry;

/// The nodes are at `ln z = scale · sinh ξ`, for these steps of `ξ`.
const SPACING: f64 = 0.04;
/// The largest `|ln z|`.
const FARTHEST: f64 = 14.0;
/// Standard deviations, at the largest implied volatility, beyond which calls keep their payoff.
const REACH: f64 = 9.0;
/// Steps until the first slice, and for each factor of e in the variance after it.
const FIRST_STEPS: usize = 48;
const STEPS_AN_E_FOLD: f64 = 24.0;

pub struct Grid {
    pub scale: f64,
    /// Rising, with 1 in the middle.
    z: Vec<f64>,
}

impl Grid {
    /// Fine enough for a slice whose log price has this standard deviation.
    pub fn new(deviation: f64) -> Self {
        let scale = (2.5 * deviation).clamp(1e-5, 1.0);
        let half = ((FARTHEST / scale).asinh() / SPACING) as i32;
        Self { scale, z: (-half..=half).map(|i| (scale * (f64::from(i) * SPACING).sinh()).exp()).collect() }
    }

    /// The calls today. The node at the kink gets back what the trapezoidal rule misses there.
    pub fn payoffs(&self) -> Vec<f64> {
        let (mut calls, middle): (Vec<f64>, _) =
            (self.z.iter().map(|z| (1.0 - z).max(0.0)).collect(), self.z.len() / 2);
        calls[middle] = (self.z[middle + 1] - self.z[middle - 1]) / 24.0;
        calls
    }

    /// The way between two times, each with the variance at the money by then. `deviation` is the largest so far.
    pub fn march(&self, carry: &dyn Carry, start: (f64, f64), end: (f64, f64), deviation: f64) -> March<'_> {
        let shares: Vec<f64> = if start.0 == 0.0 {
            (0..FIRST_STEPS).map(|k| (k as f64 / FIRST_STEPS as f64).powi(2)).collect()
        } else {
            let ratio = (end.1 / start.1).max(1.01);
            let count = (STEPS_AN_E_FOLD * ratio.ln()).ceil().clamp(4.0, 200.0);
            (0..count as u32).map(|k| (ratio.powf(f64::from(k) / count) - 1.0) / (ratio - 1.0)).collect()
        };
        let drops = carry.dividend_times().into_iter().filter(|time| (start.0..end.0).contains(time));
        let mut times: Vec<f64> = shares
            .iter()
            .map(|share| start.0 + share * (end.0 - start.0))
            .chain(drops)
            .chain([end.0])
            .collect();
        times.sort_by(f64::total_cmp);
        let step = |span: &[f64]| {
            let (gross, paid) = carry.gross_forward((span[0] + span[1]) / 2.0);
            Step { length: span[1] - span[0], gross, paid }
        };
        let reach = (deviation * (REACH + deviation / 2.0)).max(self.scale);
        let node = |log: f64| self.z.partition_point(|z| *z < log.exp()).clamp(1, self.z.len() - 1);
        let nodes = node(-reach)..node(reach);
        let stencils = self.z[nodes.start - 1..=nodes.end].windows(3).map(Stencil::new).collect();
        March { grid: self, nodes, stencils, steps: times.windows(2).map(step).collect() }
    }

    /// The four nodes around `z`, with the weights of the cubic through them.
    pub fn cubic(&self, z: f64) -> [(usize, f64); 4] {
        let z = z.clamp(self.z[0], self.z[self.z.len() - 1]);
        let first = self.z.partition_point(|node| *node < z).clamp(2, self.z.len() - 2) - 2;
        std::array::from_fn(|k| {
            let others = (first..first + 4).filter(|&other| other != first + k);
            (
                first + k,
                others.map(|other| (z - self.z[other]) / (self.z[first + k] - self.z[other])).product(),
            )
        })
    }
}

/// `second · C = mean · C″` over a node and its neighbours.
struct Stencil {
    second: [f64; 3],
    mean: [f64; 3],
}

impl Stencil {
    fn new(z: &[f64]) -> Self {
        let (down, up) = (z[1] - z[0], z[2] - z[1]);
        let side = |own: f64, other: f64| {
            let span = own * (own + other);
            (2.0 / span, ((span - other * other) / (6.0 * span)).max(0.0))
        };
        let (below, above) = (side(down, up), side(up, down));
        Self {
            second: [below.0, -below.0 - above.0, above.0],
            mean: [below.1, 1.0 - below.1 - above.1, above.1],
        }
    }
}

struct Step {
    length: f64,
    /// [`Carry::gross_forward`] halfway through.
    gross: f64,
    paid: f64,
}

/// The steps from one slice to the next.
pub struct March<'a> {
    pub grid: &'a Grid,
    /// Those whose calls change.
    nodes: Range<usize>,
    stencils: Vec<Stencil>,
    steps: Vec<Step>,
}

impl March<'_> {
    /// The calls at the end, under a local volatility that is linear between `spots` and flat outside them. On request,
    /// also their derivatives by the logarithm of each of its volatilities, in a row a node.
    pub fn run(
        &self,
        calls: &[f64],
        spots: &[f64],
        volatilities: &[f64],
        derive: bool,
    ) -> (Vec<f64>, Vec<f64>) {
        let width = if derive { spots.len() } else { 0 };
        let (mut calls, mut slopes) = (calls.to_vec(), vec![0.0; calls.len() * width]);
        let (mut system, mut places) = (System::default(), vec![]);
        let (mut bends, mut work) = (vec![], vec![]);
        for step in &self.steps {
            let mut knot = 0;
            places.clear();
            let diffusions = self.grid.z[self.nodes.clone()].iter().map(|z| {
                let y = (z - step.paid).max(0.0);
                while knot + 2 < spots.len() && spots[knot + 1] < y * step.gross {
                    knot += 1;
                }
                let share =
                    ((y * step.gross - spots[knot]) / (spots[knot + 1] - spots[knot])).clamp(0.0, 1.0);
                let lower = (1.0 - share) * volatilities[knot];
                let volatility = lower + share * volatilities[knot + 1];
                places.push((knot, lower / volatility));
                (volatility * y).powi(2) * step.length / 4.0
            });
            system.factor(&self.stencils, diffusions);
            system.advance(self, &mut calls, 1, &mut bends);
            if derive {
                // A change of the diffusion is a source, of which half comes before the step and half after it.
                let add_source = |slopes: &mut [f64]| {
                    let rows = slopes.chunks_exact_mut(width).skip(self.nodes.start);
                    for (i, (row, &(knot, lower))) in rows.zip(&places).enumerate() {
                        let source = 2.0 * system.diffusions[i + 1] * bends[i + 1];
                        row[knot] += lower * source;
                        row[knot + 1] += (1.0 - lower) * source;
                    }
                };
                add_source(&mut slopes);
                system.advance(self, &mut slopes, width, &mut work);
                add_source(&mut slopes);
            }
        }
        (calls, slopes)
    }
}

/// `(mean − second · w) C″ = second · C` for the `C″` halfway through a step of length `h`, with `w = σ²y²h/4`.
#[derive(Default)]
struct System {
    /// `w`, with a zero before and after.
    diffusions: Vec<f64>,
    /// By row of the LU factors: the entry below the diagonal, the diagonal's inverse, and the entry above it over it.
    factors: Vec<[f64; 3]>,
}

impl System {
    fn factor(&mut self, stencils: &[Stencil], diffusions: impl Iterator<Item = f64>) {
        self.diffusions.clear();
        self.diffusions.extend([0.0].into_iter().chain(diffusions).chain([0.0]));
        self.factors.clear();
        let mut above = 0.0;
        for (Stencil { second, mean }, w) in stencils.iter().zip(self.diffusions.windows(3)) {
            let row = [0, 1, 2].map(|k| mean[k] - second[k] * w[k]);
            let inverse = 1.0 / (row[1] - row[0] * above);
            above = row[2] * inverse;
            self.factors.push([row[0], inverse, above]);
        }
    }

    /// Steps `width` columns of values at once. `bends` gets their `C″`, with a row of zeros before and after.
    #[inline(always)]
    fn advance(&self, march: &March, values: &mut [f64], width: usize, bends: &mut Vec<f64>) {
        bends.resize(self.diffusions.len() * width, 0.0);
        let values = &mut values[(march.nodes.start - 1) * width..];
        for (i, (Stencil { second, .. }, [below, inverse, _])) in
            march.stencils.iter().zip(&self.factors).enumerate()
        {
            let (before, row) = bends[i * width..][..2 * width].split_at_mut(width);
            let [down, here, up] = [i, i + 1, i + 2].map(|node| &values[node * width..][..width]);
            for k in 0..width {
                let bend = second[0] * down[k] + second[1] * here[k] + second[2] * up[k];
                row[k] = (bend - below * before[k]) * inverse;
            }
        }
        for (i, [.., above]) in self.factors.iter().enumerate().rev() {
            let (row, after) = bends[(i + 1) * width..][..2 * width].split_at_mut(width);
            let (here, twice) = (&mut values[(i + 1) * width..][..width], 2.0 * self.diffusions[i + 1]);
            for k in 0..width {
                row[k] -= above * after[k];
                here[k] += twice * row[k];
            }
        }
    }
}
