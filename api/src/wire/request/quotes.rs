//! A market that has been read, from which any number of contracts take what they need.

use std::collections::HashMap;

use snell_pricing::{self as pricing, Correlation};

use super::Resolved;
use super::asset::Volatilities;
use super::calendar::Calendar;
use super::contract::Contract;
use super::market::Market;
use super::spelling::Spelling;
use crate::wire::ApiError;

/// A market in the library's terms, with its dates' calendar and its assets' names.
#[derive(Debug)]
pub struct Quotes {
    pub(super) market: pricing::Market,
    pub(super) calendar: Calendar,
    /// The place of each asset that has a name.
    pub(super) names: HashMap<String, usize>,
    pub(super) spelling: Spelling,
}

impl Quotes {
    /// For many contracts. Its faults are found here, so that they are reported once.
    pub fn shared(market: Market) -> Result<Self, ApiError> {
        let quotes = market.resolve(Volatilities::Given)?;
        quotes.market.check_alone().map_err(|refusal| quotes.spelling.api_error(refusal))?;
        Ok(quotes)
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
            let refuse =
                |fault| Err(ApiError::invalid(format!("assets[{i}]"), format!("is {name:?}, {fault}")));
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

    /// The request for a contract on all the assets, with every choice left to Snell.
    pub(super) fn into_request(self, contract: Contract) -> Result<Resolved, ApiError> {
        request(contract, self.market, self.calendar, self.spelling)
    }

    /// Likewise on the assets at these places, or else on all. The market must be [`shared`](Self::shared), and
    /// only the part that the contract needs is copied.
    pub fn request(&self, contract: Contract, places: Option<Vec<usize>>) -> Result<Resolved, ApiError> {
        // Found here, a forgotten name costs no copy of a large market.
        let count = self.market.assets.len();
        if places.is_none() && contract.on.is_none() && count > 1 {
            let message =
                format!("is needed for the market's {count} assets, unless `assets` names one of them");
            return Err(ApiError::invalid("contract.on", message));
        }
        let market = places.as_ref().map_or_else(|| self.market.clone(), |places| self.part(places));
        let mut spelling = self.spelling.clone();
        spelling.picks = places.unwrap_or_default();
        request(contract, market, self.calendar, spelling)
    }

    fn part(&self, places: &[usize]) -> pricing::Market {
        let pricing::Market { rate, assets, correlation } = &self.market;
        let among = |correlation: &Correlation| match correlation {
            Correlation::Uniform(rho) => Correlation::Uniform(*rho),
            Correlation::Matrix(rows) => Correlation::Matrix(
                places.iter().map(|&i| places.iter().map(|&j| rows[i][j]).collect()).collect(),
            ),
        };
        pricing::Market {
            rate: rate.clone(),
            assets: places.iter().map(|&i| assets[i].clone()).collect(),
            correlation: correlation.as_ref().filter(|_| places.len() > 1).map(among),
        }
    }
}

fn request(
    contract: Contract,
    market: pricing::Market,
    calendar: Calendar,
    mut spelling: Spelling,
) -> Result<Resolved, ApiError> {
    spelling.renamed = contract.dated_fields();
    Ok(Resolved { request: pricing::Request::new(contract.resolve(calendar)?, market), spelling })
}
