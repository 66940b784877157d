//! Notes and barrier options, against backward induction on a grid.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use snell_pricing::*;

use crate::oracle::flat;
use crate::support::*;

fn even(maturity: f64, count: usize) -> Vec<f64> {
    (1..=count).map(|k| maturity * k as f64 / count as f64).collect()
}

/// The holder's value of a contract on one lognormal asset, all of whose dates are among `steps` even ones. It is kept
/// at each node for every count of missed coupons, touched and not. A node stands for its cell, of which a level takes a share.
fn on_grid(request: &Request, steps: usize) -> f64 {
    const NODES: usize = 1601;
    let (terms, [rate, spot, volatility, drift]) = (&request.contract, flat(request, 0));
    let (dt, dx) = (terms.maturity / steps as f64, 12.0 * volatility * terms.maturity.sqrt() / NODES as f64);
    let start = spot / terms.initial_fixings.as_ref().map_or(1.0, |fixings| fixings[0]);
    let f = |node: usize| start * ((node as f64 - (NODES / 2) as f64) * dx).exp();
    let above = |level: f64, node: usize| ((f(node) / level).ln() / dx + 0.5).clamp(0.0, 1.0);
    let reach = (6.0 * volatility * dt.sqrt() / dx) as i64;
    let weights: Vec<f64> = (-reach..=reach)
        .map(|k| (-(k as f64 * dx - drift * dt).powi(2) / (2.0 * volatility.powi(2) * dt)).exp())
        .collect();
    let discount = (-rate * dt).exp() / weights.iter().sum::<f64>();
    let missed_now = terms.note.as_ref().map_or(0, |note| note.missed_coupons);
    let counts = terms
        .note
        .as_ref()
        .filter(|note| note.memory)
        .map_or(1, |note| missed_now + note.payment_times.len() + 1);
    let payoff = |touched: usize, node: usize| {
        let is_in =
            matches!(terms.barrier.as_ref().unwrap().kind, BarrierKind::UpAndIn | BarrierKind::DownAndIn);
        f64::from(is_in == (touched == 1))
            * (f(node) - terms.strike)
            * if terms.right == Right::Call { 1.0 } else { -1.0 }
    };
    let mut values = vec![[vec![0.0; NODES], vec![0.0; NODES]]; counts];
    for step in (1..=steps).rev() {
        let time = step as f64 * dt;
        let is_on = |times: &[f64]| times.iter().any(|other| (other - time).abs() < 1e-9);
        let decided = |missed: usize, touched: usize, node: usize| {
            let held: f64 = values[missed.min(counts - 1)][touched][node];
            let Some(note) = &terms.note else {
                let may = match terms.exercise {
                    Exercise::Count(count) => is_on(&even(terms.maturity, count)),
                    _ => step == steps || terms.exercise != Exercise::European,
                };
                return if may { held.max(payoff(touched, node)) } else { held };
            };
            if step == steps {
                return if touched == 1 { (f(node) / terms.strike).min(1.0) } else { 1.0 };
            }
            if !is_on(&note.payment_times) || time < note.callable_from.unwrap_or(0.0) - 1e-9 {
                return held;
            }
            let called = note.autocall_level.map_or(0.0, |level| above(level, node));
            called + (1.0 - called) * if note.issuer_call { held.min(1.0) } else { held }
        };
        let paid = |missed: usize, touched: usize, node: usize| match terms
            .note
            .as_ref()
            .filter(|note| is_on(&note.payment_times))
        {
            Some(note) => {
                let pays = note.coupon_trigger.map_or(1.0, |level| above(level, node));
                pays * (note.coupon * (missed + 1) as f64 + decided(0, touched, node))
                    + (1.0 - pays) * decided(missed + 1, touched, node)
            }
            None => decided(missed, touched, node),
        };
        let observed = |missed: usize, touched: usize, node: usize| {
            let touches = terms.barrier.as_ref().filter(|barrier| is_on(&barrier.observation_times)).map_or(
                0.0,
                |barrier| {
                    let share = above(barrier.level, node);
                    if matches!(barrier.kind, BarrierKind::UpAndIn | BarrierKind::UpAndOut) {
                        share
                    } else {
                        1.0 - share
                    }
                },
            );
            let after = touches * paid(missed, 1, node) + (1.0 - touches) * paid(missed, touched, node);
            // An American may stop a moment before the observation.
            if terms.exercise == Exercise::ANY_TIME { after.max(payoff(touched, node)) } else { after }
        };
        let step_back = |missed: usize, touched: usize| {
            let later: Vec<f64> = (0..NODES).map(|node| observed(missed, touched, node)).collect();
            let at = |node: i64| later[node.clamp(0, NODES as i64 - 1) as usize];
            (0..NODES as i64)
                .map(|node| {
                    discount * weights.iter().zip(node - reach..).map(|(w, to)| w * at(to)).sum::<f64>()
                })
                .collect()
        };
        values = (0..counts).map(|missed| [0, 1].map(|touched| step_back(missed, touched))).collect();
    }
    terms.notional
        * values[missed_now][usize::from(terms.barrier.as_ref().is_none_or(|barrier| barrier.touched))]
            [NODES / 2]
}

/// On one asset at this share of its fixing, with a notional of 100.
fn note_on(performance: f64, volatility: f64, note: Note, barrier: Option<Barrier>) -> Request {
    let maturity = *note.payment_times.last().unwrap();
    let mut request = single(
        Right::Put,
        1.0,
        maturity,
        Exercise::European,
        0.03,
        asset(80.0 * performance, volatility, 0.01),
    );
    request.contract = Contract::note(Underlying::Single, 1.0, maturity, note);
    (request.contract.initial_fixings, request.contract.notional, request.contract.barrier) =
        (Some(vec![80.0]), 100.0, barrier);
    request
}

pub fn callable() -> Request {
    let mut note = Note::new(even(2.0, 4), 0.04);
    note.issuer_call = true;
    note_on(1.0, 0.3, note, Some(Barrier::new(BarrierKind::DownAndIn, 0.65, even(2.0, 8))))
}

#[test]
fn drawn_notes_hold_the_value_of_a_grid() {
    let mut rng = StdRng::seed_from_u64(18);
    for case in 0..12 {
        let maturity = rng.random_range(0.5..5.0);
        let mut note = Note::new(even(maturity, 4), maturity * rng.random_range(0.005..0.035));
        note.coupon_trigger = (case % 2 == 0).then(|| rng.random_range(0.6..0.95));
        (note.memory, note.missed_coupons) = if case % 4 == 0 { (true, case / 4) } else { (false, 0) };
        note.autocall_level = (case % 3 != 0).then(|| rng.random_range(0.96..1.2));
        note.issuer_call = case % 3 != 1;
        note.callable_from = (case % 5 == 0).then_some(maturity / 2.0);
        let mut barrier = Barrier::new(
            BarrierKind::DownAndIn,
            rng.random_range(0.5..0.8),
            even(maturity, [1, 4, 12][case / 4]),
        );
        barrier.touched = case == 7;
        let request = note_on(
            rng.random_range(0.6..1.3),
            rng.random_range(0.1..0.6),
            note,
            (case != 3).then_some(barrier),
        );
        let valuation = assert_holds(&request.clone().within(0.15), on_grid(&request, 12), 2e-3);
        assert!(valuation.lower_bound.unwrap().value <= valuation.upper_bound.unwrap().value);
    }
}

#[test]
fn barrier_options_of_every_kind_and_style_hold_the_value_of_a_grid() {
    use BarrierKind::*;
    for (case, (kind, level)) in
        [(UpAndOut, 125.0), (DownAndOut, 80.0), (UpAndIn, 115.0), (DownAndIn, 85.0)].into_iter().enumerate()
    {
        for (style, exercise) in
            [Exercise::European, Exercise::Count(4), Exercise::ANY_TIME].into_iter().enumerate()
        {
            let right = if (case + style) % 2 == 0 { Right::Call } else { Right::Put };
            let mut request = single(right, 100.0, 1.0, exercise, 0.06, asset(100.0, 0.25, 0.03));
            request.contract.barrier = Some(Barrier::new(kind, level, even(1.0, 6)));
            // On 300 dates an American loses less than 0.003.
            let (steps, tolerance) = if style == 2 { (300, 3e-3) } else { (12, 5e-4) };
            assert_holds(&request.clone().within(0.05), on_grid(&request, steps), tolerance);
        }
    }
}

#[test]
fn a_knock_in_and_a_knock_out_on_a_basket_or_a_spread_add_up_to_the_option() {
    for (weights, strike, level) in [([0.5, 0.7], 110.0, 100.0), ([1.0, -1.0], -5.0, -20.0)] {
        let assets = vec![asset(100.0, 0.3, 0.02), asset(95.0, 0.2, 0.0)];
        let plain = request(
            Right::Put,
            Underlying::Basket(weights.into()),
            strike,
            1.0,
            Exercise::European,
            0.04,
            assets,
        )
        .correlated(0.4)
        .within(0.04);
        let [whole, knock_in, knock_out] =
            [None, Some(BarrierKind::DownAndIn), Some(BarrierKind::DownAndOut)].map(|kind| {
                let mut request = plain.clone();
                request.contract.barrier = kind.map(|kind| Barrier::new(kind, level, even(1.0, 12)));
                price(&request).price
            });
        assert!(
            (knock_in + knock_out - whole).abs() < 0.04 && knock_out > 0.05 && knock_in > 3.0 * knock_out,
            "{whole} {knock_in} {knock_out}"
        );
    }
}

#[test]
fn fixings_and_a_notional_only_change_the_units() {
    for on in [Underlying::Min, Underlying::Geometric, Underlying::Basket(vec![0.5, 0.5])] {
        let on_spots = |spots: [f64; 2]| {
            let assets = vec![asset(spots[0], 0.3, 0.02), asset(spots[1], 0.2, 0.0)];
            amend!(
                request(Right::Put, on.clone(), 1.0, 1.0, Exercise::Count(4), 0.04, assets).with(quick(1024)),
                greeks = true
            )
        };
        let mut fixed = on_spots([36.0, 550.0]);
        (fixed.contract.initial_fixings, fixed.contract.notional) = (Some(vec![40.0, 500.0]), 1000.0);
        let (fixed, plain) = (price(&fixed), price(&on_spots([0.9, 1.1])));
        let deltas = [&fixed, &plain].map(|valuation| valuation.greeks.as_ref().unwrap().delta[1].value);
        assert!(
            (fixed.price / plain.price / 1000.0 - 1.0).abs() < 1e-3
                && (deltas[0] / deltas[1] / 2.0 - 1.0).abs() < 0.05,
            "{fixed:?} {plain:?}"
        );
    }
}

#[test]
fn what_happens_today_is_counted() {
    let with_today = |performance: f64| {
        let mut note = Note::new(vec![0.0, 0.5, 1.0], 0.02);
        (note.coupon_trigger, note.memory, note.missed_coupons, note.autocall_level) =
            (Some(0.7), true, 2, Some(1.0));
        note_on(performance, 0.3, note, Some(Barrier::new(BarrierKind::DownAndIn, 0.6, vec![0.0, 1.0])))
    };
    assert_holds(&with_today(1.0).within(1e-3), 106.0, 0.0);
    for (performance, cash, missed, touched) in [(0.9, 6.0, 0, false), (0.6, 0.0, 3, true)] {
        let mut later = with_today(performance);
        (
            later.contract.note.as_mut().unwrap().missed_coupons,
            later.contract.barrier.as_mut().unwrap().touched,
        ) = (missed, touched);
        assert_holds(&with_today(performance).within(0.1), cash + on_grid(&later, 2), 2e-3);
    }
    assert_holds(&note_on(0.8, 0.3, Note::new(vec![0.0], 0.02), None).within(1e-3), 82.0, 0.0);
    let mut out = put(Exercise::ANY_TIME);
    out.contract.barrier = Some(Barrier::new(BarrierKind::UpAndOut, 100.0, vec![0.0, 1.0]));
    assert_eq!(price(&out).interval.high, 0.0);
}

#[test]
fn an_issuer_is_told_to_call_where_the_note_is_worth_more_than_its_notional() {
    let (job, watch) = (Job::new(callable(), MEMORY).unwrap(), Watch::default());
    let cases = [(110.0, false), (110.0, true), (70.0, false), (90.0, false), (85.0, true)];
    let states = cases.map(|(spot, touched)| amend!(State::new(1.0, vec![spot]), touched = Some(touched)));
    job.check_states(&states).unwrap();
    let decisions = job.fit_rule(&watch).unwrap().decide(&states, &watch).unwrap();
    for ((spot, touched), decision) in cases.into_iter().zip(decisions) {
        let mut note = Note::new(even(1.0, 2), 0.04);
        note.issuer_call = true;
        let barrier = amend!(Barrier::new(BarrierKind::DownAndIn, 0.65, even(1.0, 4)), touched = touched);
        let held = on_grid(&note_on(spot / 80.0, 0.3, note, Some(barrier)), 4);
        assert!(
            (decision.continuation - held).abs() < 0.3 && decision.exercise == (held > 100.0),
            "{decision:?} for {held}"
        );
        assert!((decision.payoff - 100.0).abs() < 1e-4);
    }
    assert_eq!(
        job.check_states(&[State::new(1.0, vec![80.0])]).unwrap_err().errors[0].field,
        "states[0].touched"
    );
}

#[test]
fn an_observation_that_rounding_puts_after_an_exercise_date_still_comes_first() {
    let mut request = single(Right::Call, 100.0, 0.7, Exercise::Count(252), 0.03, asset(100.0, 0.2, 0.0));
    let times = even(0.7, 12).into_iter().map(f64::next_up).collect();
    request.contract.barrier = Some(Barrier::new(BarrierKind::UpAndOut, 115.0, times));
    assert_holds(&request.clone().within(0.1), on_grid(&request, 252), 2e-3);
}

#[test]
fn an_interval_allows_for_a_rare_jump_at_the_barrier() {
    let barrier = Barrier::new(BarrierKind::DownAndIn, 0.6, vec![1.0 / 12.0]);
    let mut request = note_on(0.74, 0.2, Note::new(vec![1.0 / 12.0], 0.02), Some(barrier));
    request.accuracy.confidence = 0.95;
    let value = on_grid(&request, 1);
    let intervals = (0..20).map(|seed| price(&amend!(request.clone(), seed = seed)).interval);
    assert!(
        intervals
            .filter(|interval| interval.low <= value && value <= interval.high && interval.width() < 0.051)
            .count()
            >= 18
    );
}

#[test]
fn a_barrier_option_without_noise_has_its_certain_value() {
    for (strike, value) in [(90.0, 0.0), (110.0, 110.0 * (-0.03f64).exp() - 100.0)] {
        let mut request = single(Right::Put, strike, 1.0, Exercise::European, 0.03, asset(100.0, 0.0, 0.0));
        request.contract.barrier = Some(Barrier::new(BarrierKind::DownAndOut, 80.0, even(1.0, 4)));
        assert_holds(&request.within(0.01), value, 0.0);
    }
}

#[test]
fn decisions_see_the_events_that_are_about_to_happen() {
    let decide = |request: Request, states: &[(f64, f64)]| {
        let states: Vec<_> = states
            .iter()
            .map(|&(time, spot)| amend!(State::new(time, vec![spot]), touched = Some(false)))
            .collect();
        Job::new(request, MEMORY)
            .unwrap()
            .fit_rule(&Watch::default())
            .unwrap()
            .decide(&states, &Watch::default())
            .unwrap()
    };
    // A moment before its coupon of 4, a note far above its strike is about to be called.
    let before_coupon = decide(callable(), &[(0.0, 130.0), (0.499, 130.0)])[1];
    assert!((before_coupon.continuation - 104.0).abs() < 0.2, "{before_coupon:?}");
    let mut call = single(Right::Call, 100.0, 1.0, Exercise::ANY_TIME, 0.03, asset(100.0, 0.2, 0.0));
    call.market.assets[0].dividends = vec![Dividend::cash(0.5, 0.5)];
    call.contract.barrier = Some(Barrier::new(BarrierKind::UpAndOut, 115.0, vec![0.5]));
    let decisions = decide(call, &[(0.499, 125.0), (0.5, 125.0)]);
    assert!(
        decisions[0].exercise && decisions[0].continuation == 0.0 && decisions[1].payoff == 0.0,
        "{decisions:?}"
    );
}

#[test]
fn a_note_has_the_holders_greeks_and_scenarios() {
    let moved = |spot: f64, volatility: f64| {
        let mut request = callable();
        request.market.assets[0] = asset(spot, volatility, 0.01);
        on_grid(&request, 8)
    };
    let scenarios = vec![Scenario::new(-0.1, 0.0), Scenario::new(0.0, 0.05)];
    let valuation = price(&amend!(amend!(callable().within(0.1), greeks = true), scenarios = scenarios));
    let (greeks, changes) = (valuation.greeks.as_ref().unwrap(), changes(&valuation));
    for (found, error, wanted) in [
        (greeks.delta[0].value, greeks.delta[0].std_error, moved(80.5, 0.3) - moved(79.5, 0.3)),
        (greeks.vega[0].value, greeks.vega[0].std_error, (moved(80.0, 0.305) - moved(80.0, 0.295)) / 0.01),
        (changes[0].value, changes[0].std_error, moved(72.0, 0.3) - moved(80.0, 0.3)),
        (changes[1].value, changes[1].std_error, moved(80.0, 0.35) - moved(80.0, 0.3)),
    ] {
        assert!(
            (found - wanted).abs() < 4.0 * error + 0.01 * wanted.abs() && error < 0.03 * wanted.abs(),
            "{found} ± {error} for {wanted}"
        );
    }
}

#[test]
fn time_passes_for_a_note_as_its_theta_says_until_a_payment() {
    let scenarios = [0.02, 0.9].map(|years| amend!(Scenario::default(), time_shift = years)).to_vec();
    let valuation = price(&amend!(callable().within(0.1), greeks = true, scenarios = scenarios));
    let (theta, soon) = (valuation.greeks.unwrap().theta, valuation.scenarios[0].as_ref().unwrap().change);
    let error = soon.std_error.hypot(0.02 * theta.std_error);
    assert!(
        (soon.value - 0.02 * theta.value).abs() < 4.0 * error && theta.value > 8.0 * theta.std_error,
        "{soon:?} for {theta:?}"
    );
    assert_eq!(valuation.scenarios[1].as_ref().unwrap_err().errors[0].field, "time_shift");
}
