//! Data frames: building one a column at a time, and selecting and grouping its rows.

use anyhow::Result;
use polars::prelude::{ChunkCompareIneq, Column, DataFrame, DataType, NamedFrom, Series};

use crate::statistics::Estimate;

pub struct FrameBuilder<'a, R> {
    rows: &'a [R],
    columns: Vec<Column>,
}

impl<'a, R> FrameBuilder<'a, R> {
    pub fn new(rows: &'a [R]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub fn column<T>(mut self, name: &str, cell: impl Fn(&'a R) -> T) -> Self
    where
        Series: NamedFrom<Vec<T>, [T]>,
    {
        self.columns.push(Column::new(name.into(), self.rows.iter().map(cell).collect::<Vec<T>>()));
        self
    }

    /// Adds `name`, `name_low` and `name_high`, which are null where there is no estimate or interval.
    pub fn estimate(self, name: &str, cell: impl Fn(&R) -> Option<Estimate>) -> Self {
        self.column(name, |row| Some(cell(row)?.value))
            .column(&format!("{name}_low"), |row| Some(cell(row)?.interval?.0))
            .column(&format!("{name}_high"), |row| Some(cell(row)?.interval?.1))
    }

    pub fn build(self) -> Result<DataFrame> {
        Ok(DataFrame::new(self.rows.len(), self.columns)?)
    }
}

/// One under the other. All have the same columns.
pub fn stack(frames: impl IntoIterator<Item = DataFrame>) -> Result<DataFrame> {
    let mut all = DataFrame::empty();
    for frame in frames {
        all.vstack_mut(&frame)?;
    }
    all.rechunk_mut();
    Ok(all)
}

/// Some rows of `runs.parquet`, from which every estimate is computed. Keys are columns of `u64` without nulls,
/// and values columns of numbers. The program made the frame, so a column that is missing is a bug, and panics.
#[derive(Clone)]
pub struct Rows(pub DataFrame);

const OWN_FRAME: &str = "the frame has this column, of this type";

impl Rows {
    /// The rows at each value of `key`, in their order.
    pub fn by(&self, key: &str) -> Vec<(usize, Self)> {
        if self.0.height() == 0 {
            return Vec::new();
        }
        let groups = self.0.partition_by_stable([key], true).expect(OWN_FRAME).into_iter().map(Self);
        groups.map(|group| (group.keys(key)[0], group)).collect()
    }

    /// Those where `key` is at least `first`.
    pub fn since(&self, key: &str, first: u64) -> Self {
        Self(self.0.filter(&self.0[key].u64().expect(OWN_FRAME).gt_eq(first)).expect(OWN_FRAME))
    }

    /// Those where `column` has a value.
    pub fn having(&self, column: &str) -> Self {
        Self(self.0.filter(&self.0[column].is_not_null()).expect(OWN_FRAME))
    }

    /// Only these columns, which makes grouping quicker.
    pub fn select(&self, columns: &[&str]) -> Self {
        Self(self.0.select(columns.iter().copied()).expect(OWN_FRAME))
    }

    pub fn keys(&self, key: &str) -> Vec<usize> {
        self.0[key].u64().expect(OWN_FRAME).iter().flatten().map(|key| key as usize).collect()
    }

    /// Without the nulls.
    pub fn values(&self, column: &str) -> Vec<f64> {
        let numbers = self.0[column].cast(&DataType::Float64).expect(OWN_FRAME);
        numbers.f64().expect(OWN_FRAME).iter().flatten().collect()
    }

    /// The [`values`](Self::values) of `column` at each value of `key` that has any.
    pub fn values_by(&self, key: &str, column: &str) -> Vec<(usize, Vec<f64>)> {
        let groups = self.select(&[key, column]).having(column).by(key);
        groups.into_iter().map(|(key, group)| (key, group.values(column))).collect()
    }
}
