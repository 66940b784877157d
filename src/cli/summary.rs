//! A price for people to read.

use std::fmt::{self, Display};

use snell_api::wire::reply::PriceReply;
use snell_pricing::IntervalKind;

pub struct Summary<'a>(pub &'a PriceReply);

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let PriceReply { price, interval, cost, .. } = self.0;
        let (low, high) = (interval.low, interval.high);
        let places = decimal_places(high - low, *price);
        // In single precision, 100 × 0.999 prints without a tail of digits.
        let percent = (100.0 * interval.confidence) as f32;

        writeln!(f, "price        {price:.places$}")?;
        match interval.kind {
            IntervalKind::Statistical => {
                writeln!(f, "interval     {low:.places$} to {high:.places$} at {percent}% confidence")?
            }
            IntervalKind::Numerical => {
                writeln!(f, "interval     {low:.places$} to {high:.places$} by its error estimate")?
            }
            IntervalKind::Exact => writeln!(f, "interval     exact")?,
        }
        for (name, bound) in [("lower", &self.0.lower_bound), ("upper", &self.0.upper_bound)] {
            if let Some(bound) = bound {
                writeln!(
                    f,
                    "{name} bound  {:.places$}, standard error {:.places$}",
                    bound.value, bound.std_error
                )?;
            }
        }
        writeln!(f, "method       {}, in {:.0} ms", self.0.method.name(), cost.elapsed_ms)?;
        self.0.warnings.iter().try_for_each(|warning| writeln!(f, "warning      {warning}"))
    }
}

/// Enough for three digits of the width, or seven of an exact price.
fn decimal_places(width: f64, price: f64) -> usize {
    let unit = width.max(1e-4 * price);
    if unit > 0.0 { (2.0 - unit.log10().floor()).clamp(0.0, 20.0) as usize } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::decimal_places;

    #[test]
    fn places_follow_the_scale_of_the_interval() {
        let cases = [(0.07, 13.9), (2e-10, 7e-8), (5e3, 7e6), (0.0, 13.9), (0.0, 0.0)];
        assert_eq!(cases.map(|(width, price)| decimal_places(width, price)), [4, 12, 0, 5, 0]);
    }
}
