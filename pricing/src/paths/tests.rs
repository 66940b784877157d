//! What the bounds rest on, for every model, contract and basis together.

use super::*;
use crate::Exercise;
use crate::basis::{Basis, Conditions, General};
use crate::market::AssetDynamics;
use crate::math::{Purpose, Streams};
use crate::model::Start;
use crate::paths::examples::{notes, problems, rich_problems, states_at};
use crate::simd::*;
use crate::timeline::Calendar;

/// No bound is valid without this.
#[test]
fn every_shock_has_mean_zero_given_the_state() {
    const DRAWS: usize = 20_000;
    let general = rich_problems().into_iter().step_by(3).map(|mut problem| {
        let basis = General::new(problem.trade.contract.payoff(), &problem.trade.market);
        (problem.layout, problem.basis) = (basis.layout(), Box::new(basis));
        problem
    });
    for problem in problems().into_iter().chain(rich_problems()).chain(general).chain(notes()) {
        // The step after any drop.
        let date = if problem.timeline.is_drop(2) { 3 } else { 2 };
        let mut normals = Streams::new(11, Purpose::Lower).normals(0);
        let (mut stepper, states) = (Stepper::new(&problem), states_at(&problem, date, 11));
        stepper.regressors(date, &states);
        let mut sums = vec![[(0.0, 0.0); BLOCK]; stepper.shocks.len()];
        for _ in 0..DRAWS {
            problem.process.draw(date, &states, &mut normals, &mut stepper.transition);
            stepper.martingale_terms(date);
            for (sum, &shock) in sums.iter_mut().flatten().zip(flatten(&stepper.shocks)) {
                *sum = (sum.0 + f64::from(shock), sum.1 + f64::from(shock).powi(2));
            }
        }
        for (shock, sums) in sums.iter().enumerate() {
            // A kink too far off to be met leaves only its tiny mean, hence the floor under the variance.
            let scores = sums.map(|(sum, squares)| sum / (squares + 1.0).sqrt());
            let (total, squares) = (scores.iter().sum::<f64>(), scores.iter().map(|z| z * z).sum::<f64>());
            assert!(
                total.abs() < 4.5 * 8.0 && squares < 125.0,
                "shock {shock} of {:?}: {scores:?}",
                problem.trade
            );
        }
    }
}

#[test]
fn payoffs_and_forwards_match_f64_and_all_instruction_sets_agree() {
    for problem in problems() {
        let (market, terms, states) =
            (&problem.trade.market, problem.trade.contract.payoff(), states_at(&problem, 2, 12));
        let views: Vec<Stepper> = levels()
            .into_iter()
            .map(|level| {
                let (mut stepper, mut normals) =
                    (Stepper::new(&problem), Streams::new(12, Purpose::Lower).normals(0));
                let (mut basis, at) = (problem.basis.clone(), Conditions { level, ..problem.conditions(2) });
                problem.process.prepare(2, &states, &mut stepper.transition);
                basis.regressors(&at, &states, &stepper.transition, &mut stepper.design);
                problem.process.draw(2, &states, &mut normals, &mut stepper.transition);
                basis.martingale_terms(&at, &stepper.transition, &stepper.design, &mut stepper.shocks);
                stepper
            })
            .collect();
        let (now, next, payoffs) =
            (problem.timeline.times[2], problem.timeline.times[3], problem.payoff(2, &states));
        for (stepper, path) in views.iter().flat_map(|stepper| (0..BLOCK).map(move |path| (stepper, path))) {
            let spot = |(asset, state): (&AssetDynamics, &Column)| {
                asset.spot
                    * (f64::from(state[path])
                        - (asset.dividend_yield.at(0.0) + asset.variance.at(0.0) / 2.0) * now)
                        .exp()
            };
            let spots: Vec<f64> = market.assets.iter().zip(&states).map(spot).collect();
            let payoff = terms.at(&spots, market.discount(now));
            assert!(
                (f64::from(stepper.design.payoff[path]) - payoff).abs() < 1e-6
                    && (f64::from(payoffs[path]) - payoff).abs() < 1e-6
            );
            let forwards: Vec<f64> = spots
                .iter()
                .zip(&market.assets)
                .map(|(s, a)| s * (-a.dividend_yield.at(0.0) * (next - now)).exp())
                .collect();
            let floor = f64::from(problem.floor(&stepper.design)[path]);
            assert!(floor <= terms.at(&forwards, market.discount(next)) + 1e-6);
            let pairs = stepper
                .design
                .coordinates
                .iter()
                .chain(&stepper.shocks)
                .zip(views[0].design.coordinates.iter().chain(&views[0].shocks));
            pairs.for_each(|(a, b)| {
                assert!((a[path] - b[path]).abs() < 5e-3, "{} against {}", a[path], b[path])
            });
        }
    }
}

/// From 64 states at a time between two dates, each followed to the later date.
#[test]
fn waiting_for_the_next_date_loses_nothing_once_the_allowance_is_paid() {
    const DRAWS: usize = 4000;
    let mut chose_rivals = false;
    let problems: Vec<Problem> = problems()
        .into_iter()
        .chain(rich_problems().into_iter().filter(|problem| problem.steps() == 4))
        .collect();
    for (problem, time) in
        problems.iter().flat_map(|problem| [0.501, 0.62, 0.745].map(|time| (problem, time)))
    {
        let finer = Problem::new(
            &problem.trade,
            Calendar { exercise: &Exercise::Times(vec![time, 0.75, 1.0]), ..problem.trade.calendar() }
                .timeline(1, 1),
            &Start::TODAY,
        );
        let (model, start) = (&finer.process, states_at(&finer, 1, 13));
        let (mut normals, mut draws, mut step) =
            (Streams::new(13, Purpose::Lower).normals(0), start.clone(), model.transition());
        let (now, mut sums) = (finer.payoff(1, &start), [(0.0, 0.0); BLOCK]);
        // Any choice of rivals is sound. On half of the paths it is made from another path's state, and so is poor.
        let before: Vec<Column> =
            start.iter().map(|column| Column::from_fn(|path| column[path & !1])).collect();
        let before = if problem.trade.market.has_exact_steps() { &before } else { &start };
        problem.process.prepare(2, before, &mut step);
        let shifts = if time < 0.7 { problem.near_rivals(2, before, &step) } else { vec![] };
        chose_rivals |= !shifts.is_empty();
        let mut step = model.transition();
        model.prepare(1, &start, &mut step);
        for _ in 0..DRAWS {
            model.draw_standard(&mut normals, &mut draws);
            // Antithetic pairs cancel most of the noise.
            let [up, down] = [1.0, -1.0].map(|sign| {
                let mut later = start.clone();
                step.noise = draws.iter().map(|draw| Column::from_fn(|i| sign * draw[i])).collect();
                model.shape_noise(1, &start, &mut step);
                model.advance(1, &mut later, &step);
                let payoff = problem.payoff(3, &later);
                let allowance = problem.allowance(3, &later, &shifts);
                Column::from_fn(|i| payoff[i] + allowance[i])
            });
            for (path, sum) in sums.iter_mut().enumerate() {
                let gain = f64::from((up[path] + down[path]) / 2.0 - now[path]);
                *sum = (sum.0 + gain, sum.1 + gain * gain);
            }
        }
        for (sum, squares) in sums {
            assert!(
                sum >= -4.5 * squares.sqrt(),
                "at {time}, {:?} loses {}",
                problem.trade,
                -sum / DRAWS as f64
            );
        }
    }
    assert!(chose_rivals);
}

/// From 64 states: the noise has mean zero and its stated deviation, and the price grows by its carry.
#[test]
fn each_step_has_the_moments_that_it_states() {
    const DRAWS: usize = 20_000;
    for problem in rich_problems().iter().step_by(2).take(3) {
        let (model, start, mut step) =
            (&problem.process, states_at(problem, 2, 7), problem.process.transition());
        let mut normals = Streams::new(7, Purpose::Lower).normals(0);
        let mut sums = vec![[[(0.0, 0.0); 3]; BLOCK]; model.width()];
        for _ in 0..DRAWS {
            let mut next = start.clone();
            model.walk(2, &mut normals, &mut next, &mut step);
            for (column, path) in
                (0..model.width()).flat_map(|column| (0..BLOCK).map(move |path| (column, path)))
            {
                let growth = problem.trade.market.assets.get(column).map_or(0.0, |asset| {
                    let change = next[column][path] + model.means(3)[column]
                        - start[column][path]
                        - model.means(2)[column];
                    let (start, end) = problem.timeline.span(2);
                    (f64::from(change) + asset.dividend_yield.between(start, end)).exp_m1()
                });
                let noise = f64::from(step.noise[column][path] / step.deviations[column][path]);
                for (sum, value) in sums[column][path].iter_mut().zip([noise, noise * noise - 1.0, growth]) {
                    *sum = (sum.0 + value, sum.1 + value * value);
                }
            }
        }
        for (sum, squares) in sums.into_iter().flatten().flatten() {
            assert!(sum.abs() <= 4.5 * squares.sqrt(), "{sum} is no zero, for {:?}", problem.trade);
        }
    }
}
