//! The value of not exercising, in any states.

use super::frame::{Frame, Point};
use super::march::March;
use super::plan::{Plan, Stage};
use crate::contract::Vanilla;
use crate::watch::Clock;
use crate::{SAME_TIME, State, Stopped};

/// A price's grids are extrapolated. These are simply fine, as far as this many nodes times steps in all allow.
const FINENESSES: [usize; 4] = [16, 12, 8, 6];
const LEAST_FINENESS: usize = 4;
const WORK: usize = 60_000_000;

/// For each state, the value of not exercising then, as of that time. At an ex-date, the spots have dropped.
///
/// The earliest state that is left gets a grid of its own, which also serves the others that it resolves.
pub fn continuation(option: Vanilla, states: &[State], clock: Clock) -> Result<Vec<f64>, Stopped> {
    let (maturity, mut values) = (option.market.maturity, vec![0.0; states.len()]);
    let point = |i: usize| [states[i].spots[0], states[i].variance.unwrap_or_else(|| states[i].spots[1])];
    let mut left: Vec<usize> = (0..states.len()).filter(|&i| states[i].time < maturity - SAME_TIME).collect();
    left.sort_by(|&a, &b| states[b].time.total_cmp(&states[a].time));
    while let Some(&first) = left.last() {
        let plan = Plan::new(option, states[first].time, point(first));
        let frame = Frame::new(option, &plan);
        let served: Vec<usize> =
            left.extract_if(.., |&mut i| i == first || resolves(&frame, states[i].time, point(i))).collect();
        let is_affordable = |fineness: &usize| {
            let (nodes, steps) = plan.size(*fineness);
            nodes * steps <= WORK / states.len() * served.len()
        };
        let fineness = FINENESSES.into_iter().find(is_affordable).unwrap_or(LEAST_FINENESS);
        // Each state is read at both ends of its step.
        let (mut waiting, mut later) = (served.as_slice(), vec![]);
        let visit = |march: &March, stage: &Stage, (start, end): (f64, f64), now: f64| {
            let (due, rest) =
                waiting.split_at(waiting.partition_point(|&i| states[i].time >= start - SAME_TIME));
            let readings = due.iter().map(|&i| march.read(stage, now, point(i)));
            if now == end {
                return later = readings.collect();
            }
            for ((&i, early), late) in due.iter().zip(readings).zip(&later) {
                let (share, payoff) = (
                    ((states[i].time - start) / (end - start)).max(0.0),
                    option.payoff.at(&states[i].spots, 1.0),
                );
                let [before, after] = [(early.value, start), (late.value, end)]
                    .map(|(value, time)| value / option.market.discount(time));
                values[i] =
                    match if share < 0.5 || end == stage.end { early.exercised } else { late.exercised } {
                        true => payoff.next_down(),
                        false => {
                            (before + share * (after - before)).max(if stage.american { payoff } else { 0.0 })
                        }
                    };
            }
            waiting = rest;
        };
        March::run(&frame, fineness, || clock.check(), visit)?;
    }
    Ok(values)
}

/// Whether the nodes are close enough around a state, for the time that it has left.
pub fn resolves(frame: &Frame, time: f64, state: Point) -> bool {
    let (plan, maturity) = (frame.plan, frame.option.market.maturity);
    let stage = &plan.stages[plan.stages.partition_point(|stage| stage.start > time + SAME_TIME)];
    4.0 * (maturity - time) >= maturity - plan.start
        && frame.coordinates(stage, time)(state)
            .into_iter()
            .zip(plan.spacings)
            .all(|(at, spacing)| spacing.resolves(at))
}
