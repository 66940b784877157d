//! Arithmetic on whole columns, path by path, for code that is better read as formulas than as kernels.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use super::{Column, LANES};

macro_rules! by_path {
    ($($operator:ident $method:ident),+) => {$(
        impl $operator for Column {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::from_fn(|path| self[path].$method(other[path]))
            }
        }

        impl $operator<f32> for Column {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                Self::from_fn(|path| self[path].$method(other))
            }
        }
    )+};
}
by_path!(Add add, Sub sub, Mul mul, Div div);

impl AddAssign for Column {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Column {
    /// The sum over the paths.
    #[inline(always)]
    pub fn total(self) -> f64 {
        let quarter = |lane: usize| (0..4).map(|part| self[part * LANES + lane]).sum::<f32>();
        let lanes: [f32; LANES] = std::array::from_fn(quarter);
        let [a, b, c, d] =
            std::array::from_fn(|k| (lanes[k] + lanes[k + 4]) + (lanes[k + 8] + lanes[k + 12]));
        f64::from((a + c) + (b + d))
    }
}
