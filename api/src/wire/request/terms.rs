//! The `barrier` and the `note` of a contract.

use serde::Deserialize;
use snell_pricing::{self as pricing, BarrierKind, MAX_DATES};
use utoipa::ToSchema;

use super::calendar::{Calendar, TimePoint};
use super::date::Date;
use super::field_map::FieldMap;
use super::schedule::{Schedule, Start};
use crate::wire::ApiError;
use crate::wire::object::read_as_object;
use crate::wire::path::field;
use crate::wire::values::{List, name, whole};

/// A level of `f(S)` that ends the option, or starts it, once `f(S)` is at it or beyond it at an observation. An
/// observation comes before anything else that the contract does at that time.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Barrier {
    /// A knock-in can be exercised only once it is in. A note's barrier is `down_and_in`.
    #[serde(deserialize_with = "name")]
    kind: BarrierKind,
    /// In the unit of the strike: a fraction with `initial_fixings`, and otherwise a price.
    #[schema(minimum = -1e15, maximum = 1e15, example = 0.7)]
    level: f64,
    /// The number n of observations, at k · maturity / n for k = 1..n.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 1, maximum = 5000, example = 252)]
    observation_count: Option<usize>,
    /// In place of `observation_count`: rising times in years. Negative ones are passed over.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 5000, example = json!([0.5, 1]))]
    observation_times: Option<List<f64, MAX_DATES>>,
    /// In place of `observation_count`: rising dates or timestamps. Those that have passed are passed over.
    #[schema(value_type = Option<Vec<String>>, min_items = 1, max_items = 5000)]
    #[schema(example = json!(["2027-06-18", "2027-12-17"]))]
    pub(super) observation_dates: Option<List<Date, MAX_DATES>>,
    /// Whether it has been touched already. The default is `false`, with a warning if observations have passed.
    #[schema(example = false)]
    pub(super) touched: Option<bool>,
}

/// On each payment date a note observes its barrier, pays its coupon, and then may be called, which repays the notional.
/// At the maturity it repays the notional, or notional × min(f / strike, 1) if its barrier was touched or it has none.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(remote = "Self", deny_unknown_fields, expecting = "an object")]
pub struct Note {
    /// The number n of payments, at k · maturity / n for k = 1..n.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 1, maximum = 5000, example = 4)]
    payment_count: Option<usize>,
    /// In place of `payment_count`: rising times in years. The last is the maturity. Negative ones are passed over.
    #[schema(value_type = Option<Vec<f64>>, min_items = 1, max_items = 5000, example = json!([0.5, 1]))]
    payment_times: Option<List<f64, MAX_DATES>>,
    /// In place of `payment_count`: rising dates or timestamps. The last is the expiry. Those that have passed are passed
    /// over.
    #[schema(value_type = Option<Vec<String>>, min_items = 1, max_items = 5000)]
    #[schema(example = json!(["2027-06-18", "2027-12-17"]))]
    pub(super) payment_dates: Option<List<Date, MAX_DATES>>,
    /// Of each payment, as a fraction of the notional.
    #[schema(minimum = 0, maximum = 0.5, example = 0.02)]
    coupon: f64,
    /// The coupon is paid only where `f(S)` is at least this. Without it, it is always paid.
    #[schema(minimum = 0, maximum = 1e15, example = 0.7)]
    coupon_trigger: Option<f64>,
    /// Whether a paid coupon brings all the missed ones with it. The default is `false`.
    #[schema(example = false)]
    memory: Option<bool>,
    /// With `memory`: the coupons that are missed so far. The default is 0.
    #[serde(default, deserialize_with = "whole")]
    #[schema(minimum = 0, maximum = 5000, example = 1)]
    pub(super) missed_coupons: Option<usize>,
    /// The note ends on a payment date before the maturity on which `f(S)` is at least this.
    #[schema(minimum = 0, maximum = 1e15, example = 1)]
    autocall_level: Option<f64>,
    /// Whether the issuer may end the note on a payment date, which it does where that costs it less. The default is `false`.
    #[schema(example = false)]
    issuer_call: Option<bool>,
    /// The years from now at which either kind of call becomes possible. The default is the first payment.
    #[schema(maximum = 100, example = 0.5)]
    callable_from: Option<f64>,
    /// In place of `callable_from`: a date or a timestamp.
    #[schema(value_type = Option<String>, example = "2027-06-18")]
    pub(super) callable_from_date: Option<Date>,
}

read_as_object!(Barrier);
read_as_object!(Note);

impl Barrier {
    pub(super) fn resolve(
        self,
        calendar: Calendar,
        expiry: TimePoint,
        field_map: &mut FieldMap,
    ) -> Result<pricing::Barrier, ApiError> {
        let observations = Schedule {
            parent: field!("contract", "barrier"),
            names: ["observation_count", "observation_times", "observation_dates"],
            count: self.observation_count,
            times: self.observation_times.as_ref(),
            dates: self.observation_dates.as_ref(),
            ends_at_maturity: false,
        };
        let mut barrier =
            pricing::Barrier::new(self.kind, self.level, observations.resolve(calendar, expiry, field_map)?);
        barrier.touched = self.touched.unwrap_or(false);
        Ok(barrier)
    }
}

impl Note {
    pub(super) fn resolve(
        self,
        calendar: Calendar,
        expiry: TimePoint,
        field_map: &mut FieldMap,
    ) -> Result<pricing::Note, ApiError> {
        let first_call = Start {
            parent: field!("contract", "note"),
            names: ["callable_from", "callable_from_date"],
            time: self.callable_from,
            date: self.callable_from_date,
        };
        let from = first_call.resolve(calendar, expiry, field_map)?;
        let payments = Schedule {
            parent: field!("contract", "note"),
            names: ["payment_count", "payment_times", "payment_dates"],
            count: self.payment_count,
            times: self.payment_times.as_ref(),
            dates: self.payment_dates.as_ref(),
            ends_at_maturity: true,
        };
        let mut note = pricing::Note::new(payments.resolve(calendar, expiry, field_map)?, self.coupon);
        (note.coupon_trigger, note.autocall_level) = (self.coupon_trigger, self.autocall_level);
        (note.memory, note.missed_coupons) = (self.memory.unwrap_or(false), self.missed_coupons.unwrap_or(0));
        (note.issuer_call, note.callable_from) = (self.issuer_call.unwrap_or(false), from);
        Ok(note)
    }
}
