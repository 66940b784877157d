//! Independent random streams, keyed by seed, purpose and block.

use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::simd::Normals;

/// What a stream is for. No two purposes share a draw, so a rule is never judged on paths that it has seen.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Control,
    Training,
    MeshSampling,
    Quantizer,
    Pilot,
    /// The numbers are part of the key, so changing one changes every price.
    Lower = 6,
    Upper,
    Differences,
}

/// The family of streams of one seed and purpose.
#[derive(Clone, Copy, Debug)]
pub struct Streams {
    seed: u64,
    purpose: Purpose,
}

impl Streams {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self { seed, purpose }
    }

    /// ChaCha under a key of its own for each block.
    pub fn rng(self, block: usize) -> StdRng {
        let key = [self.seed, self.purpose as u64, block as u64, 0].map(u64::to_le_bytes);
        StdRng::from_seed(bytemuck::cast(key))
    }

    pub fn normals(self, block: usize) -> Normals {
        Normals::new(&mut self.rng(block))
    }
}
