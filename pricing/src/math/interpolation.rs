//! Values between known ones.

/// Linear between rising knots, and flat outside them.
pub fn interpolate(knots: &[f64], x: f64, value: impl Fn(usize) -> f64) -> f64 {
    match knots.partition_point(|&knot| knot < x) {
        0 => value(0),
        after if after == knots.len() => value(after - 1),
        after => {
            let share = (x - knots[after - 1]) / (knots[after] - knots[after - 1]);
            (1.0 - share) * value(after - 1) + share * value(after)
        }
    }
}
