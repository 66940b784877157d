//! A market that has been read, from which any number of contracts take what they need.

use std::collections::HashMap;

use snell_pricing::{self as pricing, Correlation, MAX_ASSETS};

use super::calendar::Calendar;
use super::contract::Contract;
use super::dividends::{ExDate, drop_at_midnight};
use super::field_map::FieldMap;
use crate::wire::path::field;
use crate::wire::{ApiError, Code};

const EXPIRES_NOW: &str = "the contract expires at the close of the valuation date, so this is its intrinsic value; \
    to price the hours that are left, give market.valuation_date a time of day, as in 2027-01-08T10:30:00";

const UNTOUCHED: &str = "observations of the barrier have passed, and it is taken as untouched; \
    contract.barrier.touched says whether that is so";
const NONE_MISSED: &str = "payments of the note have passed, and no coupon is taken as missed; \
    contract.note.missed_coupons says how many are";

/// A request in the library's terms, and the way back to the user's.
pub struct Resolved {
    pub request: pricing::Request,
    pub field_map: FieldMap,
    /// What to know about how its dates were read.
    pub warnings: Vec<String>,
}

/// A market in the library's terms, with its dates' calendar and its assets' names.
#[derive(Debug)]
pub struct ResolvedMarket {
    pub(super) market: pricing::Market,
    pub(super) calendar: Calendar,
    /// The place of each asset that has a name.
    pub(super) names: HashMap<String, usize>,
    /// A list for each asset.
    pub(super) ex_dates: Vec<Vec<ExDate>>,
    pub(super) has_volatility: Vec<bool>,
    pub(super) field_map: FieldMap,
}

impl ResolvedMarket {
    /// Whether the asset at this place was given one. Only in the market of a book may it lack one.
    pub fn has_volatility(&self, place: usize) -> bool {
        self.has_volatility[place]
    }

    /// Of each asset, in order.
    pub fn names(&self) -> Vec<Option<&str>> {
        let mut names = vec![None; self.market.assets.len()];
        self.names.iter().for_each(|(name, &place)| names[place] = Some(name.as_str()));
        names
    }

    /// The places of the assets with these names.
    pub(super) fn find(&self, names: &[String]) -> Result<Vec<usize>, ApiError> {
        let mut places = Vec::with_capacity(names.len());
        for (i, name) in names.iter().enumerate() {
            let refuse = |fault| Err(ApiError::invalid(field!("assets", i), format!("is {name:?}, {fault}")));
            match self.names.get(name) {
                None => return refuse("but no asset of the market has that name"),
                Some(place) if places.contains(place) => return refuse("which is named twice"),
                Some(&place) => places.push(place),
            }
        }
        if places.is_empty() {
            return Err(ApiError::invalid("assets", "needs at least one name"));
        }
        Ok(places)
    }

    /// The request for a contract on the assets at these places, or else on all, with every choice left to Snell. The
    /// market must have been checked alone. The cost is that of the contract's own assets, however large the market is.
    pub fn request(&self, contract: Contract, places: Option<Vec<usize>>) -> Result<Resolved, ApiError> {
        let count = places.as_ref().map_or(self.market.assets.len(), Vec::len);
        if places.is_none() && contract.on.is_none() && count > 1 {
            let message =
                format!("is needed for the market's {count} assets, unless `assets` names one of them");
            return Err(ApiError::invalid(field!("contract", "on"), message));
        }
        if count > MAX_ASSETS {
            let message = format!("must name at most {MAX_ASSETS} assets, but the contract is on {count}");
            return Err(ApiError::field(Code::PastLimit, "assets", message));
        }
        self.part(places.unwrap_or_else(|| (0..count).collect())).into_request(contract, false)
    }

    /// The request for a contract on all the assets. `intraday` says that the request has a time of day outside its
    /// market and its contract.
    pub(super) fn into_request(self, contract: Contract, intraday: bool) -> Result<Resolved, ApiError> {
        let Self { mut market, calendar, ex_dates, mut field_map, .. } = self;
        if intraday || contract.dates().chain(calendar.today).any(|date| calendar.is_intraday(date)) {
            for (asset, ex_dates) in market.assets.iter_mut().zip(&ex_dates) {
                drop_at_midnight(asset, ex_dates, calendar);
            }
        }
        let is_dated = contract.expiry.is_some();
        let lacks_touched = contract.barrier.as_ref().is_some_and(|barrier| barrier.touched.is_none());
        let lacks_missed = contract.note.as_ref().is_some_and(|note| note.missed_coupons.is_none());
        let contract = contract.resolve(calendar, &mut field_map)?;
        let expires_now =
            is_dated && contract.maturity == 0.0 && calendar.today.is_some_and(|today| today.time.is_none());
        // What dates that have passed left behind, only the user knows.
        let may_be_touched = lacks_touched && field_map.has_passed("observation_times");
        let has_memory = contract.note.as_ref().is_some_and(|note| note.memory);
        let may_be_missed = lacks_missed && has_memory && field_map.has_passed("payment_times");
        let warnings =
            [(expires_now, EXPIRES_NOW), (may_be_touched, UNTOUCHED), (may_be_missed, NONE_MISSED)];
        let warnings =
            warnings.into_iter().filter(|(is_due, _)| *is_due).map(|(_, text)| text.into()).collect();
        Ok(Resolved { request: pricing::Request::new(contract, market), field_map, warnings })
    }

    fn part(&self, places: Vec<usize>) -> Self {
        let pricing::Market { rate, assets, correlation } = &self.market;
        let among = |correlation: &Correlation| match correlation {
            Correlation::Uniform(rho) => Correlation::Uniform(*rho),
            Correlation::Matrix(rows) => Correlation::Matrix(
                places.iter().map(|&i| places.iter().map(|&j| rows[i][j]).collect()).collect(),
            ),
        };
        Self {
            market: pricing::Market {
                rate: rate.clone(),
                assets: places.iter().map(|&i| assets[i].clone()).collect(),
                correlation: correlation.as_ref().filter(|_| places.len() > 1).map(among),
            },
            calendar: self.calendar,
            names: HashMap::new(),
            has_volatility: vec![],
            ex_dates: places.iter().map(|&i| self.ex_dates[i].clone()).collect(),
            field_map: FieldMap { places, ..self.field_map.clone() },
        }
    }
}
