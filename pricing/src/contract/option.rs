//! A call or put with no further terms.

use super::{Contract, Growths, Payoff, Vanilla};
use crate::Exercise;
use crate::market::Dynamics;

#[derive(Debug)]
pub struct PlainOption {
    pub payoff: Payoff,
    pub exercise: Exercise,
}

impl Contract for PlainOption {
    fn payoff(&self) -> &Payoff {
        &self.payoff
    }

    fn exercise(&self) -> &Exercise {
        &self.exercise
    }

    fn limits(&self, market: &Dynamics) -> (f64, f64) {
        let option = Vanilla { market, payoff: &self.payoff, exercise: &self.exercise };
        (option.floor().max(option.intrinsic()), option.cap())
    }

    fn is_vanilla(&self) -> bool {
        true
    }

    fn after_waiting(&self, market: &Dynamics, end: f64, wait: f64) -> Option<Growths> {
        Growths::new(&self.payoff, market, end, wait)
    }
}
