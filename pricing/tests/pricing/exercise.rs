//! Exercise decisions against a lattice.

use snell_pricing::*;

use crate::oracle;
use crate::support::*;

fn rule(request: &Request) -> ExerciseRule {
    Job::new(request.clone(), MEMORY).unwrap().fit_rule(&Watch::default()).unwrap()
}

fn decide(rule: &ExerciseRule, time: f64, spots: &[f64]) -> Decision {
    rule.decide(&[State::new(time, spots.to_vec())], &Watch::default()).unwrap()[0]
}

/// The put's value with this spot and these years left. Bermudan dates lie a quarter apart.
fn lattice(spot: f64, years: f64, american: bool) -> f64 {
    let exercise = if american { Exercise::ANY_TIME } else { Exercise::Count((4.0 * years) as usize) };
    oracle::one_asset(&single(Right::Put, 100.0, years, exercise, 0.08, asset(spot, 0.2, 0.0)), 528)
}

/// The highest spot at which to exercise, by bisection.
fn boundary(exercises: impl Fn(f64) -> bool) -> f64 {
    (0..12)
        .fold((60.0, 100.0), |(low, high), _| {
            let middle = (low + high) / 2.0;
            if exercises(middle) { (middle, high) } else { (low, middle) }
        })
        .0
}

#[test]
fn every_method_finds_the_bermudan_boundary_and_values() {
    for method in METHODS {
        let rule = rule(&put(Exercise::Count(12)).by(method));
        for time in [0.25, 1.5, 2.75] {
            let wanted = boundary(|spot| 100.0 - spot > lattice(spot, 3.0 - time, false));
            let found = boundary(|spot| decide(&rule, time, &[spot]).exercise);
            assert!((found - wanted).abs() < 0.5, "{method:?} at {time}: {found}, not {wanted}");
            for spot in [60.0, 80.0, 90.0, 100.0, 120.0] {
                let (decision, value) = (decide(&rule, time, &[spot]), lattice(spot, 3.0 - time, false));
                assert_eq!(decision.exercise, spot < wanted);
                assert!((decision.payoff - (100.0 - spot).max(0.0)).abs() < 1e-9);
                assert!(
                    (decision.continuation - value).abs() < 0.15,
                    "{method:?} at {time}, {spot}: {decision:?}, not {value}"
                );
            }
        }
    }
}

#[test]
fn the_american_boundary_is_near_the_lattice_from_now_to_the_end() {
    let rule = rule(&put(Exercise::ANY_TIME).by(Method::Ls));
    for time in [0.0, 1.234, 2.9] {
        let wanted = boundary(|spot| lattice(spot, 3.0 - time, true) <= 100.0 - spot + 1e-9);
        let found = boundary(|spot| decide(&rule, time, &[spot]).exercise);
        assert!((found - wanted).abs() < 1.2, "at {time}: {found}, not {wanted}");
    }
    assert_eq!(
        decide(&rule, 3.0, &[99.0]),
        Decision { exercise: true, payoff: decide(&rule, 1.0, &[99.0]).payoff, continuation: 0.0 }
    );
}

#[test]
fn between_dates_the_holder_must_hold() {
    let rule = rule(&put(Exercise::Count(12)).by(Method::Ls));
    let left = single(Right::Put, 100.0, 0.4, Exercise::Times(vec![0.15, 0.4]), 0.08, asset(85.0, 0.2, 0.0));
    let decision = decide(&rule, 2.6, &[85.0]);
    assert!(!decision.exercise && decision.continuation < decision.payoff);
    assert!((decision.continuation - oracle::one_asset(&left, 480)).abs() < 0.1, "{decision:?}");
}

#[test]
fn a_max_call_is_held_while_two_assets_are_level() {
    for method in METHODS {
        let rule = rule(&max_call(2).by(method));
        assert!(!decide(&rule, 1.0, &[150.0, 150.0]).exercise, "{method:?}");
        assert!(
            decide(&rule, 1.0, &[150.0, 70.0]).exercise && decide(&rule, 1.0, &[70.0, 150.0]).exercise,
            "{method:?}"
        );
    }
}

#[test]
fn without_volatility_the_decision_is_exact() {
    // Waiting pays while dividends on the spot exceed interest on the strike: above a spot of 50.
    let rule = rule(&single(Right::Put, 100.0, 10.0, Exercise::ANY_TIME, 0.05, asset(60.0, 0.0, 0.1)));
    assert!(decide(&rule, 1.0, &[49.0]).exercise && !decide(&rule, 1.0, &[51.0]).exercise);
    assert!((decide(&rule, 0.0, &[60.0]).continuation - 125.0 / 3.0).abs() < 1e-3);
}

#[test]
fn states_that_do_not_fit_are_refused() {
    let states = [State::new(4.0, vec![1.0, 1.0]), State::new(1.0, vec![-1.0])];
    let refusal = Job::new(max_call(2), MEMORY).unwrap().check_states(&states).unwrap_err();
    let fields: Vec<_> = refusal.errors.iter().map(|error| error.field.as_str()).collect();
    assert_eq!(fields, ["states[0].time", "states[1].spots", "states[1].spots[0]"]);
}
