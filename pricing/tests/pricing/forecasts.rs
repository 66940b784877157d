//! Forecasts against what the search then does. Times belong to the benchmarks.

use std::time::Duration;

use snell_pricing::*;

use crate::support::*;

fn forecast(request: &Request) -> Forecast {
    Job::new(request.clone(), MEMORY).unwrap().forecast(1)
}

#[test]
fn a_forecast_grows_with_the_square_of_the_precision() {
    let [coarse, fine] = [0.03, 0.01].map(|width| forecast(&max_call(5).within(width)));
    let ratio = fine.time.as_secs_f64() / coarse.time.as_secs_f64();
    assert!(coarse.reachable && fine.reachable && (3.0..20.0).contains(&ratio), "{coarse:?} and {fine:?}");
}

#[test]
fn fixed_paths_are_forecast_to_reach_only_what_they_do() {
    for (width, reached) in [(0.1, false), (2.0, true)] {
        let request = max_call(3).within(width).with(quick(4096));
        assert_eq!(
            (forecast(&request).reachable, price(&request).converged),
            (reached, reached),
            "at {width}"
        );
    }
}

#[test]
fn a_width_beyond_the_time_limit_is_not_reachable() {
    let mut request = max_call(5).within(1e-4);
    request.accuracy.time_limit = Duration::from_millis(100);
    let forecast = forecast(&request);
    assert!(!forecast.reachable && forecast.time <= request.accuracy.time_limit, "{forecast:?}");
}
