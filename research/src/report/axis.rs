//! A figure's axis: its range, ticks and labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

const MOST_TICKS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Linear,
    /// Linear, with room beyond the least and greatest values for their bands.
    Padded,
    Log,
}

impl Scale {
    fn position(self, value: f64) -> f64 {
        if self == Self::Log { value.log10() } else { value }
    }

    pub(super) fn can_show(self, value: f64) -> bool {
        self.position(value).is_finite()
    }
}

pub(super) struct Axis {
    scale: Scale,
    low: f64,
    high: f64,
    /// The labels of 0, 1, 2 and so on, on an axis of categories.
    categories: Vec<String>,
}

impl Axis {
    /// Spans values that `scale` can show. A log axis ends on whole decades, so it always has two ticks.
    pub fn spanning(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        let ends = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = ends.unwrap_or((1.0, 1.0));
        let (low, high) = match scale {
            Scale::Linear => (low, if high > low { high } else { low + 1.0 }),
            Scale::Padded => {
                let room = if high > low { 0.06 * (high - low) } else { 0.5 };
                (low - room, high + room)
            }
            Scale::Log => {
                let first = low.log10().floor().max(f64::MIN_10_EXP.into());
                (10f64.powf(first), 10f64.powf(high.log10().ceil().max(first + 1.0)))
            }
        };
        Self { scale, low, high, categories: Vec::new() }
    }

    pub fn of_categories(categories: &[String]) -> Self {
        Self {
            scale: Scale::Linear,
            low: -0.5,
            high: categories.len() as f64 - 0.5,
            categories: categories.into(),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let [low, value, high] = [self.low, *value, self.high].map(|x| self.scale.position(x));
        first + (((value - low) / (high - low)).clamp(0.0, 1.0) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        let count = self.categories.len();
        match self.scale {
            _ if count > 0 => {
                (0..count).step_by(count.div_ceil(MOST_TICKS)).map(|index| index as f64).collect()
            }
            Scale::Linear | Scale::Padded => RangedCoordf64::from(self.range()).key_points(MOST_TICKS),
            Scale::Log => {
                let [first, last] = [self.low, self.high].map(|end| end.log10().round() as i32);
                let stride = ((last - first) as usize).div_ceil(MOST_TICKS);
                (first..=last).step_by(stride).map(|power| 10f64.powf(power.into())).collect()
            }
        }
    }

    fn range(&self) -> Range<f64> {
        self.low..self.high
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        match self.scale {
            _ if !self.categories.is_empty() => self.categories[*value as usize].clone(),
            Scale::Linear | Scale::Padded if value.abs() >= 1e5 => format!("{:e}", *value as f32),
            Scale::Linear | Scale::Padded => (*value as f32).to_string(),
            Scale::Log => format!("{value:.0e}"),
        }
    }
}
