//! The terms that make a contract depend on its path: a barrier, and a note's coupons and calls.

use super::exercise::check_times;
use super::{Exercise, FRACTION, Faults, MAX_DATES, SAME_TIME};

/// The side from which `f(S)` touches a barrier, and whether that ends the option or starts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "wire", derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema))]
#[cfg_attr(feature = "wire", serde(rename_all = "snake_case"))]
pub enum BarrierKind {
    UpAndOut,
    DownAndOut,
    UpAndIn,
    DownAndIn,
}

impl BarrierKind {
    /// 1 for up and −1 for down.
    pub(crate) fn direction(self) -> f64 {
        if matches!(self, Self::UpAndOut | Self::UpAndIn) { 1.0 } else { -1.0 }
    }

    pub(crate) fn knocks_in(self) -> bool {
        matches!(self, Self::UpAndIn | Self::DownAndIn)
    }
}

/// It is touched where `f(S)` is at the level or beyond it at an observation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Barrier {
    pub kind: BarrierKind,
    /// In the unit of the strike.
    pub level: f64,
    /// Rising, in years; 0 is now. There are none once all have passed.
    pub observation_times: Vec<f64>,
    pub touched: bool,
}

impl Barrier {
    /// Not yet touched.
    pub fn new(kind: BarrierKind, level: f64, observation_times: Vec<f64>) -> Self {
        Self { kind, level, observation_times, touched: false }
    }
}

/// On each payment date a note pays its coupon, and then may be called, which repays the notional. At the maturity it
/// repays the notional, times `min(f(S) / strike, 1)` if its barrier was touched or it has none.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Note {
    /// Rising, in years; 0 is now. The last is the maturity.
    pub payment_times: Vec<f64>,
    /// Of each payment, as a fraction of the notional.
    pub coupon: f64,
    /// The coupon is paid only where `f(S)` is at least this.
    pub coupon_trigger: Option<f64>,
    /// Whether a paid coupon brings the missed ones with it, and how many those are now.
    pub memory: bool,
    pub missed_coupons: usize,
    /// The note ends where `f(S)` is at least this.
    pub autocall_level: Option<f64>,
    /// Whether the issuer may end it.
    pub issuer_call: bool,
    /// The first time of either kind of call, in years. Without it, that is the first payment.
    pub callable_from: Option<f64>,
}

impl Note {
    /// With fixed coupons and no call.
    pub fn new(payment_times: Vec<f64>, coupon: f64) -> Self {
        let (coupon_trigger, autocall_level, callable_from) = (None, None, None);
        Self {
            payment_times,
            coupon,
            coupon_trigger,
            memory: false,
            missed_coupons: 0,
            autocall_level,
            issuer_call: false,
            callable_from,
        }
    }

    /// The payment times before the maturity on which it may be called.
    pub(crate) fn call_times(&self) -> &[f64] {
        let early = &self.payment_times[..self.payment_times.len().saturating_sub(1)];
        &early[early.partition_point(|time| *time < self.callable_from.unwrap_or(0.0) - SAME_TIME)..]
    }

    /// When the issuer may stop it.
    pub(crate) fn exercise(&self, maturity: f64) -> Exercise {
        match self.call_times() {
            times @ [_, ..] if self.issuer_call => Exercise::Times([times, &[maturity]].concat()),
            _ => Exercise::European,
        }
    }

    pub(super) fn check(&self, maturity: f64, barrier: Option<&Barrier>, faults: &mut Faults) {
        check_times("contract.note.payment_times", &self.payment_times, maturity, true, faults);
        // A coupon of more than 200% a year was typed in percent.
        let longest = self.payment_times.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::max);
        faults.number(
            "contract.note.coupon",
            self.coupon,
            0.0..=longest.map_or(0.5, |years| (2.0 * years).clamp(0.02, 0.5)),
            FRACTION,
        );
        faults.count("contract.note.missed_coupons", self.missed_coupons, 0..=MAX_DATES);
        if let Some(from) = self.callable_from {
            faults.number("contract.note.callable_from", from, 0.0..=maturity, "; it is in years");
        }
        let has_call = self.issuer_call || self.autocall_level.is_some();
        let is_under_barrier = |level: f64| barrier.is_some_and(|barrier| level <= barrier.level);
        for (is_wrong, field, fault) in [
            (
                self.memory && self.coupon_trigger.is_none(),
                "note.memory",
                "would be ignored: without a coupon_trigger no coupon is missed",
            ),
            (
                self.missed_coupons > 0 && !self.memory,
                "note.missed_coupons",
                "would be ignored: it applies only with memory",
            ),
            (
                self.callable_from.is_some() && !has_call,
                "note.callable_from",
                "would be ignored: it applies only with issuer_call or autocall_level",
            ),
            (
                self.autocall_level.is_some_and(is_under_barrier),
                "note.autocall_level",
                "must be above barrier.level",
            ),
            (
                barrier.is_some_and(|barrier| barrier.kind != BarrierKind::DownAndIn),
                "barrier.kind",
                "must be down_and_in for a note",
            ),
        ] {
            if is_wrong {
                faults.invalid(format_args!("contract.{field}"), fault);
            }
        }
    }
}

/// The times from `now` on, which becomes 0. Those at `now` itself stay only if they are still `to_come`.
pub(super) fn times_from(times: &[f64], now: f64, to_come: bool) -> Vec<f64> {
    let waits = times.iter().map(|time| if (time - now).abs() < SAME_TIME { 0.0 } else { time - now });
    waits.filter(|wait| *wait > 0.0 || to_come && *wait == 0.0).collect()
}
