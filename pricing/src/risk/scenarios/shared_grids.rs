//! Small shocks by `pde`. One grid gives the values at all spots, and a few grids span the other shifts.
//!
//! Along each shift that varies, five grids give a quartic. Each pair of shifts adds a product term, from two corners.
//! What the last terms add, and what the finest grid changes, are the error.

use std::collections::BTreeMap;

use super::{Shocks, after, less_dividends};
use crate::contract::{Trade, Vanilla};
use crate::solvers::{Extrapolations, grid};
use crate::watch::Clock;
use crate::{AssetShift, Scenario, ScenarioValue, Stopped};

/// Along one shift, in half ranges from its middle.
const NODES: [f64; 5] = [-1.0, -0.6, 0.0, 0.6, 1.0];

/// The shifts other than of spots and of time: the rate's, the correlation's, and each volatility's.
fn shifts(scenario: &Scenario, assets: usize) -> Vec<f64> {
    let correlation = if assets > 1 { scenario.correlation_shift } else { 0.0 };
    let volatilities = (0..assets).map(|asset| scenario.of_asset(asset).volatility_shift);
    [scenario.rate_shift, correlation].into_iter().chain(volatilities).collect()
}

/// Small scenarios in which the same time passes.
pub struct Group {
    time: f64,
    places: Vec<usize>,
    /// The middle of each shift; and for those that vary, their index and half their range.
    middle: Vec<f64>,
    axes: Vec<(usize, f64)>,
}

impl Group {
    /// Those that are large enough to gain by sharing.
    pub fn all(shocks: Shocks) -> Vec<Self> {
        let (scenarios, assets) = (&shocks.request.scenarios, shocks.request.market.assets.len());
        let mut by_time = BTreeMap::<u64, Vec<usize>>::new();
        for (place, _) in shocks.small() {
            by_time.entry(scenarios[place].time_shift.to_bits()).or_default().push(place);
        }
        let groups = by_time.into_values().map(|places| {
            let mut ranges = vec![(f64::MAX, f64::MIN); 2 + assets];
            for &place in &places {
                for (range, shift) in ranges.iter_mut().zip(shifts(&scenarios[place], assets)) {
                    *range = (range.0.min(shift), range.1.max(shift));
                }
            }
            let middle = ranges.iter().map(|(least, most)| (least + most) / 2.0).collect();
            let axes = ranges
                .iter()
                .map(|(least, most)| (most - least) / 2.0)
                .enumerate()
                .filter(|(_, half)| *half > 0.0);
            Self { time: scenarios[places[0]].time_shift, places, middle, axes: axes.collect() }
        });
        groups
            .filter(|group| {
                group.len() >= 2 * group.grids() && group.time < 0.5 * shocks.trade.market.maturity
            })
            .collect()
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Each takes about as long as a price.
    pub fn grids(&self) -> usize {
        2 + self.axes.len() * (self.axes.len() + 3)
    }

    /// The trade at the group's time and today's spots, so many half ranges from the middle along some axes.
    fn trade(&self, shocks: Shocks, offsets: &[(usize, f64)]) -> Option<Trade> {
        let mut shifts = self.middle.clone();
        offsets.iter().for_each(|&(axis, offset)| shifts[self.axes[axis].0] += offset * self.axes[axis].1);
        let own = |(asset, &volatility_shift)| AssetShift { asset, spot_shift: 0.0, volatility_shift };
        let assets = shifts[2..].iter().enumerate().map(own).collect();
        let scenario =
            Scenario { assets, rate_shift: shifts[0], correlation_shift: shifts[1], ..Scenario::default() };
        let trade = shocks.moved(&scenario, true).ok()?;
        Some(if self.time > 0.0 { after(&trade, self.time) } else { trade })
    }

    /// Enters the values whose error is within the `tolerance` of the larger price. Both are in the trade's unit.
    pub fn value(
        &self,
        shocks: Shocks,
        price: f64,
        tolerance: impl Fn(f64) -> f64,
        values: &mut [Option<ScenarioValue>],
        clock: Clock,
    ) -> Result<(), Stopped> {
        let (scenarios, today, count) = (&shocks.request.scenarios, option(shocks.trade), self.axes.len());
        let along = (0..count).flat_map(|axis| [0, 1, 3, 4].map(|node| vec![(axis, NODES[node])]));
        let corners = pairs(count).flat_map(|(a, b)| [-1.0, 1.0].map(|end| vec![(a, end), (b, end)]));
        let offsets = [vec![]].into_iter().chain(along).chain(corners);
        let Some(trades) = offsets.map(|offsets| self.trade(shocks, &offsets)).collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        let (middle, own) = (option(&trades[0]), grid(option(&trades[0]), false, clock)?);
        let spots = self
            .places
            .iter()
            .map(|&place| (place, less_dividends(today.market, shocks.spots(&scenarios[place]), self.time)));
        let (places, spots): (Vec<usize>, Vec<_>) =
            spots.filter(|(_, spots)| own.resolves(middle, spots)).unzip();
        if places.len() < self.grids() {
            return Ok(());
        }
        let tables = trades.iter().map(|trade| own.values(option(trade), &spots, clock));
        let tables = tables.collect::<Result<Vec<_>, _>>()?;
        let of_today = if self.time > 0.0 { grid(today, false, clock)? } else { own };
        let base = of_today.values(today, &[today.market.spots()], clock)?[0]
            .map(|held| held.max(today.intrinsic()));

        for (row, (&place, spots)) in places.iter().zip(&spots).enumerate() {
            let shifts = shifts(&scenarios[place], self.middle.len() - 2);
            let at: Vec<f64> =
                self.axes.iter().map(|&(index, half)| (shifts[index] - self.middle[index]) / half).collect();
            let intrinsic = if middle.exercisable_now() { middle.payoff.at(spots, 1.0) } else { 0.0 };
            let [(coarse, _), (fine, of_terms)] =
                [0, 1].map(|level| interpolate(&at, |node| tables[node][row][level]));
            let [coarse, fine]: Extrapolations =
                [coarse.max(intrinsic) - base[0], fine.max(intrinsic) - base[1]];
            let (moved, error, unit) =
                ((price + fine).max(intrinsic), of_terms + (fine - coarse).abs() / 2.0, shocks.trade.unit);
            if error <= tolerance(moved.max(price)) {
                values[place] = Some(ScenarioValue::new(moved * unit, price * unit, 0.0, error * unit));
            }
        }
        Ok(())
    }
}

fn option(trade: &Trade) -> Vanilla<'_> {
    trade.vanilla().expect("only a vanilla takes a solver")
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|a| (0..a).map(move |b| (a, b)))
}

/// The value at a point and its error, given those at the middle, then at four nodes of each axis, and then at two
/// corners of each pair.
fn interpolate(at: &[f64], value: impl Fn(usize) -> f64) -> (f64, f64) {
    let rise = |axis: usize, node: usize| match node {
        2 => 0.0,
        _ => value(1 + 4 * axis + node - usize::from(node > 2)) - value(0),
    };
    let (mut sum, mut error) = (value(0), 0.0);
    for (axis, &x) in at.iter().enumerate() {
        let through = |nodes: std::ops::Range<usize>| -> f64 {
            let weight = |i: usize| -> f64 {
                nodes.clone().filter(|&j| j != i).map(|j| (x - NODES[j]) / (NODES[i] - NODES[j])).product()
            };
            nodes.clone().map(|node| weight(node) * rise(axis, node)).sum()
        };
        let (quartic, cubic) = (through(0..5), through(if x < 0.0 { 0..4 } else { 1..5 }));
        (sum, error) = (sum + quartic, error + (quartic - cubic).abs());
    }
    for (pair, (a, b)) in pairs(at.len()).enumerate() {
        let [low, high] = [0, 1].map(|end| {
            value(1 + 4 * at.len() + 2 * pair + end) - value(0) - rise(a, 4 * end) - rise(b, 4 * end)
        });
        let product = at[a] * at[b];
        (sum, error) = (sum + product * (low + high) / 2.0, error + (product * (high - low)).abs() / 2.0);
    }
    (sum, error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpolation_is_exact_on_its_own_terms_and_owns_up_to_others() {
        let along =
            |axis: usize| [0, 1, 3, 4].map(|node| [0, 1].map(|own| f64::from(own == axis) * NODES[node]));
        let nodes = [&[[0.0; 2]][..], &along(0), &along(1), &[[-1.0; 2], [1.0; 2]]].concat();
        let miss = |f: fn([f64; 2]) -> f64| {
            let (value, error) = interpolate(&[0.3, -0.8], |node| f(nodes[node]));
            ((value - f([0.3, -0.8])).abs(), error)
        };
        let (missed, error) = miss(|[x, y]| 1.0 + x.powi(3) - 2.0 * y * y + 3.0 * x * y);
        assert!(missed.max(error) < 1e-14);
        let (missed, error) = miss(|[x, y]| (0.5 * x + 0.2 * y).exp());
        assert!(1e-5 < missed && missed < error && error < 0.02, "{missed} {error}");
    }
}
