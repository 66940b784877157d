//! A book of trades: read from a [`table`](crate::table), revalued in one market, and written as CSV.

mod assets;
mod columns;
mod outcome;
mod report;
mod totals;
mod trade;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::anyhow;
use snell_pricing::{Accuracy, Method, Request, Volatility, Watch};

use self::assets::Assets;
use self::columns::{CONTRACT, POSITION};
pub use self::outcome::{Outcome, Valued};
pub use self::report::Report;
pub use self::totals::Totals;
use self::trade::{Failure, Position, Reader};
use crate::table::{Column, Fault, Hints, Schema, Table};
use crate::tasks::{Limits, PriceTask, run_all};
use crate::wire::request::ResolvedMarket;

/// Trades whose results are held at a time.
const AT_A_TIME: usize = 16_384;

/// How every trade is priced.
#[derive(Clone, Copy)]
pub struct Choices {
    pub method: Method,
    pub accuracy: Accuracy,
    pub greeks: bool,
    pub seed: u64,
}

impl Choices {
    fn apply(self, request: &mut Request) {
        (request.method, request.accuracy) = (self.method, self.accuracy);
        (request.greeks, request.seed) = (self.greeks, self.seed);
    }
}

/// A book whose header is understood. Its rows are read as they are priced.
pub struct Book<'a> {
    pub table: Table,
    assets: Assets<'a>,
    market: &'a ResolvedMarket,
}

impl<'a> Book<'a> {
    /// Fails where no row could be read, with a message that names the line.
    pub fn read(bytes: &[u8], market: &'a ResolvedMarket, hints: &Hints) -> anyhow::Result<Self> {
        let assets = Assets::of(market);
        let other = &|heading: &str| assets.find(heading).map(Column::Keyed);
        let schema = Schema {
            fields: &[POSITION, CONTRACT],
            other,
            other_names: "the name of an asset",
            has_sides: false,
        };
        let table = Table::read(bytes, schema, hints)?;
        table.require(&["quantity"])?;
        if !table.has("symbol") {
            [&["id"][..], &["right", "note.coupon"], &["strike"], &["expiry", "maturity"]]
                .into_iter()
                .try_for_each(|names| table.require(names))?;
        }
        table.require(&["exercise", "note.coupon"])?;
        Ok(Self { table, assets, market })
    }

    /// Works on the current rayon pool, and calls `progress` after each trade. `each` gets the outcomes in the book's
    /// order, and no more than some thousands are held at a time.
    pub fn revalue(
        &self,
        choices: Choices,
        limits: Limits,
        progress: impl Fn() + Sync,
        mut each: impl FnMut(Outcome) -> anyhow::Result<()>,
    ) -> anyhow::Result<Totals> {
        let (repeats, mut totals) = (self.repeats(), Totals::new(&self.assets.names));
        for first in (0..self.table.rows()).step_by(AT_A_TIME) {
            let prepare =
                |at: usize| self.task(first + at, repeats.get(&(first + at)).copied(), choices, limits);
            let count = AT_A_TIME.min(self.table.rows() - first);
            let outcomes = run_all(count, limits, &Watch::default(), prepare, |at, outcome| {
                progress();
                let reader = self.reader(first + at);
                let valued =
                    outcome.and_then(|(position, reply)| Ok(Valued::new(position, reply, choices.greeks)?));
                Ok(Outcome { id: reader.id(), valued: valued.map_err(|failure| reader.explain(failure)) })
            });
            for outcome in outcomes.map_err(|error| anyhow!("{error}"))? {
                totals.add(&outcome);
                each(outcome)?;
            }
        }
        Ok(totals)
    }

    fn task(
        &self,
        index: usize,
        earlier: Option<usize>,
        choices: Choices,
        limits: Limits,
    ) -> Result<(Position, PriceTask), Failure> {
        let reader = self.reader(index);
        let (position, contract) = reader.read(earlier)?;
        let volatilities = reader.volatilities(position.assets.len())?;
        if volatilities.is_none() && !position.assets.iter().all(|&place| self.market.has_volatility(place)) {
            return Err(Fault::at("volatility", "is required, since the market gives the asset none").into());
        }
        let mut resolved = self.market.request(contract, Some(position.assets.clone()))?;
        for (asset, volatility) in
            resolved.request.market.assets.iter_mut().zip(volatilities.unwrap_or_default())
        {
            asset.volatility = Volatility::Flat(volatility);
        }
        choices.apply(&mut resolved.request);
        Ok((position, PriceTask::new(resolved, Arc::default(), limits)?))
    }

    fn reader(&self, index: usize) -> Reader<'_> {
        let Self { table, assets, .. } = self;
        let id_field = if table.has("id") { "id" } else { "symbol" };
        Reader { record: table.record(index), assets, id_field, has_assets_column: table.has("assets") }
    }

    /// For each row whose id an earlier one has, the line on which that first stands. Symbols may repeat.
    fn repeats(&self) -> HashMap<usize, usize> {
        let rows = if self.table.has("id") { self.table.rows() } else { 0 };
        // Sorting takes half the memory of a table of all ids.
        let mut ids: Vec<_> = (0..rows).map(|index| (self.reader(index).id(), index)).collect();
        ids.sort_unstable();
        let line = |index| self.table.record(index).line();
        let same = ids.chunk_by(|a, b| a.0 == b.0);
        same.flat_map(|same| same[1..].iter().map(|(_, index)| (*index, line(same[0].1)))).collect()
    }
}
