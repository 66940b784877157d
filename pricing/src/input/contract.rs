//! What a contract pays.

use super::exercise::check_times;
use super::terms::times_from;
use super::{Asset, Barrier, Exercise, Faults, MAX_DATES, Note, SAME_TIME};

/// Whether the holder receives `underlying − strike` (call) or `strike − underlying` (put).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum Right {
    Call,
    Put,
}

impl Right {
    /// The `±` of `max(±(f(S) − K), 0)`.
    pub(crate) fn sign(self) -> f64 {
        match self {
            Self::Call => 1.0,
            Self::Put => -1.0,
        }
    }
}

/// The `f(S)` that is compared with the strike.
#[derive(Clone, Debug, PartialEq)]
pub enum Underlying {
    /// The market's only asset.
    Single,
    Max,
    Min,
    Geometric,
    /// `Σ wᵢSᵢ`, one weight an asset. A negative weight makes a spread.
    Basket(Vec<f64>),
}

/// An option that pays `max(±(f(S) − K), 0)` when exercised.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contract {
    pub right: Right,
    pub on: Underlying,
    /// In the currency of the spots. It may be negative on a basket with a negative weight.
    pub strike: f64,
    /// In years.
    pub maturity: f64,
    /// European for a note, whose own terms say when it may be called.
    pub exercise: Exercise,
    /// One an asset. With them `f` applies to the performances `Sᵢ / fixingᵢ`, and the strike and levels are fractions.
    pub initial_fixings: Option<Vec<f64>>,
    /// Multiplies every payment.
    pub notional: f64,
    pub barrier: Option<Barrier>,
    pub note: Option<Note>,
}

impl Contract {
    /// With no further terms.
    pub fn new(right: Right, on: Underlying, strike: f64, maturity: f64, exercise: Exercise) -> Self {
        Self {
            right,
            on,
            strike,
            maturity,
            exercise,
            initial_fixings: None,
            notional: 1.0,
            barrier: None,
            note: None,
        }
    }

    /// A note with no barrier, whose holder is short a put at this strike.
    pub fn note(on: Underlying, strike: f64, maturity: f64, note: Note) -> Self {
        Self { note: Some(note), ..Self::new(Right::Put, on, strike, maturity, Exercise::European) }
    }

    /// When the holder may exercise, or a note's issuer call.
    pub(crate) fn decisions(&self) -> Exercise {
        self.note.as_ref().map_or_else(|| self.exercise.clone(), |note| note.exercise(self.maturity))
    }

    /// What is left of it at `time`, which becomes now. Observations and payments at that very time stay if they are still
    /// `to_come`, and the last payment stays in any case.
    pub(crate) fn seen_from(&self, time: f64, to_come: bool) -> Self {
        let mut later = Self {
            maturity: (self.maturity - time).max(0.0),
            exercise: self.exercise.seen_from(time, self.maturity),
            ..self.clone()
        };
        if let Some(barrier) = &mut later.barrier {
            barrier.observation_times = times_from(&barrier.observation_times, time, to_come);
        }
        if let Some(note) = &mut later.note {
            note.payment_times = times_from(&note.payment_times, time, to_come || later.maturity < SAME_TIME);
            note.callable_from = note.callable_from.map(|from| (from - time).max(0.0));
        }
        later
    }

    pub(super) fn check(&self, assets: &[Asset], faults: &mut Faults) {
        self.check_option(assets.len(), faults);
        faults.number("contract.notional", self.notional, 1e-15..=1e15, "");
        if let Some(fixings) = &self.initial_fixings {
            if fixings.len() != assets.len() {
                faults.invalid(
                    "contract.initial_fixings",
                    format_args!("has {} fixings for {} assets", fixings.len(), assets.len()),
                );
            }
            for (i, (&fixing, Asset { spot, .. })) in fixings.iter().zip(assets).enumerate() {
                let field = format_args!("contract.initial_fixings[{i}]");
                faults.number(field, fixing, 1e-15..=1e15, "");
                if fixing > 0.0 && spot / fixing > 50.0 {
                    faults.invalid(
                        field,
                        format_args!(
                            "is {fixing} where the spot is {spot}; it is a price, in the spot's unit"
                        ),
                    );
                }
            }
        }
        if let Some(barrier) = &self.barrier {
            check_times(
                "contract.barrier.observation_times",
                &barrier.observation_times,
                self.maturity,
                false,
                faults,
            );
        }
        if let Some(note) = &self.note {
            note.check(self.maturity, self.barrier.as_ref(), faults);
            let is_spread =
                matches!(&self.on, Underlying::Basket(weights) if weights.iter().any(|weight| *weight < 0.0));
            for (is_wrong, field, fault) in [
                (self.right != Right::Put, "right", "must be put: a note's holder is short one"),
                (
                    self.exercise != Exercise::European,
                    "exercise",
                    "does not apply to a note; note.issuer_call does",
                ),
                (self.strike == 0.0, "strike", "must be positive, since a note repays notional × f / strike"),
                (
                    is_spread,
                    "weights",
                    "must not be negative for a note, which could then repay less than nothing",
                ),
            ] {
                if is_wrong {
                    faults.invalid(format_args!("contract.{field}"), fault);
                }
            }
        }
        self.check_levels(assets, faults);
    }

    /// Refuses a level in percent or in price units where a fraction is meant, and a fraction where a price is.
    fn check_levels(&self, assets: &[Asset], faults: &mut Faults) {
        let (is_fraction, note, spots) =
            (self.initial_fixings.is_some(), self.note.as_ref(), assets.iter().map(|asset| asset.spot));
        let (size, least, is_spread) = match &self.on {
            Underlying::Basket(weights) => (
                weights.iter().map(|weight| weight.abs()).sum(),
                spots.zip(weights).map(|(spot, weight)| spot * weight).sum(),
                weights.iter().any(|weight| *weight < 0.0),
            ),
            _ => (1.0, spots.fold(f64::MAX, f64::min), false),
        };
        for (field, level) in [
            ("strike", Some(self.strike).filter(|_| is_fraction || note.is_some())),
            ("barrier.level", self.barrier.as_ref().map(|barrier| barrier.level)),
            ("note.coupon_trigger", note.and_then(|note| note.coupon_trigger)),
            ("note.autocall_level", note.and_then(|note| note.autocall_level)),
        ] {
            let (field, Some(level)) = (format_args!("contract.{field}"), level) else { continue };
            let (most, hint) = if is_fraction {
                (5.0 * size, "; with initial_fixings it is a fraction of them (0.7 means 70%)")
            } else {
                (1e15, "")
            };
            faults.number(field, level, if is_spread { -most } else { 0.0 }..=most, hint);
            if !is_fraction && !is_spread && level > 0.0 && level <= 2.0 && level < least / 10.0 {
                faults.invalid(field, format_args!("is {level} where the underlying is {least} or more; it is a price, unless initial_fixings makes it a fraction"));
            }
        }
    }

    fn check_option(&self, assets: usize, faults: &mut Faults) {
        match &self.on {
            Underlying::Basket(weights) if weights.iter().any(|weight| *weight < 0.0) => {
                faults.number("contract.strike", self.strike, -1e15..=1e15, "");
            }
            _ => {
                let hint = if self.strike < 0.0 {
                    "; only a basket with a negative weight takes a negative one"
                } else {
                    ""
                };
                faults.number("contract.strike", self.strike, 0.0..=1e15, hint);
            }
        }
        faults.number("contract.maturity", self.maturity, 0.0..=100.0, "; it is in years");
        match &self.on {
            Underlying::Single if assets > 1 => faults.invalid(
                "contract.on",
                format_args!("is needed for {assets} assets: max, min, geometric or basket"),
            ),
            Underlying::Basket(weights) => check_weights(weights, assets, faults),
            _ => {}
        }
        match &self.exercise {
            Exercise::Count(count) => faults.count("contract.exercise_count", *count, 1..=MAX_DATES),
            Exercise::Times(times) => {
                check_times("contract.exercise_times", times, self.maturity, true, faults)
            }
            Exercise::American { from } if !(0.0..=self.maturity).contains(from) => faults.invalid(
                "contract.exercise_from",
                format_args!("must be between 0 and the maturity {}, not {from}", self.maturity),
            ),
            Exercise::American { .. } | Exercise::European => {}
        }
    }
}

fn check_weights(weights: &[f64], assets: usize, faults: &mut Faults) {
    if weights.len() != assets {
        return faults
            .invalid("contract.weights", format_args!("has {} weights for {assets} assets", weights.len()));
    }
    for (i, &weight) in weights.iter().enumerate() {
        faults.number(format_args!("contract.weights[{i}]"), weight, -1e15..=1e15, "");
    }
    if weights.iter().all(|&weight| weight == 0.0) {
        faults.invalid("contract.weights", "are all zero, so the basket holds nothing");
    }
}
