//! Nodes in space, and values between them.
//!
//! Four grids, each a quarter of a cell from the last, are solved side by side. The recurrences wait on latency, so
//! vector lanes carry the other three for nothing. Their mean cancels most of the error that comes from where a kink
//! or the exercise boundary falls within a cell, which would spoil extrapolation.

/// Staggered grids.
pub const GRIDS: usize = 4;

/// One number on each of the staggered grids.
pub type Node = [f64; GRIDS];

/// Nodes at `ln z = centre + scale · sinh ξ` for even steps of `ξ`, from `low` to `high`.
///
/// `z` is `y` plus the cash dividends paid, so the nodes drop with the spot and nothing is interpolated.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub low: f64,
    pub centre: f64,
    pub high: f64,
    pub scale: f64,
    /// How many of the first dividends `z` leaves out.
    pub settled: usize,
}

/// The step of `ξ` at a fineness of 1.
const COARSEST: f64 = 0.14;

impl Layout {
    /// The first `ξ` in steps, and the steps, at a fineness of 1.
    pub fn cells(&self) -> (f64, usize) {
        let steps = |x: f64| ((x - self.centre) / self.scale).asinh() / COARSEST;
        let (first, last) = (steps(self.low).floor().min(-3.0), steps(self.high).ceil().max(3.0));
        (first, (last - first) as usize)
    }

    /// The rising `z`.
    pub fn nodes(&self, fineness: usize) -> Vec<Node> {
        let (first, cells) = self.cells();
        let (mut growth, factor) = ((first * COARSEST).exp(), (COARSEST / (fineness * GRIDS) as f64).exp());
        let mut next = |_| {
            let sinh = (growth - 1.0 / growth) / 2.0;
            growth *= factor;
            (self.centre + self.scale * sinh).exp()
        };
        (0..=cells * fineness).map(|_| std::array::from_fn(&mut next)).collect()
    }
}

/// A function of `y`, known at the nodes. Those that dividends have pushed under zero all stand at zero.
#[derive(Clone, Copy)]
pub struct Curve<'a> {
    pub y: &'a [Node],
    pub values: &'a [Node],
}

impl Curve<'_> {
    /// The node that starts the cell of `y` on one grid, or the nearest cell.
    pub fn cell(&self, grid: usize, y: f64) -> usize {
        self.y.partition_point(|node| node[grid] <= y).clamp(1, self.y.len() - 1) - 1
    }

    /// The value and two derivatives on one grid, by the cubic through four nodes. In the outermost cells and beyond,
    /// and among cells so unlike that a cubic would swing, by a straight line.
    pub fn at(&self, grid: usize, y: f64) -> [f64; 3] {
        let cell = self.cell(grid, y);
        let point = |i: usize| (self.y[i][grid], self.values[i][grid]);
        let ((y1, v1), (y2, v2)) = (point(cell), point(cell + 1));
        let slope = if y2 > y1 { (v2 - v1) / (y2 - y1) } else { 0.0 };
        let straight = [v1 + slope * (y - y1), slope, 0.0];
        if cell == 0 || cell + 2 == self.y.len() {
            return straight;
        }
        let ((y0, v0), (y3, v3)) = (point(cell - 1), point(cell + 2));
        if 3.0 * (y1 - y0) < y2 - y1 {
            return straight;
        }
        // Newton's divided differences.
        let left = (slope - (v1 - v0) / (y1 - y0)) / (y2 - y0);
        let right = ((v3 - v2) / (y3 - y2) - slope) / (y3 - y1);
        let third = (right - left) / (y3 - y0);
        let (bend, product, sum) = (left + third * (y - y0), (y - y1) * (y - y2), (y - y1) + (y - y2));
        [straight[0] + product * bend, slope + sum * bend + product * third, 2.0 * (bend + sum * third)]
    }

    /// The mean over the grids.
    pub fn mean_at(&self, y: f64) -> [f64; 3] {
        let each: [_; GRIDS] = std::array::from_fn(|grid| self.at(grid, y));
        std::array::from_fn(|order| {
            each.iter().map(|derivatives| derivatives[order]).sum::<f64>() / GRIDS as f64
        })
    }
}
