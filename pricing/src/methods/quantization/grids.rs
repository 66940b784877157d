//! Optimised quantizers of the normal law, by Lloyd's algorithm, kept for the life of the process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rand_distr::{Distribution, StandardNormal};
use rayon::prelude::*;

use crate::Stopped;
use crate::math::normal;
use crate::math::{Purpose, Streams};
use crate::methods::reduced_state::{Points, STRETCH};
use crate::simd::*;
use crate::watch::Clock;

/// The centres of the cells, on a reduced state.
#[derive(Clone, Debug)]
pub struct Quantizer {
    pub centres: Vec<[f32; 3]>,
}

/// By rank and size. Sizes are half-octaves up to 2¹⁴, so all possible grids together are about 2 MB.
static CACHE: Mutex<BTreeMap<(usize, usize), Arc<Quantizer>>> = Mutex::new(BTreeMap::new());

impl Quantizer {
    /// For the normal law of a reduced state with `rank` axes. On one axis the centres rise. No seed enters.
    pub fn normal(rank: usize, size: usize, clock: Clock) -> Result<Arc<Self>, Stopped> {
        let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().get(&(rank, size)) {
            return Ok(known.clone());
        }
        let made = Arc::new(if rank <= 1 {
            Self::on_line(size, clock)?
        } else {
            Self::by_sampling(rank, size, clock)?
        });
        cache().insert((rank, size), made.clone());
        Ok(made)
    }

    /// Lloyd's iteration with exact cell means, from the asymptotically best density of points, `φ^(1/3)`.
    fn on_line(size: usize, clock: Clock) -> Result<Self, Stopped> {
        let mut points: Vec<f64> =
            (0..size).map(|i| 3f64.sqrt() * normal::quantile((i as f64 + 0.5) / size as f64)).collect();
        for _ in 0..30 {
            clock.check()?;
            // The lower half is moved and mirrored: its tail probabilities do not cancel.
            let edges: Vec<(f64, f64)> =
                edges(&points).take(size / 2 + 1).map(|x| (normal::density(x), normal::cdf(x))).collect();
            for (i, cell) in edges.windows(2).enumerate() {
                points[i] = (cell[0].0 - cell[1].0) / (cell[1].1 - cell[0].1);
                points[size - 1 - i] = -points[i];
            }
        }
        Ok(Self { centres: points.iter().map(|&x| [x as f32, 0.0, 0.0]).collect() })
    }

    /// Lloyd's iteration on fresh normal samples, from the asymptotically best density, `φ^(d/(d+2))`.
    fn by_sampling(rank: usize, size: usize, clock: Clock) -> Result<Self, Stopped> {
        let streams = Streams::new(0, Purpose::Quantizer);
        let (mut rng, mut normals) = (streams.rng(0), streams.normals(1));
        let stretch: [f32; 3] = std::array::from_fn(|axis| if axis < rank { STRETCH[axis] } else { 0.0 });
        let widening = ((rank + 2) as f32 / rank as f32).sqrt();
        let mut centre = || {
            stretch.map(|stretch| widening * stretch * Distribution::<f32>::sample(&StandardNormal, &mut rng))
        };
        let mut quantizer = Self { centres: (0..size).map(|_| centre()).collect() };
        let mut sample = vec![[Column::ZERO; 3]; (16 * size).max(4096).div_ceil(BLOCK)];
        for _ in 0..8 {
            for points in &mut sample {
                normals.fill(points);
                *points =
                    std::array::from_fn(|axis| Column::from_fn(|path| stretch[axis] * points[axis][path]));
            }
            quantizer.move_to_means(&sample, clock)?;
        }
        Ok(quantizer)
    }

    /// One step of Lloyd's algorithm on a sample. Returns how many points each cell held; an empty one stays put.
    pub fn move_to_means(&mut self, sample: &[Points], clock: Clock) -> Result<Vec<u32>, Stopped> {
        let (mut sums, mut counts) = (vec![[0.0; 3]; self.centres.len()], vec![0; self.centres.len()]);
        for (points, cells) in sample.iter().zip(self.cells_of(sample, clock)?) {
            for (path, cell) in cells.into_iter().enumerate() {
                counts[cell as usize] += 1;
                sums[cell as usize] =
                    std::array::from_fn(|axis| sums[cell as usize][axis] + points[axis][path]);
            }
        }
        for ((centre, sum), &count) in
            self.centres.iter_mut().zip(sums).zip(&counts).filter(|(_, count)| **count > 0)
        {
            *centre = sum.map(|sum| sum / count as f32);
        }
        Ok(counts)
    }

    pub fn cells_of(&self, sample: &[Points], clock: Clock) -> Result<Vec<[u16; BLOCK]>, Stopped> {
        sample.par_iter().with_min_len(4).map(|points| clock.check().map(|()| self.nearest(points))).collect()
    }

    /// The cell of each point of a block.
    pub fn nearest(&self, points: &Points) -> [u16; BLOCK] {
        vectorized!(simd => self.nearest_with(simd, points))
    }

    #[inline(always)]
    fn nearest_with<S: Simd>(&self, simd: S, points: &Points) -> [u16; BLOCK] {
        // The cell's number replaces the low bits of the squared distance, so that one minimum finds both.
        const NUMBER: u32 = (1 << 14) - 1;
        let mut cells = [0; BLOCK];
        for part in 0..PARTS {
            let [x, y, z] =
                [points[0].load(simd, part), points[1].load(simd, part), points[2].load(simd, part)];
            let mut best = Lanes::splat(simd, f32::MAX).to_bits();
            for (cell, centre) in self.centres.iter().enumerate() {
                let [x, y, z] = [x - centre[0], y - centre[1], z - centre[2]];
                best = best.min((x.mul_add(x, y.mul_add(y, z * z)).to_bits() & !NUMBER) | cell as u32);
            }
            for (cell, bits) in cells[LANES * part..].iter_mut().zip(best.to_array()) {
                *cell = (bits & NUMBER).min(self.centres.len() as u32 - 1) as u16;
            }
        }
        cells
    }
}

/// The edges of the cells about rising points, from −∞ to ∞.
pub fn edges(points: &[f64]) -> impl Iterator<Item = f64> {
    [f64::NEG_INFINITY]
        .into_iter()
        .chain(points.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0))
        .chain([f64::INFINITY])
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::Watch;

    fn quantizer(rank: usize, size: usize) -> Arc<Quantizer> {
        Quantizer::normal(rank, size, Clock::new(&Watch::default(), Duration::from_secs(600))).unwrap()
    }

    #[test]
    fn four_points_on_the_line_are_the_lloyd_max_levels() {
        // The classical levels are ±0.4528 and ±1.510.
        let levels: Vec<f32> = quantizer(1, 4).centres.iter().map(|centre| centre[0]).collect();
        for (level, wanted) in levels.iter().zip([-1.510, -0.4528, 0.4528, 1.510]) {
            assert!((level - wanted).abs() < 1e-3, "{levels:?}");
        }
    }

    #[test]
    fn nearest_cells_match_f64_and_the_distortion_nears_its_limit() {
        let (size, mut normals) = (256, Streams::new(8, Purpose::Training).normals(0));
        let grid = quantizer(2, size);
        let (mut points, mut distortion) = ([Column::ZERO; 3], 0.0);
        for level in levels().into_iter().cycle().take(300) {
            normals.fill(&mut points[..2]);
            for (path, cell) in
                dispatch!(level, simd => grid.nearest_with(simd, &points)).into_iter().enumerate()
            {
                let distance = |centre: &[f32; 3]| {
                    (0..3).map(|axis| f64::from(centre[axis] - points[axis][path]).powi(2)).sum::<f64>()
                };
                let least = grid.centres.iter().map(distance).fold(f64::MAX, f64::min);
                assert!(distance(&grid.centres[cell as usize]) <= least * 1.002);
                distortion += least / (300 * BLOCK) as f64;
            }
        }
        // Zador's limit for the plane: 5/(18√3) · 8π / size. Points placed at random have twice that.
        let limit = 5.0 / (18.0 * 3f64.sqrt()) * 8.0 * std::f64::consts::PI / size as f64;
        assert!((0.9..1.25).contains(&(distortion / limit)), "{}", distortion / limit);
    }
}
