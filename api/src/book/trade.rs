//! A row as a position and a contract, and why it has no price.

use snell_pricing::MAX_ASSETS;

use super::assets::Assets;
use crate::table::{Fault, Place, Record, Symbol};
use crate::text::quoted;
use crate::wire::request::{Contract, On};
use crate::wire::{ApiError, FieldError, Step, json};

/// The largest quantity, long or short.
const MOST_QUANTITY: f64 = 1e15;

/// How many options are held, and on what.
pub struct Position {
    /// Negative where they are sold.
    pub quantity: f64,
    /// Places in the market, in the order of the weights and the Greeks.
    pub assets: Vec<usize>,
}

pub enum Failure {
    /// The row could not be read.
    Cell(Fault),
    /// It was read, but not priced.
    Request(ApiError),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Cell(fault)
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::Request(error)
    }
}

pub struct Reader<'a> {
    pub record: Record<'a>,
    pub assets: &'a Assets<'a>,
    /// The field that tells the trades apart, if any does.
    pub id_field: Option<&'static str>,
    pub has_assets_column: bool,
}

impl<'a> Reader<'a> {
    pub fn id(&self) -> &'a str {
        self.id_field.map_or("", |field| self.record.cell(field))
    }

    /// `earlier` is a line before this one that has its id. Stops at the first fault.
    pub fn read(&self, earlier: Option<usize>) -> Result<(Position, Contract), Failure> {
        let record = &self.record;
        record.check_stray_cells()?;
        if let Some(field) = self.id_field {
            record.required(field, |id| {
                earlier.map_or(Ok(()), |line| Err(format!("{} is the id of line {line} too", quoted(id))))
            })?;
        }
        let quantity = record.required("quantity", |text| match record.notation.number(text)? {
            quantity if quantity.abs() <= MOST_QUANTITY => Ok(quantity),
            quantity => Err(format!("must be within ±{MOST_QUANTITY:e}, not {quantity:e}")),
        })?;
        let mut terms = record.object()?;
        record.complete_terms(&mut terms)?;
        let mut contract = json::from_value(&terms.into())?;
        Ok((Position { quantity, assets: self.assets(&mut contract)? }, contract))
    }

    /// The trade's own, one for each of its assets.
    pub fn volatilities(&self, assets: usize) -> Result<Option<Vec<f64>>, Fault> {
        let notation = self.record.notation;
        self.record.optional("volatility", |text| match assets {
            1 => Ok(vec![notation.number(text)?]),
            _ => Some(notation.numbers(text)?)
                .filter(|listed| listed.len() == assets)
                .ok_or_else(|| format!("needs one volatility for each of the trade's {assets} assets")),
        })
    }

    /// In terms of the file's lines and columns.
    pub fn explain(&self, failure: Failure) -> String {
        match failure {
            Failure::Cell(fault) => self.record.describe([fault]),
            Failure::Request(error) => self.record.explain(&error, |error| self.blame(error)),
        }
    }

    fn blame(&self, error: &FieldError) -> Fault {
        let is_about = |name| error.field.after(&["market", name]).is_some();
        match error.field.0.as_slice() {
            [.., Step::Key(key)] if key == "volatility" && !self.record.cell("volatility").is_empty() => {
                Fault::at("volatility", &error.message)
            }
            [Step::Key(key), ..] if key == "assets" => Fault::at("assets", &error.message),
            _ if ["assets", "correlation", "correlation_matrix"].into_iter().any(is_about) => {
                Fault::at("assets", error.to_string())
            }
            _ => self.record.blame(error, &["contract"]),
        }
    }

    /// From the column of names, from the assets' own columns, from the symbol, or else the whole market.
    fn assets(&self, contract: &mut Contract) -> Result<Vec<usize>, Fault> {
        let Self { assets, record, .. } = self;
        let (marked, count) = (self.marked_assets(contract)?, assets.names.len());
        let can_choose = || self.has_assets_column || record.keyed().next().is_some();
        let is_named = || count > 1 || assets.names[0].is_some();
        match record.optional("assets", |text| assets.listed(text))? {
            Some(listed) if marked.is_empty() => Ok(listed),
            Some(_) => Err(Fault::at("assets", "contradicts the assets' own columns: use one or the other")),
            None if !marked.is_empty() => Ok(marked),
            None if !record.cell("symbol").is_empty() && is_named() => record.required("symbol", |text| {
                assets.listed(Symbol::parse(text).map_or(text, |symbol| symbol.root))
            }),
            None if count == 1 || (count <= MAX_ASSETS && contract.on.is_some() && !can_choose()) => {
                Ok((0..count).collect())
            }
            None => Err(Fault::at("assets", format!("is required, since the market has {count} assets"))),
        }
    }

    /// The assets whose own columns hold a mark or a weight. A basket gets those weights.
    fn marked_assets(&self, contract: &mut Contract) -> Result<Vec<usize>, Fault> {
        let takes_weights = contract.on == Some(On::Basket) && contract.weights.is_none();
        let (mut places, mut weights) = (vec![], vec![]);
        for (column, place, text) in self.record.keyed() {
            let fault = |message| Fault { place: Place::Column(column), message };
            let weight = match Record::flag(text) {
                Some(true) if takes_weights && text != "1" => {
                    return Err(fault("needs the asset's weight in the basket".into()));
                }
                Some(mark) => f64::from(mark),
                None => self.record.notation.number(text).map_err(fault)?,
            };
            if weight != 0.0 && weight != 1.0 && !takes_weights {
                let cause = "would be ignored: a weight here is for a basket that has no other weights; mark the asset with x";
                return Err(fault(cause.into()));
            }
            if weight != 0.0 {
                places.push(place);
                weights.push(weight);
            }
        }
        if takes_weights && !places.is_empty() {
            contract.weights =
                Some(weights.try_into().map_err(|message: String| Fault::at("weights", message))?);
        }
        Ok(places)
    }
}
