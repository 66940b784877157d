//! How often 95% intervals hold an exact value. `benches/run coverage` is the full measure.

use snell_pricing::*;

use crate::support::*;

#[test]
fn intervals_hold_exact_values_as_often_as_they_say() {
    const SEEDS: u64 = 40;
    // Longstaff and Schwartz's first put by finite differences, and the max-call by grid quadrature.
    let first_put = single(Right::Put, 40.0, 1.0, Exercise::Count(12), 0.06, asset(36.0, 0.2, 0.0));
    let cases = [(first_put.within(0.02), 4.450173), (max_call(2).within(0.14), 13.9018)];
    for method in METHODS {
        let mut misses = 0;
        for ((request, value), seed) in cases.iter().flat_map(|case| (0..SEEDS).map(move |seed| (case, seed)))
        {
            let accuracy = Accuracy { confidence: 0.95, ..request.accuracy };
            let valuation =
                price(&amend!(request.clone(), seed = seed, accuracy = accuracy, method = method));
            assert!(valuation.converged, "{valuation:?}");
            misses += usize::from(!(valuation.interval.low..=valuation.interval.high).contains(value));
        }
        // At a true 95%, more than 9 misses in 80 have a chance of 0.7%.
        assert!(misses <= 9, "{method:?} missed {misses} times in {}", 2 * SEEDS);
    }
}

/// The value lies in an event that most samples never meet: a distant rival overtaking, or a distant strike reached.
#[test]
fn rare_events_are_allowed_for() {
    let max_call =
        |strike, assets| request(Right::Call, Underlying::Max, strike, 1.0, Exercise::European, 0.0, assets);
    // 10 plus Black's call on 4 struck at 100; and the integral of the maximum's tail beyond 2,500.
    let rival = (max_call(90.0, vec![asset(100.0, 0.0, 0.0), asset(4.0, 1.0, 0.0)]), 10.003095);
    let strike = (max_call(2500.0, vec![asset(100.0, 1.0, 0.0); 2]), 0.154760);
    for (request, value) in [rival, strike] {
        let holds = |&seed: &u64| {
            let settings =
                Settings { training_paths: Some(1024), test_paths: Some(4096), ..Settings::default() };
            // The no-arbitrage limits nearly pin both values, so the bound itself is judged.
            let bound =
                price(&amend!(request.clone(), seed = seed, settings = settings)).lower_bound.unwrap();
            (bound.value - value).abs() <= 1.96 * bound.std_error && bound.std_error < 2.0
        };
        assert!((0..40).filter(holds).count() >= 35);
    }
}
