//! Requests as a desk sends them, at default settings. The values are from lattices, finite differences and QuantLib.

use std::time::Duration;

use snell_pricing::*;

use crate::support::*;

fn basket_put(strike: f64, maturity: f64, volatilities: [f64; 2], rho: f64) -> Request {
    let (on, assets) =
        (Underlying::Basket(vec![0.5, 0.5]), volatilities.map(|volatility| asset(100.0, volatility, 0.0)));
    request(Right::Put, on, strike, maturity, Exercise::ANY_TIME, 0.05, assets.to_vec())
        .correlated(rho)
        .by(Method::Ls)
}

fn decide(request: &Request, states: &[(f64, &[f64])]) -> Vec<Decision> {
    let states: Vec<State> = states.iter().map(|(time, spots)| State::new(*time, spots.to_vec())).collect();
    let watch = Watch::default();
    Job::new(request.clone(), MEMORY).unwrap().fit_rule(&watch).unwrap().decide(&states, &watch).unwrap()
}

#[test]
fn a_small_price_gets_a_small_width() {
    let mut put = basket_put(65.0, 0.5, [0.3, 0.2], 0.5);
    put.accuracy.confidence = 0.99;
    assert!(assert_holds(&put, 0.004_705_6, 1.1e-6).interval.width() < 0.000_25);
}

#[test]
fn an_asset_of_no_weight_changes_nothing() {
    let mut put = basket_put(80.0, 0.5, [0.3, 0.2], 0.5);
    put.contract.exercise = Exercise::Count(4);
    let mut with_idle = put.clone();
    with_idle.market.assets.push(asset(1e5, 0.3, 0.0));
    with_idle.contract.on = Underlying::Basket(vec![0.5, 0.5, 0.0]);
    assert_eq!(price(&with_idle).interval, price(&put).interval);
}

#[test]
fn a_rule_is_refitted_for_a_crash_that_it_has_not_seen() {
    let falls = [80.0, 70.0, 60.0, 50.0, 10.0].map(|spot| [spot; 2]);
    for method in METHODS {
        let states: Vec<(f64, &[f64])> = falls.iter().map(|spots| (0.05, &spots[..])).collect();
        let decisions = decide(&basket_put(100.0, 0.25, [0.15; 2], 0.6).by(method), &states);
        assert!(decisions.iter().all(|decision| decision.exercise), "{method:?}: {decisions:?}");
    }
}

#[test]
fn a_rule_is_refitted_for_the_last_day_of_a_long_life() {
    let eve = 10.0 - 1.0 / 365.0;
    let decisions = decide(&basket_put(100.0, 10.0, [0.3; 2], 1.0), &[(eve, &[95.0; 2]), (eve, &[100.0; 2])]);
    assert!(decisions[0].exercise && !decisions[1].exercise, "{decisions:?}");
    assert!((decisions[1].continuation - 0.6202).abs() < 0.01, "{decisions:?}");
}

#[test]
fn a_call_is_exercised_on_the_eve_of_a_dividend() {
    let paying = amend!(asset(187.4, 0.3, 0.0), dividends = vec![Dividend::cash(2.0 / 365.0, 1.35)]);
    let call = single(Right::Call, 150.0, 12.0 / 365.0, Exercise::ANY_TIME, 0.043, paying);
    for method in [Method::Auto, Method::Ls] {
        let states: [(f64, &[f64]); 3] = [(0.0, &[187.4]), (1.0 / 365.0, &[187.4]), (1.0 / 365.0, &[150.0])];
        let decisions = decide(&call.clone().by(method), &states);
        assert_eq!(
            decisions.iter().map(|d| d.exercise).collect::<Vec<_>>(),
            [false, true, false],
            "{decisions:?}"
        );
        // So deep, holding is the forward contract: the spot less the dividend and the discounted strike.
        let forward = 187.4 - 1.35 - 150.0 * (-0.043f64 * 11.0 / 365.0).exp();
        assert!((decisions[1].continuation - forward).abs() < 0.01, "{decisions:?}");
    }
}

#[test]
fn a_future_stays_fixed_in_rho() {
    let future = amend!(asset(3100.0, 0.2, 0.0), future = true);
    let call =
        amend!(single(Right::Call, 3000.0, 182.0 / 365.0, Exercise::ANY_TIME, 0.03, future), greeks = true);
    for (method, width) in [(Method::Integral, 1e-3), (Method::Pde, 1e-3), (Method::Ls, 2.0)] {
        let rho = assert_holds(&call.clone().by(method).within(width), 223.640_03, 1e-4).greeks.unwrap().rho;
        assert!(
            (rho.value + 83.9148).abs() < 0.1 + 3.5 * rho.std_error && rho.std_error < 8.0,
            "{method:?}: {rho:?}"
        );
    }
    // Black's formula is only discounted by the rate.
    let european =
        price(&amend!(call.clone(), contract = amend!(call.contract.clone(), exercise = Exercise::European)));
    assert!((european.greeks.unwrap().rho.value + 182.0 / 365.0 * european.price).abs() < 1e-9);
}

#[test]
fn a_spread_takes_a_negative_strike() {
    let (on, assets) =
        (Underlying::Basket(vec![1.0, -1.0]), vec![asset(70.0, 0.35, 0.05), asset(73.0, 0.32, 0.05)]);
    let call =
        request(Right::Call, on, -2.5, 182.0 / 365.0, Exercise::ANY_TIME, 0.05, assets).correlated(0.95);
    assert_holds(&call.by(Method::Ls).within(0.02), 1.883_51, 1e-3);
}

#[test]
fn a_variance_may_fall_after_the_maturity() {
    let points = [(1.0, 0.3), (2.0, 0.1)].map(|(time, value)| Point { time, value }).to_vec();
    let put = |maturity, volatility| {
        single(Right::Put, 100.0, maturity, Exercise::ANY_TIME, 0.05, Asset::new(100.0, volatility))
    };
    assert_eq!(
        price(&put(1.0, Volatility::Curve(points.clone()))).price,
        price(&put(1.0, Volatility::Flat(0.3))).price
    );
    assert!(Job::new(put(1.1, Volatility::Curve(points)), MEMORY).is_err());
}

#[test]
fn a_rounded_correlation_is_repaired_within_its_rounding() {
    // Eight assets on three factors, so that five eigenvalues are zero.
    let loadings = |i: usize| {
        let (a, b) = (0.7 * i as f64, 0.3 + 0.15 * i as f64);
        [a.cos() * b.sin(), a.sin() * b.sin(), b.cos()]
    };
    let cosine = |i: usize, j: usize| (0..3).map(|k| loadings(i)[k] * loadings(j)[k]).sum::<f64>();
    let priced = |scale: f64| {
        let mut put = request(
            Right::Put,
            Underlying::Geometric,
            100.0,
            1.0,
            Exercise::ANY_TIME,
            0.05,
            vec![asset(100.0, 0.3, 0.0); 8],
        );
        let row = |i: usize| (0..8).map(|j| (cosine(i, j) * scale).round() / scale).collect();
        put.market.correlation = Some(Correlation::Matrix((0..8).map(row).collect()));
        price(&put)
    };
    let exact = priced(1e14);
    assert!(exact.warnings.is_empty());
    for scale in [1e2, 1e3, 1e4, 1e5, 1e6] {
        let rounded = priced(scale);
        assert!(
            rounded.warnings[0].contains("nearest") && (rounded.price - exact.price).abs() < 3.0 / scale,
            "{rounded:?}"
        );
    }
}

#[test]
fn an_impossible_scenario_fails_alone() {
    let mut put = single(Right::Put, 50.0, 46.0 / 365.0, Exercise::ANY_TIME, 0.04, asset(50.0, 0.12, 0.0));
    put.scenarios = vec![Scenario::new(0.0, -0.15), Scenario::new(-0.1, 0.0)];
    for method in [Method::Auto, Method::Ls] {
        let valuation = assert_holds(&put.clone().by(method), 0.748_28, 1e-4);
        assert_eq!(
            valuation.scenarios[0].as_ref().unwrap_err().errors[0].field,
            "market.assets[0].volatility"
        );
        assert!((valuation.scenarios[1].as_ref().unwrap().price - 5.0).abs() < 1e-3, "{valuation:?}");
    }
}

#[test]
fn a_width_out_of_reach_still_gets_both_bounds_and_a_fair_price() {
    let mut call = max_call(2).by(Method::Ls).within(1e-5);
    (call.contract.exercise, call.accuracy.time_limit) = (Exercise::ANY_TIME, Duration::from_secs(3));
    let Valuation { price, interval, upper_bound, .. } = price(&call);
    assert!(interval.low < 14.2345 && 14.2345 < interval.high && interval.width() < 0.3, "{interval:?}");
    assert!(upper_bound.is_some() && (price - 14.2345).abs() < 0.05, "{price}");
}

#[test]
fn a_proportional_dividend_scales_the_spot() {
    let paying = |spot: f64, dividends| amend!(asset(spot, 0.3, 0.0), dividends = dividends);
    let (before, mixed) = (
        vec![Dividend::proportional(0.1, 0.2)],
        vec![Dividend::cash(0.1, 4.0), Dividend::proportional(0.2, 0.5)],
    );
    for (right, dividends, same) in [
        (Right::Put, before, paying(100.0, vec![])),
        (Right::Call, mixed, paying(62.5, vec![Dividend::cash(0.1, 2.0)])),
    ] {
        let option = |asset| single(right, 90.0, 1.0, Exercise::Count(4), 0.05, asset);
        let wanted = price(&option(same)).price;
        for method in [Method::Auto, Method::Ls, Method::Qtm] {
            assert_holds(&option(paying(125.0, dividends.clone())).by(method).within(0.05), wanted, 1e-3);
        }
    }
}
