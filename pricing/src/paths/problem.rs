//! The stopping problem that every method solves.

use std::ops::Range;
use std::sync::OnceLock;

use crate::SAME_TIME;
use crate::basis::{Basis, ConditionTable, Conditions, Design, Layout, basis_of};
use crate::contract::Trade;
use crate::model::{Process, Start, Transition};
use crate::simd::*;
use crate::timeline::Timeline;

/// A trade on a timeline. All its money is discounted to today and counted in the trade's unit.
///
/// A state has the columns of the [`Process`], and then the contract's own, as they are after the date's events.
pub struct Problem {
    pub trade: Trade,
    pub timeline: Timeline,
    pub process: Process,
    pub layout: Layout,
    pub(super) basis: Box<dyn Basis>,
    conditions: ConditionTable,
    dates: Vec<Date>,
    /// Today's state, and what the contract pays today, which the first step adds to its own cash.
    pub origin: Vec<f32>,
    cash_today: f32,
    /// The least that holding can bring.
    least: f32,
    /// Whether holding is worth at least the payoff at the forwards.
    above_forwards: bool,
    /// Whether the holder waits for two assets to tie, as with an American put on a maximum.
    pub is_exercised_on_ties: bool,
    halved: OnceLock<Process>,
    /// Where the timeline leaves out observations: the same problem with them, which training paths walk.
    pub observed: Option<Box<Problem>>,
    /// Years between the dates on which the rule will be asked, where those are closer than the timeline's.
    pub finest_wait: f64,
}

struct Date {
    discount: f32,
    strike: f32,
    /// The contract's events since the date before.
    events: Range<usize>,
    /// Where the timeline leaves out chances to exercise.
    after_waiting: Option<AfterWaiting>,
}

/// The payoff that makes up for waiting until a date: the offsets of its log prices, which are divided by the
/// [`scatter`](crate::contract::Growths::scatter), and its strike.
pub(super) struct AfterWaiting {
    pub offsets: Vec<f32>,
    pub scatter: f32,
    pub strike: f32,
}

impl Problem {
    pub fn new(trade: &Trade, timeline: Timeline, start: &Start) -> Self {
        let (market, contract) = (&trade.market, &trade.contract);
        let (process, basis) = (Process::new(market, &timeline, start), basis_of(trade, &timeline));
        let (mut events, (own_state, cash_today)) = (0..0, trade.today());
        let dates = timeline.times.iter().zip(&timeline.waits).enumerate().map(|(date, (&time, &wait))| {
            // An event comes after the drop at its time.
            let until = if date < timeline.steps() && timeline.is_drop(date) {
                time - SAME_TIME
            } else {
                time + SAME_TIME
            };
            let until = if date == 0 { SAME_TIME } else { until };
            events =
                events.end..contract.event_times().partition_point(|&event| event <= until).max(events.end);
            let strike = contract.payoff().strike * market.discount(time);
            let after_waiting =
                (wait > 0.0).then(|| contract.after_waiting(market, time, wait)).flatten().map(|growths| {
                    let offsets = process
                        .means(date)
                        .iter()
                        .zip(growths.assets)
                        .map(|(mean, growth)| mean + growth.max(1e-30).ln() as f32);
                    AfterWaiting {
                        offsets: offsets.collect(),
                        scatter: growths.scatter as f32,
                        strike: strike as f32 * growths.strike as f32,
                    }
                });
            Date {
                discount: market.discount(time) as f32,
                strike: strike as f32,
                events: events.clone(),
                after_waiting,
            }
        });
        Self {
            dates: dates.collect(),
            conditions: ConditionTable::new(trade, &timeline, &process),
            origin: process.origin().into_iter().chain(own_state.iter().map(|column| column[0])).collect(),
            cash_today: cash_today as f32,
            least: if contract.holder_sign() < 0.0 { contract.limits(market).0 as f32 } else { 0.0 },
            above_forwards: contract.is_vanilla() && contract.payoff().is_above_forwards(market),
            layout: basis.layout(),
            is_exercised_on_ties: trade.allowance_order() < 1.0 && timeline.longest_wait() > 0.0,
            halved: OnceLock::new(),
            observed: None,
            finest_wait: f64::MAX,
            trade: trade.clone(),
            basis,
            process,
            timeline,
        }
    }

    /// Where the model's steps are not exact: the process that takes each in two halves.
    pub fn halved(&self) -> Option<&Process> {
        let process = || Process::new(&self.trade.market, &self.timeline.divided(2, f64::MAX), &Start::TODAY);
        (!self.trade.market.has_exact_steps()).then(|| self.halved.get_or_init(process))
    }

    /// A slightly different trade on as many dates, seen so that this problem's rules serve it.
    pub fn moved(&self, trade: &Trade, timeline: Timeline) -> Self {
        let mut moved = Self::new(trade, timeline, &Start::TODAY);
        if moved.layout.coordinate_costs != self.layout.coordinate_costs {
            (moved.basis, moved.layout) = (self.basis.clone(), self.layout.clone());
        }
        moved.conditions.borrow_units(&self.conditions);
        moved
    }

    /// On more dates, seen so that this problem's martingale serves them.
    pub fn on_finer(&self, timeline: Timeline) -> Self {
        let mut finer = Self::new(&self.trade, timeline, &Start::TODAY);
        finer.conditions.shock_unit = self.conditions.shock_unit;
        finer
    }

    /// Columns of a state.
    pub fn width(&self) -> usize {
        self.origin.len()
    }

    pub fn assets(&self) -> usize {
        self.process.assets()
    }

    pub fn steps(&self) -> usize {
        self.timeline.steps()
    }

    pub fn conditions(&self, date: usize) -> Conditions<'_> {
        self.conditions.at(date, &self.process)
    }

    /// A block of paths in today's state.
    pub fn states_today(&self) -> Vec<Column> {
        self.origin.iter().copied().map(Column::splat).collect()
    }

    /// Takes a whole step, where nothing else needs its law. Returns the cash that the contract pays on the way.
    pub fn walk(
        &self,
        step: usize,
        normals: &mut Normals,
        states: &mut [Column],
        transition: &mut Transition,
    ) -> Option<Column> {
        if let Some(observed) = self.observed.as_ref().filter(|_| !self.timeline.is_drop(step)) {
            let [first, end] = [step, step + 1].map(|date| {
                observed
                    .timeline
                    .date_at(self.timeline.times[date], date < self.steps() && self.timeline.is_drop(date))
            });
            let payments = (first..end).filter_map(|step| observed.walk(step, normals, states, transition));
            return payments.reduce(|sum, cash| Column::from_fn(|path| sum[path] + cash[path]));
        }
        self.process.walk(step, normals, &mut states[..self.process.width()], transition);
        self.apply_events(step + 1, states)
    }

    /// Applies the contract's events to a block of states that has just reached `date`. Returns the cash that they pay,
    /// if there are any.
    pub fn apply_events(&self, date: usize, states: &mut [Column]) -> Option<Column> {
        let (Date { discount, events, .. }, contract) = (&self.dates[date], &self.trade.contract);
        let mut total = Column::splat(if date == 1 { self.cash_today } else { 0.0 });
        if events.is_empty() {
            return (total[0] != 0.0).then_some(total);
        }
        let discounted =
            contract.payoff().underlying.values(&states[..self.assets()], self.process.means(date));
        let underlying = Column::from_fn(|path| discounted[path] / discount);
        for event in events.clone() {
            let cash = contract.apply(event, &underlying, &mut states[self.process.width()..]);
            total = Column::from_fn(|path| total[path] + discount * cash[path]);
        }
        Some(total)
    }

    /// The paths on which the contract has ended by itself.
    pub fn ended(&self, states: &[Column]) -> u64 {
        self.trade.contract.ended(&states[self.process.width()..])
    }

    /// What stopping pays.
    pub fn payoff(&self, date: usize, states: &[Column]) -> Column {
        self.payoff_at(date, states, self.process.means(date), self.dates[date].strike)
    }

    pub(super) fn payoff_at(&self, date: usize, states: &[Column], offsets: &[f32], strike: f32) -> Column {
        let mut payoff = self.trade.contract.payoff().on_paths(&states[..self.assets()], offsets, strike);
        self.on_stopping(date, states, &mut payoff);
        payoff
    }

    pub(super) fn on_stopping(&self, date: usize, states: &[Column], payoff: &mut Column) {
        self.trade.contract.on_stopping(self.dates[date].discount, &states[self.process.width()..], payoff);
    }

    /// A proven lower bound on the value of holding.
    pub fn floor(&self, design: &Design) -> Column {
        if self.above_forwards {
            Column::from_fn(|path| design.forward[path].max(0.0))
        } else {
            Column::splat(self.least)
        }
    }

    /// The paths on which this is above the least that holding can bring.
    pub fn may_pay(&self, payoff: &Column) -> u64 {
        payoff.above(&Column::splat(self.least))
    }

    /// The paths on which stopping is not proven to be wrong.
    pub fn undecided(&self, design: &Design) -> u64 {
        design.payoff.above(&self.floor(design))
    }

    pub(super) fn after_waiting(&self, date: usize) -> Option<&AfterWaiting> {
        self.dates[date].after_waiting.as_ref()
    }
}
