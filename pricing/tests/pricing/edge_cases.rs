//! Inputs at the edges are ordinary: every method gives the right answer.

use snell_pricing::Exercise::{Count, European, Times};
use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::oracle;
use crate::support::*;

#[track_caller]
fn assert_all_hold(request: Request, value: f64, tolerance: f64) {
    for method in METHODS {
        assert_holds(&request.clone().by(method), value, tolerance);
    }
}

#[test]
fn nothing_left_to_chance_is_exact() {
    for (request, value) in [
        (single(Put, 100.0, 1.0, Exercise::ANY_TIME, 0.04, asset(85.0, 0.0, 0.0)), 15.0),
        // 100x − 60x² in x = e^(−0.05t) peaks at x = 5/6, before the maturity.
        (single(Put, 100.0, 10.0, Exercise::ANY_TIME, 0.05, asset(60.0, 0.0, 0.1)), 125.0 / 3.0),
        (single(Put, 100.0, 2.0, Count(2), 0.04, asset(85.0, 0.0, 0.0)), 100.0 * (-0.04f64).exp() - 85.0),
        (single(Put, 100.0, 0.0, Exercise::ANY_TIME, 0.03, asset(93.0, 0.2, 0.0)), 7.0),
        (single(Call, 90.0, 0.0, Count(4), 0.03, asset(93.0, 0.2, 0.0)), 3.0),
        (single(Put, 0.0, 1.0, Exercise::ANY_TIME, 0.03, asset(100.0, 0.2, 0.0)), 0.0),
    ] {
        for method in METHODS.into_iter().chain([Method::Auto]) {
            let job = Job::new(request.clone().by(method), MEMORY).unwrap();
            assert!(
                job.compare(1).1.iter().chain([&job.forecast_rule(1)]).all(|forecast| forecast.reachable)
            );
            let valuation = assert_holds(&request.clone().by(method), value, 1e-12);
            assert_eq!((valuation.interval.kind, valuation.interval.width()), (IntervalKind::Exact, 0.0));
        }
    }
}

#[test]
fn a_european_on_one_asset_is_black_scholes() {
    let call = single(Call, 100.0, 1.0, European, 0.0, asset(100.0, 0.3, 0.0));
    assert_eq!(assert_holds(&call, 11.923538474, 1e-9).interval.kind, IntervalKind::Exact);
    let many = Settings { test_paths: Some(65_536), ..Settings::default() };
    let sampled = price(&call.by(Method::Wsm).with(many)).lower_bound.unwrap();
    assert!((sampled.value - 11.923538474).abs() < 4.0 * sampled.std_error && sampled.std_error < 0.01);
}

#[test]
fn negative_rates() {
    // Black–Scholes, since early exercise never pays; exercise at once; and both sides of a double boundary.
    assert_all_hold(
        single(Put, 50.0, 1.0, Exercise::ANY_TIME, -0.01, asset(45.0, 0.25, 0.0)),
        7.99504683983,
        1e-9,
    );
    assert_all_hold(single(Call, 100.0, 2.0, Exercise::ANY_TIME, -0.04, asset(120.0, 0.05, 0.0)), 20.0, 1e-9);
    assert_all_hold(
        single(Put, 100.0, 3.0, Exercise::ANY_TIME, -0.02, asset(30.0, 0.1, -0.05)),
        71.34177,
        0.002,
    );
    assert_all_hold(single(Put, 100.0, 3.0, Exercise::ANY_TIME, -0.02, asset(60.0, 0.1, -0.05)), 40.0, 0.002);
}

#[test]
fn a_bermudan_may_be_under_its_intrinsic_value_unless_it_can_be_exercised_now() {
    let deep = |times: &[f64]| single(Put, 100.0, 1.0, Times(times.to_vec()), 0.08, asset(60.0, 0.2, 0.0));
    assert_all_hold(deep(&[0.25, 0.5, 0.75, 1.0]), 38.0199, 0.002);
    assert_all_hold(deep(&[0.0, 0.5, 1.0]), 40.0, 1e-12);
}

#[test]
fn few_or_no_paths_in_the_money_leave_an_error_above_zero() {
    for (spot, value) in [(165.0, 0.0005815691), (250.0, 1e-10)] {
        for method in METHODS {
            let valuation = assert_holds(
                &single(Put, 100.0, 0.5, Count(10), 0.03, asset(spot, 0.2, 0.0))
                    .by(method)
                    .within(5e-5 * spot),
                value,
                1e-9,
            );
            assert!(
                valuation.lower_bound.unwrap().std_error > 1e-5 && valuation.interval.width() <= 5e-5 * spot
            );
        }
    }
}

#[test]
fn tiny_huge_and_lopsided_spots() {
    for scale in [1e-6 / 36.0, 1e8 / 36.0] {
        let put = single(Put, 40.0 * scale, 1.0, Count(12), 0.06, asset(36.0 * scale, 0.2, 0.0));
        assert_all_hold(put.within(0.02 * scale), 4.450173 * scale, 1e-4 * scale);
    }
    assert_all_hold(
        single(Put, 100.0, 1.0, Count(4), 0.04, asset(1e-6, 0.2, 0.0)),
        100.0 * (-0.01f64).exp() - 1e-6,
        1e-9,
    );
    assert_all_hold(single(Call, 100.0, 1.0, Count(4), 0.04, asset(1e-6, 0.2, 0.0)), 0.0, 1e-15);
    // The other asset never matters, which leaves the put above.
    let lopsided = request(
        Put,
        Underlying::Min,
        40.0,
        1.0,
        Count(12),
        0.06,
        vec![asset(36.0, 0.2, 0.0), asset(1e8, 0.3, 0.0)],
    );
    assert_all_hold(lopsided.within(0.05), 4.450173, 1e-4);
}

#[test]
fn singular_correlation_and_assets_that_stand_still() {
    let spots = [100.0, 90.0, 80.0].map(|spot| asset(spot, 0.2, 0.1)).to_vec();
    let together = request(Call, Underlying::Max, 100.0, 3.0, Count(9), 0.05, spots).correlated(1.0);
    assert_all_hold(together.within(0.08), 7.96377, 0.002);

    // A twin of the first asset adds nothing to the two-asset max-call.
    let mut twins = max_call(3).within(0.15);
    twins.market.correlation =
        Some(Correlation::Matrix(vec![vec![1.0, 0.0, 1.0], vec![0.0, 1.0, 0.0], vec![1.0, 0.0, 1.0]]));
    assert_all_hold(twins, 13.9018, 5e-4);

    let still = request(
        Call,
        Underlying::Max,
        100.0,
        1.0,
        Count(5),
        0.05,
        vec![asset(105.0, 0.0, 0.08), asset(100.0, 0.3, 0.1)],
    );
    assert_all_hold(still.clone().within(0.1), oracle::two_assets(&still, 0.0, 400), 0.01);
    let opposed = max_call(2).correlated(-1.0);
    assert_all_hold(opposed.clone().within(0.15), oracle::two_assets(&opposed, -1.0, 360), 0.015);
}

#[test]
fn a_zero_strike_call_and_a_short_asset() {
    let forward = 100.0 * (-0.05 * 0.25f64).exp();
    assert_all_hold(single(Call, 0.0, 1.0, Count(4), 0.03, asset(100.0, 0.3, 0.05)), forward, 1e-9);
    // A put on minus twice an asset pays the strike and twice the asset.
    let short = request(
        Put,
        Underlying::Basket(vec![-2.0]),
        10.0,
        1.0,
        Count(4),
        0.03,
        vec![asset(100.0, 0.3, 0.05)],
    );
    assert_all_hold(short, 10.0 * (-0.03 * 0.25f64).exp() + 2.0 * forward, 1e-9);
}

#[test]
fn dates_a_moment_apart() {
    let close =
        single(Put, 100.0, 1.0, Times(vec![1e-12, 0.5, 0.5 + 1e-12, 1.0]), 0.08, asset(100.0, 0.2, 0.0));
    assert_all_hold(close.clone().within(0.03), oracle::one_asset(&close, 1000), 0.003);
}

#[test]
fn wild_volatility_widens_the_interval_and_does_not_fool_it() {
    for (volatility, maturity) in [(1.0, 3.0), (2.0, 5.0), (5.0, 30.0)] {
        // By put–call symmetry the call is a put with rate and yield swapped, whose payoff is bounded.
        let value = oracle::one_asset(
            &single(Put, 100.0, maturity, Count(5), 0.04, asset(100.0, volatility, 0.02)),
            3000,
        );
        for (right, rate, dividend_yield) in [(Put, 0.04, 0.02), (Call, 0.02, 0.04)] {
            let request =
                single(right, 100.0, maturity, Count(5), rate, asset(100.0, volatility, dividend_yield));
            let valuation = price(&request.with(Settings { test_paths: Some(65_536), ..quick(4096) }));
            let (interval, upper) = (valuation.interval, valuation.upper_bound.unwrap());
            assert!(value <= upper.value + 4.0 * upper.std_error + 0.02, "{value} is above {upper:?}");
            assert!(
                interval.low - 0.02 <= value && value <= interval.high + 0.02,
                "{value} is outside {interval:?}"
            );
            assert!(right == Call && volatility > 1.0 || interval.width() < 0.03 * value, "{interval:?}");
        }
    }
}

#[test]
fn a_max_call_without_dividends_is_worth_its_european_value() {
    let assets = vec![asset(100.0, 0.25, 0.0), asset(95.0, 0.35, 0.0)];
    let call = request(Call, Underlying::Max, 100.0, 1.0, Count(4), 0.04, assets).correlated(0.3);
    assert_all_hold(call.within(0.1), 20.16062, 1e-3);
}
