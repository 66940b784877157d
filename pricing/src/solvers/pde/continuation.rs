//! The value of not exercising, at any times and spots.

use super::frame::Frame;
use super::grid::Curve;
use super::march::March;
use super::plan::{Plan, Stage};
use crate::contract::Vanilla;
use crate::watch::Clock;
use crate::{SAME_TIME, Stopped};

/// A price's grids are extrapolated. This one is simply fine: at most this much, and within about this much work.
const MOST_FINENESS: usize = 32;
const WORK: usize = 8_000_000;
/// Years for which an American who should exercise is taken to hold.
const MOMENT: f64 = 1e-6;

/// For each `(time, spot)`, the value of not exercising then, as of that time. At an ex-date, the spot has dropped.
///
/// One pass serves all the states, and keeps no grid but the current one. Each state is read at the steps on either
/// side of it.
pub fn continuation(option: Vanilla, states: &[(f64, f64)], clock: Clock) -> Result<Vec<f64>, Stopped> {
    let frame = Frame::new(option);
    let plan = Plan::for_all_states(&frame);
    let fineness = (WORK / plan.size(1).1).isqrt().clamp(4, MOST_FINENESS);
    let mut order: Vec<usize> =
        (0..states.len()).filter(|&i| states[i].0 < option.market.maturity - SAME_TIME).collect();
    order.sort_by(|&a, &b| states[b].0.total_cmp(&states[a].0));

    let mut held = vec![0.0; states.len()];
    let (mut waiting, mut later) = (order.as_slice(), (0.0, vec![], vec![]));
    let visit = |stage: &Stage, now: f64, curve: Curve| {
        if now < stage.end {
            let due = waiting.partition_point(|&i| states[i].0 >= now - SAME_TIME);
            let sides = [(now, curve), (later.0, Curve { y: &later.1, values: &later.2 })];
            waiting[..due].iter().for_each(|&i| held[i] = between(&frame, stage, sides, states[i]));
            waiting = &waiting[due..];
        } else {
            later.1 = curve.y.to_vec();
        }
        later.0 = now;
        curve.values.clone_into(&mut later.2);
    };
    March::run(&frame, &plan, fineness, || clock.check(), visit)?;
    Ok(held)
}

/// Interpolates in time. For an American it is the premium over exercise that is interpolated, so that it is exactly
/// zero where both sides exercise.
fn between(frame: &Frame, stage: &Stage, sides: [(f64, Curve); 2], (time, spot): (f64, f64)) -> f64 {
    let (option, y) = (frame.option, spot / frame.forward_after(time, stage.paid));
    let payoff = |time: f64| if stage.american { frame.payoff(time, stage.paid).at(y) } else { 0.0 };
    let [early, late] = sides.map(|(time, curve)| (curve.mean_at(y)[0] - payoff(time)).max(0.0));
    let share = ((time - sides[0].0) / (sides[1].0 - sides[0].0).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
    let premium = (early + share * (late - early)) / option.market.discount(time);
    if !stage.american {
        return premium;
    }
    let (payoff, cost) =
        (option.payoff.right.sign() * (spot - option.payoff.strike), frame.cost_of_waiting(time, spot));
    let exercised = premium <= 1e-11 * (spot + option.payoff.strike) && cost > 0.0;
    (payoff + if exercised { -cost * MOMENT } else { premium }).max(0.0)
}
