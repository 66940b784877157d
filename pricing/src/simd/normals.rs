//! Random numbers, sixteen at a time: xoshiro128++ in each lane, and the Box–Muller transform.

use fearless_simd::u32x16;
use rand::Rng;

use super::elementary::on_circle;
use super::*;

/// A stream of standard normal draws. They reach 6.6 standard deviations; beyond lies 3e-11 of the law.
#[derive(Clone, Debug)]
pub struct Normals {
    state: [[u32; LANES]; 4],
}

impl Normals {
    /// Seeds every lane from `source`.
    pub fn new(source: &mut impl Rng) -> Self {
        Self { state: [(); 4].map(|()| [(); LANES].map(|()| source.next_u32())) }
    }

    /// Overwrites the columns with fresh draws.
    pub fn fill(&mut self, columns: &mut [Column]) {
        vectorized!(simd => self.fill_with(simd, columns));
    }

    /// [`fill`](Self::fill), from within a kernel.
    #[inline(always)]
    pub fn fill_with<S: Simd>(&mut self, simd: S, columns: &mut [Column]) {
        // Two short loops, bits and then the transform, each fit the sixteen registers of AVX2.
        let [a, b, c, d] = &self.state;
        let load = u32x16::load_array_ref;
        let mut state = [load(simd, a), load(simd, b), load(simd, c), load(simd, d)];
        for column in columns.iter_mut() {
            for part in 0..PARTS {
                column.store(part, Lanes::from_bits(next_bits(&mut state)));
            }
        }
        self.state = [*state[0], *state[1], *state[2], *state[3]];
        for column in columns {
            for part in (0..PARTS).step_by(2) {
                let whole: fearless_simd::i32x16<S> = (column.load(simd, part).to_bits() >> 1).bitcast();
                let uniform = whole.to_float::<Lanes<S>>().mul_add(0.5f32.powi(31), 0.5f32.powi(32));
                let radius = (ln(uniform) * -2.0).sqrt();
                let (cosine, sine) = on_circle(column.load(simd, part + 1).to_bits());
                column.store(part, radius * cosine);
                column.store(part + 1, radius * sine);
            }
        }
    }
}

/// One step of Blackman and Vigna's xoshiro128++.
#[inline(always)]
fn next_bits<S: Simd>([a, b, c, d]: &mut [u32x16<S>; 4]) -> u32x16<S> {
    let sum = *a + *d;
    let bits = ((sum << 7) | (sum >> 25)) + *a;
    let shifted = *b << 9;
    *c ^= *a;
    *d ^= *b;
    *b ^= *c;
    *a ^= *d;
    *c ^= shifted;
    *d = (*d << 11) | (*d >> 21);
    bits
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;
    use crate::math::normal;

    fn stream() -> Normals {
        Normals::new(&mut StdRng::seed_from_u64(1))
    }

    #[test]
    fn draws_match_scalar_f64_code() {
        for level in levels() {
            let (mut normals, mut columns) = (stream(), [Column::ZERO; 50]);
            let start = normals.state;
            dispatch!(level, simd => normals.fill_with(simd, &mut columns));
            for lane in 0..LANES {
                let mut s = start.map(|word| word[lane]);
                let mut next = || {
                    let bits = s[0].wrapping_add(s[3]).rotate_left(7).wrapping_add(s[0]);
                    s = [
                        s[0] ^ s[3] ^ s[1],
                        s[1] ^ s[2] ^ s[0],
                        s[2] ^ s[0] ^ (s[1] << 9),
                        (s[3] ^ s[1]).rotate_left(11),
                    ];
                    bits
                };
                for pair in columns.iter().flat_map(|column| column.chunks(2 * LANES)) {
                    let squared_radius = -2.0 * ((f64::from(next() >> 1) + 0.5) / 2f64.powi(31)).ln();
                    let bits = next();
                    let angle = std::f64::consts::PI * ((f64::from(bits >> 9) + 0.5) / 2f64.powi(23) - 0.5);
                    let mirror = if bits & 256 == 0 { 1.0 } else { -1.0 };
                    let (x, y) = (f64::from(pair[lane]), f64::from(pair[LANES + lane]));
                    assert!((x * x + y * y - squared_radius).abs() < 1e-6 * (1.0 + squared_radius));
                    assert!((y.atan2(mirror * x) - angle).abs() < 1e-6);
                }
            }
        }
    }

    #[test]
    fn draws_follow_the_normal_law_and_are_uncorrelated() {
        let mut columns = vec![Column::ZERO; 1 << 15];
        stream().fill(&mut columns);
        let draws: Vec<f64> = columns.iter().flat_map(|column| column.map(f64::from)).collect();
        let count = draws.len() as f64;
        for level in [-4.0, -2.0, -0.5, 0.0, 1.0, 3.0] {
            let (share, p) =
                (draws.iter().filter(|&&z| z < level).count() as f64 / count, normal::cdf(level));
            assert!((share - p).abs() < 4.0 * (p * (1.0 - p) / count).sqrt(), "P(Z < {level}) is {share}");
        }
        for lag in [1, LANES, 2 * LANES, BLOCK] {
            let mean = |f: fn(f64) -> f64| {
                draws.iter().zip(&draws[lag..]).map(|(a, b)| f(*a) * f(*b)).sum::<f64>() / count
            };
            assert!(mean(|z| z).abs() < 4.0 / count.sqrt());
            assert!(mean(|z| z * z - 1.0).abs() < 8.0 / count.sqrt());
        }
    }
}
