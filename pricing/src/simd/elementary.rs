//! Elementary functions of [`Lanes`], as minimax polynomials.

use std::f32::consts::{LN_2, LOG2_E};

use fearless_simd::{i32x16, u32x16};

use super::*;

/// `c₀ + c₁x + c₂x² + …`
#[inline(always)]
fn horner<S: Simd, const N: usize>(x: Lanes<S>, coefficients: [f32; N]) -> Lanes<S> {
    let mut sum = Lanes::splat(x.simd, coefficients[N - 1]);
    for i in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// Adding 1.5 · 2²³ rounds a float to an integer, and leaves that integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// `fraction · 2ⁿ`, where `rounded` is `n + ROUNDER`.
#[inline(always)]
fn times_power_of_two<S: Simd>(fraction: Lanes<S>, rounded: Lanes<S>) -> Lanes<S> {
    Lanes::from_bits(fraction.to_bits() + (rounded.to_bits() << 23))
}

/// `2ˣ` from a polynomial for it on [−½, ½].
#[inline(always)]
fn exp2<S: Simd, const N: usize>(x: Lanes<S>, polynomial: [f32; N]) -> Lanes<S> {
    let rounded = x + ROUNDER;
    times_power_of_two(horner(x - (rounded - ROUNDER), polynomial), rounded)
}

/// `eˣ` to a relative 2e-7 · (1 + |x|), for `x` clamped to ±41 so that the result can be squared.
#[inline(always)]
pub fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let polynomial = [1.0, LN_2, 0.240_226_5, 0.055_503_57, 0.009_618_031, 0.001_339_086_7, 0.000_154_697_35];
    exp2(x.max(-41.0).min(41.0) * LOG2_E, polynomial)
}

/// `2ˣ` to a relative 3e-6, for `|x| < 126`: mesh weights.
#[inline(always)]
pub fn exp2_coarse<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    exp2(x, [0.999_999_3, 0.693_121_8, 0.240_247_44, 0.055_917_86, 0.009_570_101])
}

/// `2ˣ` to a relative 2e-3, for `|x| < 126`: regressors, which need no accuracy.
#[inline(always)]
pub fn exp2_rough<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    exp2(x, [1.000_443_1, 0.703_448, 0.238_428_9])
}

/// `ln x` to a relative 3e-7, for positive normal `x`.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    // x = 2ⁿ (1 + f) with 1 + f in [√½, √2).
    let bits: i32x16<S> = x.bitcast();
    let power = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let f = (bits - (power << 23)).bitcast::<Lanes<S>>() - 1.0;
    let over_f = [
        1.0,
        -0.499_999_8,
        0.333_341_6,
        -0.250_029_47,
        0.199_584_17,
        -0.165_437_39,
        0.149_173_78,
        -0.144_821_85,
        0.089_599_12,
    ];
    power.to_float::<Lanes<S>>().mul_add(LN_2, f * horner(f, over_f))
}

/// The point of the unit circle that 32 random bits choose uniformly.
#[inline(always)]
pub(super) fn on_circle<S: Simd>(bits: u32x16<S>) -> (Lanes<S>, Lanes<S>) {
    // The high 23 bits give an angle πt with t in (−½, ½); the next one mirrors it to the left half.
    let t = Lanes::from_bits((bits >> 9) | 1f32.to_bits()) - 1.5 + f32::EPSILON / 2.0;
    let square = t * t;
    let sine =
        t * horner(square, [std::f32::consts::PI, -5.167_710_3, 2.550_077_7, -0.598_292_2, 0.077_659_406]);
    let cosine = horner(square, [0.999_999_94, -4.934_793, 4.058_412, -1.331_880_2, 0.219_696_8]);
    (Lanes::from_bits(cosine.to_bits() ^ ((bits >> 8) << 31)), sine)
}

/// `E(Z − a)⁺ = φ(a) − aΦ(−a)` for standard normal `Z` and `a ≥ 0`, to an absolute 3e-7.
#[inline(always)]
pub fn normal_excess<S: Simd>(a: Lanes<S>) -> Lanes<S> {
    let a = a.min(7.0);
    let t = 1.0 / a.mul_add(0.3, 1.0);
    let ratio = [
        0.036_207_132,
        0.068_492_99,
        0.110_340_3,
        0.097_680_01,
        0.010_574_185,
        0.286_204_9,
        -0.287_171_96,
        0.076_614_87,
    ];
    exp(a * a * -0.5) * t * t * horner(t, ratio)
}

/// `−ln Φ(−z)`, which turns a normal draw into an exponential one, to 2e-6 · (1 + itself). `z` is raised to −0.9
/// and must be under 6.7.
#[inline(always)]
pub fn exponential_of_normal<S: Simd>(z: Lanes<S>) -> Lanes<S> {
    let low = [3.783_184_5, 2.373_216_2, 0.442_858_55, 0.009_891_654, -0.001_640_540_3, 2.428_008_3e-4];
    let high =
        [-2.941_608_4e-5, 1.810_342_7e-6, 4.383_000_2e-7, -1.693_447_7e-7, 2.402_398_3e-8, -1.294_05e-9];
    let u = z.max(-0.9) - 2.0;
    let cube = u * u * u;
    horner(u, high).mul_add(cube * cube, horner(u, low))
}

/// `x / √(1 + x²)`: maps the line into (−1, 1), where polynomials behave.
#[inline(always)]
pub fn squash<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let x = x.max(-1e3).min(1e3);
    x / x.mul_add(x, 1.0).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares a kernel with `reference` on every instruction set, over a fine grid.
    macro_rules! assert_close {
        ($kernel:ident, $low:expr, $high:expr, $reference:expr, $tolerance:expr) => {
            for level in levels() {
                for start in 0..1000 {
                    let xs: [f32; LANES] =
                        std::array::from_fn(|i| $low + ($high - $low) * (LANES * start + i) as f32 / 16_000.0);
                    let ys = dispatch!(level, simd => $kernel(Lanes::load_array(simd, xs)).to_array());
                    for (x, y) in xs.map(f64::from).into_iter().zip(ys.map(f64::from)) {
                        let wanted: f64 = $reference(x);
                        assert!((y - wanted).abs() <= $tolerance(x, wanted), "{level:?}: {x} gave {y}, not {wanted}");
                    }
                }
            }
        };
    }

    #[test]
    fn exponentials_match_f64() {
        assert_close!(exp, -41.0, 41.0, f64::exp, |x: f64, y| 2e-7 * (1.0 + x.abs()) * y);
        assert_close!(exp2_coarse, -125.0, 125.0, f64::exp2, |_, y| 3e-6 * y);
        assert_close!(exp2_rough, -125.0, 125.0, f64::exp2, |_, y| 2e-3 * y);
    }

    #[test]
    fn logarithm_matches_f64() {
        assert_close!(ln, 1e-10, 1e-6, f64::ln, |_, y: f64| 3e-7 * y.abs());
        assert_close!(ln, 1e-3, 4.0, f64::ln, |_, y: f64| 3e-7 * y.abs());
    }

    #[test]
    fn normal_functions_and_squash_match_f64() {
        assert_close!(
            normal_excess,
            0.0,
            12.0,
            |a: f64| crate::math::normal::density(a) - a * crate::math::normal::cdf(-a),
            |_, _| 3e-7
        );
        let exponential = |z: f64| -crate::math::normal::cdf(-z).ln();
        assert_close!(exponential_of_normal, -0.9, 6.7, exponential, |_, y| 2e-6 * (1.0 + y));
        assert_close!(squash, -50.0, 50.0, |x: f64| x / x.hypot(1.0), |_, _| 3e-7);
    }
}
