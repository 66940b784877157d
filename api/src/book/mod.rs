//! A book of trades: read from a [`table`](crate::table), revalued in one market, and written as another.

mod assets;
mod columns;
mod outcome;
mod report;
mod scenarios;
mod tail;
mod totals;
mod trade;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::anyhow;
use rayon::prelude::*;
use snell_pricing::{
    Accuracy, Asset, Contract, Exercise, Job, Market, Method, Rate, Request, Right, Underlying, Volatility,
    Watch,
};

use self::assets::Assets;
use self::columns::{CONTRACT, POSITION};
pub use self::outcome::{Outcome, Valued};
pub use self::scenarios::read_scenarios;
pub use self::tail::Tail;
pub use self::totals::Totals;
use self::trade::{Failure, Position, Reader};
use crate::table::{Column, Fault, Hints, Schema, Source, Table};
use crate::tasks::{Limits, PriceTask, run_all};
use crate::wire::ApiError;
use crate::wire::request::{ResolvedMarket, Scenarios};

/// The most trades, and the most of their changes in scenarios, that are priced at a time. As many again wait to be written.
const AT_A_TIME: (usize, usize) = (8192, 1 << 19);

/// How every trade is priced.
pub struct Choices {
    pub method: Method,
    pub accuracy: Accuracy,
    pub greeks: bool,
    pub seed: u64,
    pub scenarios: Arc<Scenarios>,
    /// Of the value at risk over them, under 1.
    pub confidence: f64,
}

impl Choices {
    /// Refuses at once an accuracy or a seed that every trade would fail on.
    pub fn check(&self) -> Result<(), ApiError> {
        let put = Contract::new(Right::Put, Underlying::Single, 1.0, 1.0, Exercise::European);
        let market = Market {
            rate: Rate::Flat(0.0),
            assets: vec![Asset::lognormal(1.0, 0.2, 0.0)],
            correlation: None,
        };
        let mut request = Request::new(put, market);
        (request.accuracy, request.seed) = (self.accuracy, self.seed);
        Ok(Job::new(request, usize::MAX).map(drop)?)
    }

    fn apply(&self, request: &mut Request) {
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
    pub fn read(source: Source, market: &'a ResolvedMarket, hints: &Hints) -> anyhow::Result<Self> {
        let assets = Assets::of(market);
        let other = &|heading: &str| assets.find(heading).map(Column::Keyed);
        let schema = Schema {
            fields: POSITION,
            object: CONTRACT,
            other,
            other_names: "the name of an asset",
            has_sides: false,
        };
        let table = Table::read(source, schema, hints)?;
        table.require(&["quantity"])?;
        if !table.has("symbol") {
            // The rows of columns in memory are told apart by their places.
            if let Source::File(_) = source {
                table.require(&["id"])?;
            }
            [&["right", "note.coupon"][..], &["strike"], &["expiry", "maturity"]]
                .into_iter()
                .try_for_each(|names| table.require(names))?;
        }
        table.require(&["exercise", "note.coupon"])?;
        Ok(Self { table, assets, market })
    }

    /// Works on the current rayon pool, and calls `progress` after each trade. `each` gets the outcomes in the book's
    /// order, and no more than some thousands are held at a time. If it fails, `watch` is cancelled.
    pub fn revalue(
        &self,
        choices: &Choices,
        limits: Limits,
        watch: &Watch,
        progress: impl Fn() + Sync,
        mut each: impl FnMut(Outcome) -> anyhow::Result<()>,
    ) -> anyhow::Result<Totals> {
        let (repeats, mut totals) =
            (self.repeats(), Totals::new(&self.assets.names, &choices.scenarios, choices.confidence));
        let at_a_time = AT_A_TIME.0.min(AT_A_TIME.1 / choices.scenarios.common.len().max(1));
        let price = |first: usize| {
            let prepare =
                |at: usize| self.task(first + at, repeats.get(&(first + at)).copied(), choices, limits);
            let count = at_a_time.min(self.table.rows() - first);
            run_all(count, limits, watch, prepare, |at, outcome| {
                progress();
                let reader = self.reader(first + at);
                let valued =
                    outcome.and_then(|(position, reply)| Ok(Valued::new(position, reply, choices.greeks)?));
                let mut valued = valued.map_err(|failure| reader.explain(failure));
                for gap in valued.iter_mut().flat_map(|valued| &mut valued.gap) {
                    *gap = format!("line {}: {gap}", reader.record.line());
                }
                Ok(Outcome { id: reader.id(), valued })
            })
        };
        let mut hand_over = |outcomes: Vec<Outcome>| {
            outcomes.into_iter().try_for_each(|outcome| {
                totals.add(&outcome);
                each(outcome)
            })
        };
        // This thread hands over one part while the others begin on the next.
        let mut priced = vec![];
        for first in (0..self.table.rows()).step_by(at_a_time) {
            let mut next = Ok(vec![]);
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| next = price(first));
                hand_over(priced).inspect_err(|_| watch.cancel())
            })?;
            priced = next.map_err(|error| anyhow!("{error}"))?;
        }
        hand_over(priced)?;
        Ok(totals)
    }

    fn task(
        &self,
        index: usize,
        earlier: Option<usize>,
        choices: &Choices,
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
        resolved.request.scenarios =
            choices.scenarios.of_assets(position.assets.iter().map(|&place| self.assets.names[place]));
        Ok((position, PriceTask::new(resolved, Arc::clone(&choices.scenarios), limits)?))
    }

    fn reader(&self, index: usize) -> Reader<'_> {
        let Self { table, assets, .. } = self;
        let id_field = ["id", "symbol"].into_iter().find(|name| table.has(name));
        Reader { record: table.record(index), assets, id_field, has_assets_column: table.has("assets") }
    }

    /// For each row whose id an earlier one has, the line on which that first stands. Symbols may repeat.
    fn repeats(&self) -> HashMap<usize, usize> {
        let rows = if self.table.has("id") { self.table.rows() } else { 0 };
        // Sorting takes half the memory of a table of all ids.
        let mut ids: Vec<_> =
            (0..rows).into_par_iter().map(|index| (self.table.record(index).cell("id"), index)).collect();
        ids.par_sort_unstable();
        let line = |index| self.table.record(index).line();
        let same = ids.chunk_by(|a, b| a.0 == b.0);
        same.flat_map(|same| same[1..].iter().map(|(_, index)| (*index, line(same[0].1)))).collect()
    }
}
