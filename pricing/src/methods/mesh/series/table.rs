//! A function on even points.

/// Linear between its points, and flat outside them.
#[derive(Clone)]
pub struct Table {
    pub first: f64,
    pub spacing: f64,
    pub values: Vec<f64>,
}

impl Table {
    pub fn at(&self, x: f64) -> f64 {
        let last = self.values.len() - 1;
        let place = ((x - self.first) / self.spacing).clamp(0.0, last as f64);
        let below = (place as usize).min(last - 1);
        self.values[below] + (place - below as f64) * (self.values[below + 1] - self.values[below])
    }

    /// Where a rising function takes this value, or the nearer end.
    pub fn inverse(&self, value: f64) -> f64 {
        let above = self.values.partition_point(|&other| other < value).clamp(1, self.values.len() - 1);
        let (low, high) = (self.values[above - 1], self.values[above]);
        self.first + self.spacing * ((above - 1) as f64 + ((value - low) / (high - low)).clamp(0.0, 1.0))
    }

    /// On the same points, from each one's index and value.
    pub fn map(&self, of: impl Fn(usize, f64) -> f64) -> Self {
        Self { values: self.values.iter().enumerate().map(|(i, &value)| of(i, value)).collect(), ..*self }
    }

    pub fn slopes(&self) -> Self {
        self.map(|i, _| {
            let (below, above) = (i.saturating_sub(1), (i + 1).min(self.values.len() - 1));
            (self.values[above] - self.values[below]) / ((above - below) as f64 * self.spacing)
        })
    }

    /// From the first point, by the trapezium rule.
    pub fn integral(&self) -> Self {
        let sums = self.values.windows(2).scan(0.0, |sum, pair| {
            *sum += self.spacing * (pair[0] + pair[1]) / 2.0;
            Some(*sum)
        });
        Self { values: [0.0].into_iter().chain(sums).collect(), ..*self }
    }

    /// On every `stride`-th point.
    pub fn thinned(&self, stride: usize) -> Self {
        let values = self.values.iter().step_by(stride).copied().collect();
        Self { first: self.first, spacing: self.spacing * stride as f64, values }
    }
}
