//! The market's assets, by the names that a book calls them.

use std::collections::HashMap;

use snell_pricing::MAX_ASSETS;

use crate::text::quoted;
use crate::wire::request::ResolvedMarket;

pub struct Assets<'a> {
    /// By place in the market.
    pub names: Vec<Option<&'a str>>,
    exact: HashMap<&'a str, usize>,
    /// `None` where names differ in letter case alone.
    lowercase: HashMap<String, Option<usize>>,
}

impl<'a> Assets<'a> {
    pub fn of(market: &'a ResolvedMarket) -> Self {
        let (names, mut exact, mut lowercase) = (market.names(), HashMap::new(), HashMap::new());
        for (place, name) in names.iter().enumerate().filter_map(|(place, name)| Some((place, (*name)?))) {
            exact.insert(name, place);
            lowercase
                .entry(name.trim().to_lowercase())
                .and_modify(|only| *only = None)
                .or_insert(Some(place));
        }
        Self { names, exact, lowercase }
    }

    /// The asset's place in the market.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.lowercase.get(&name.to_lowercase())?)
    }

    /// The places of the assets that a cell lists.
    pub fn listed(&self, cell: &str) -> Result<Vec<usize>, String> {
        let mut places = vec![];
        self.collect(cell, &[&[';', '|'], &[','], &[' ', '\n', '\u{a0}']], &mut places)?;
        if places.is_empty() { Err(format!("{} names no asset", quoted(cell))) } else { Ok(places) }
    }

    /// A name may hold separators, so a text is split only where it is not a name.
    fn collect(&self, text: &str, separators: &[&[char]], places: &mut Vec<usize>) -> Result<(), String> {
        match (self.find(text), separators) {
            _ if text.is_empty() => {}
            (Some(place), _) if places.contains(&place) => {
                return Err(format!("names {} twice", quoted(text)));
            }
            (Some(_), _) if places.len() == MAX_ASSETS => {
                return Err(format!("names more assets than the limit of {MAX_ASSETS}"));
            }
            (Some(place), _) => places.push(place),
            (None, [first, rest @ ..]) => {
                text.split(*first).try_for_each(|piece| self.collect(piece.trim(), rest, places))?;
            }
            (None, []) => return Err(format!("{} is not the name of an asset in the market", quoted(text))),
        }
        Ok(())
    }
}
