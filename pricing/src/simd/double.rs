//! Double-precision lanes and their elementary functions, for work that must be right to many digits.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LOG2_E, SQRT_2};

use super::*;

/// Eight double-precision numbers in as few registers as the CPU allows.
pub type Doubles<S> = fearless_simd::f64x8<S>;

/// Numbers in [`Doubles`].
pub const DOUBLES: usize = 8;

/// [`Doubles`] in memory.
pub type Octet = [f64; DOUBLES];

/// `c₀ + c₁x + c₂x² + …` for an even number of coefficients, as two chains that run side by side.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: Doubles<S>, coefficients: [f64; N]) -> Doubles<S> {
    let square = x * x;
    let mut even = Doubles::splat(x.simd, coefficients[N - 2]);
    let mut odd = Doubles::splat(x.simd, coefficients[N - 1]);
    for i in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, coefficients[2 * i]);
        odd = odd.mul_add(square, coefficients[2 * i + 1]);
    }
    odd.mul_add(x, even)
}

/// `eˣ` to a relative 1e-15 · (1 + |x|), for `x` clamped to ±300 so that the result can be squared.
#[inline(always)]
pub fn exp<S: Simd>(x: Doubles<S>) -> Doubles<S> {
    // Adding 1.5 · 2⁵² rounds to an integer, and leaves that integer in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    // (2ᶠ − 1)/f on [−½, ½]
    const SLOPE: [f64; 10] = [
        LN_2,
        0.240_226_506_959_092_67,
        0.055_504_108_664_638_95,
        0.009_618_129_107_967_189,
        0.001_333_355_820_637_748_1,
        1.540_352_998_056_233_2e-4,
        1.525_266_881_970_959_2e-5,
        1.321_567_016_995_766_2e-6,
        1.020_676_391_606_391_7e-7,
        7.034_307_654_442_417e-9,
    ];
    let power = x.max(-300.0).min(300.0) * LOG2_E;
    let rounded = power + ROUNDER;
    let fraction = power - (rounded - ROUNDER);
    let near_one = polynomial(fraction, SLOPE).mul_add(fraction, 1.0);
    Doubles::from_bits(near_one.to_bits() + (rounded.to_bits() << 52))
}

/// `Φ(x)` and `φ(x)`, to a relative 1e-12 for `|x| < 24`. Beyond that the density stays at 1e-131.
#[inline(always)]
pub fn normal<S: Simd>(x: Doubles<S>) -> (Doubles<S>, Doubles<S>) {
    // (5 + a) Φ(−a)/φ(a) in u = (5 − a)/(5 + a)
    const MILLS: [f64; 18] = [
        1.928_081_047_153_186_8,
        1.667_866_595_188_550_5,
        1.241_547_061_567_828_8,
        0.785_911_075_580_222_1,
        0.413_644_715_931_001_8,
        0.173_254_733_263_793_3,
        0.052_125_500_033_081_036,
        0.007_503_291_977_903_854,
        -0.001_999_949_160_323_278,
        -0.001_365_913_553_590_627_2,
        -1.488_618_872_510_372e-4,
        1.249_191_830_729_221_4e-4,
        4.180_914_168_958_062e-5,
        -1.032_550_599_015_037_2e-5,
        -6.794_581_026_164_808e-6,
        1.184_351_639_621_181_2e-6,
        8.227_666_069_516_234e-7,
        -2.248_728_709_701_097_3e-7,
    ];
    let density = exp(x * x * -0.5) * (FRAC_2_SQRT_PI / (2.0 * SQRT_2));
    let inverse = 1.0 / (x.abs() + 5.0);
    let tail = polynomial(inverse.mul_add(10.0, -1.0), MILLS) * inverse * density;
    (x.simd_gt(0.0).select(1.0 - tail, tail), density)
}

#[cfg(test)]
mod tests {
    use super::{DOUBLES, Doubles, Octet, exp, normal};
    use crate::math::normal::{cdf, density};
    use crate::simd::{SimdBase, dispatch, levels};

    #[test]
    fn kernels_match_the_scalar_functions_on_every_instruction_set() {
        for (level, start) in levels().into_iter().flat_map(|level| (0..1000).map(move |i| (level, i))) {
            let xs: Octet = std::array::from_fn(|i| 0.006 * (DOUBLES * start + i) as f64 - 24.0);
            let [growths, chances, densities] = dispatch!(level, simd => {
                let x = Doubles::load_array(simd, xs);
                [exp(x * 12.0).to_array(), normal(x).0.to_array(), normal(x).1.to_array()]
            });
            for (i, x) in xs.into_iter().enumerate() {
                assert!((growths[i] / (12.0 * x).exp() - 1.0).abs() < 1e-15 * (1.0 + 12.0 * x.abs()), "{x}");
                assert!((chances[i] / cdf(x) - 1.0).abs() < 1e-12, "{x}");
                assert!((densities[i] / density(x) - 1.0).abs() < 1e-12, "{x}");
            }
        }
    }
}
