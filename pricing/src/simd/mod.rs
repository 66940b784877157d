//! Vector types and small kernels. One source serves AVX-512, AVX2, SSE and NEON, chosen at run time.
//!
//! Paths travel in blocks of [`BLOCK`]. A [`Column`] holds one number for each path of a block, and a kernel
//! works on it in [`PARTS`] pieces of [`Lanes`]. A function that is generic over [`Simd`] must be
//! `#[inline(always)]` and be entered through [`vectorized!`]; otherwise it falls back to slow calls.

mod arithmetic;
pub(crate) mod double;
mod elementary;
mod linear;
mod normals;

use std::ops::{Deref, DerefMut};

pub use elementary::{exp, exp2_coarse, exp2_rough, exponential_of_normal, ln, normal_excess, squash};
pub use fearless_simd::prelude::*;
pub use fearless_simd::{Level, dispatch};
pub use linear::{combine, combine_rows, combine_with};
pub use normals::Normals;

/// Sixteen single-precision numbers in as few registers as the CPU allows.
pub type Lanes<S> = fearless_simd::f32x16<S>;

/// Numbers in [`Lanes`].
pub const LANES: usize = 16;
/// [`Lanes`] in a [`Column`]: enough independent work to hide the latency of a multiply-add.
pub const PARTS: usize = 4;
/// Paths in a block, and bits in a mask of them.
pub const BLOCK: usize = LANES * PARTS;

/// Evaluates an expression with `simd` bound to the best instruction set of this CPU.
#[macro_export]
#[doc(hidden)]
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        $crate::simd::dispatch!($crate::simd::Level::new(), $simd => $body)
    };
}
pub use vectorized;

/// One number for each path of a block.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Column(pub [f32; BLOCK]);

impl Column {
    pub const ZERO: Self = Self::splat(0.0);
    pub const ONE: Self = Self::splat(1.0);

    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; BLOCK])
    }

    #[inline(always)]
    pub fn from_fn(value_of: impl FnMut(usize) -> f32) -> Self {
        Self(std::array::from_fn(value_of))
    }

    #[inline(always)]
    pub fn from_parts<S: Simd>(parts: [Lanes<S>; PARTS]) -> Self {
        let mut column = Self::ZERO;
        for (part, lanes) in parts.into_iter().enumerate() {
            column.store(part, lanes);
        }
        column
    }

    /// One on the paths of the mask, zero on the others.
    pub fn indicator(mask: u64) -> Self {
        if mask == u64::MAX { Self::ONE } else { Self::from_fn(|path| (mask >> path & 1) as f32) }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, part: usize) -> Lanes<S> {
        Lanes::load_array_ref(simd, &self.0.as_chunks().0[part])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, part: usize, lanes: Lanes<S>) {
        lanes.store_array(&mut self.0.as_chunks_mut().0[part]);
    }

    /// The paths, as bits, on which `self > other`.
    pub fn above(&self, other: &Self) -> u64 {
        vectorized!(simd => self.above_with(simd, other))
    }

    #[inline(always)]
    fn above_with<S: Simd>(&self, simd: S, other: &Self) -> u64 {
        let mut bits = 0;
        for part in 0..PARTS {
            bits |= self.load(simd, part).simd_gt(other.load(simd, part)).to_bitmask() << (LANES * part);
        }
        bits
    }
}

impl Default for Column {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Deref for Column {
    type Target = [f32; BLOCK];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Column {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The numbers of consecutive blocks, path by path.
pub fn flatten(columns: &[Column]) -> &[f32] {
    bytemuck::cast_slice(columns)
}

/// The first `count` columns of a working space, which grows to hold them.
pub fn room(scratch: &mut Vec<Column>, count: usize) -> &mut [Column] {
    if scratch.len() < count {
        scratch.resize(count, Column::ZERO);
    }
    &mut scratch[..count]
}

/// The positions of a mask's set bits, rising.
pub fn paths_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let path = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(path % BLOCK)
    })
}

/// The mask of a block's first `count` paths; all of them if `count` is larger.
pub fn first_paths(count: usize) -> u64 {
    if count >= BLOCK { u64::MAX } else { (1 << count) - 1 }
}

/// Every instruction set that this CPU can run, so that tests cover more than the best one.
#[cfg(test)]
pub(crate) fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![best, Level::baseline()];
    #[cfg(target_arch = "x86_64")]
    levels
        .extend([best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2)].into_iter().flatten());
    levels
}
