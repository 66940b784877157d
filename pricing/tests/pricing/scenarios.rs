//! Scenarios, against prices in the moved markets.

use std::time::Duration;

use snell_pricing::*;

use crate::support::*;

/// Days with moves of about 1.5% in each spot, half a point in each volatility and 5 basis points in the rate.
fn history(days: usize, assets: usize) -> Vec<Scenario> {
    let wave = |day: usize, factor: usize| (((day + 1) * (day + 3 + 7 * factor)) as f64).sin() * 2f64.sqrt();
    let own = |day, asset| AssetShift {
        asset,
        spot_shift: 0.015 * wave(day, 1 + 2 * asset),
        volatility_shift: 0.005 * wave(day, 2 + 2 * asset),
    };
    let scenario = |day| {
        amend!(
            Scenario::default(),
            assets = (0..assets).map(|asset| own(day, asset)).collect(),
            rate_shift = 5e-4 * wave(day, 0)
        )
    };
    (0..days).map(scenario).collect()
}

/// The request that a scenario stands for, in a flat market. Bermudan dates must be listed.
fn moved(request: &Request, scenario: &Scenario) -> Request {
    let mut moved = amend!(request.clone(), scenarios = vec![]);
    let (Rate::Flat(rate), years) = (&mut moved.market.rate, scenario.time_shift) else { unreachable!() };
    *rate += scenario.rate_shift;
    for (i, asset) in moved.market.assets.iter_mut().enumerate() {
        let own = scenario.assets.iter().find(|own| own.asset == i);
        let Volatility::Flat(volatility) = &mut asset.volatility else { unreachable!() };
        asset.spot *= 1.0 + own.map_or(scenario.spot_shift, |own| own.spot_shift);
        *volatility += own.map_or(scenario.volatility_shift, |own| own.volatility_shift);
        asset.dividends.iter_mut().for_each(|dividend| dividend.time -= years);
        asset.spot -=
            asset.dividends.iter().filter(|paid| paid.time < 0.0).map(|paid| paid.amount).sum::<f64>();
    }
    if let Some(Correlation::Uniform(rho)) = &mut moved.market.correlation {
        *rho += scenario.correlation_shift;
    }
    if let Exercise::Times(times) = &mut moved.contract.exercise {
        *times = times.iter().map(|time| time - years).filter(|time| *time > 0.0).collect();
    }
    moved.contract.maturity -= years;
    moved
}

/// Each change lies within its stated errors of `pde`'s. Returns the root mean square of the misses, over the price.
#[track_caller]
fn miss(request: &Request, every: usize) -> f64 {
    let exact = |scenario: &Scenario| price(&moved(request, scenario).by(Method::Pde).within(4e-4)).price;
    let (found, today) = (changes(&price(request)), exact(&Scenario::default()));
    assert_eq!(found.len(), request.scenarios.len());
    let misses = request.scenarios.iter().zip(found).step_by(every).map(|(scenario, found)| {
        let miss = (found.value - (exact(scenario) - today)).abs();
        assert!(
            miss <= 4.0 * found.std_error + 2.0 * found.bias + 1e-4 * today,
            "{found:?} misses by {miss} in {scenario:?}"
        );
        miss * miss
    });
    (misses.sum::<f64>() / request.scenarios.len().div_ceil(every) as f64).sqrt() / today
}

fn paying(right: Right, spot: f64) -> Request {
    let mut request = single(right, 100.0, 0.8, Exercise::ANY_TIME, 0.05, asset(spot, 0.25, 0.0));
    request.market.assets[0].dividends = vec![Dividend::cash(0.15, 1.5), Dividend::cash(0.65, 1.5)];
    request
}

#[test]
fn shared_grids_agree_with_repricing() {
    for (right, spot, years) in
        [(Right::Put, 100.0, 0.0), (Right::Put, 72.0, 0.004), (Right::Call, 85.0, 0.2)]
    {
        let mut scenarios = history(60, 1);
        scenarios.iter_mut().for_each(|scenario| scenario.time_shift = years);
        scenarios[3] = Scenario::new(-0.4, 0.3);
        assert!(miss(&amend!(paying(right, spot), scenarios = scenarios), 3) < 2e-4);
    }
}

#[test]
fn shared_grids_serve_two_assets() {
    let mut request = amend!(max_call(2).correlated(0.4).by(Method::Pde), scenarios = history(48, 2));
    request.contract.exercise = Exercise::Times(vec![1.0, 2.0, 3.0]);
    assert!(miss(&request, 16) < 5e-4);
}

#[test]
fn a_shared_rule_agrees_with_repricing() {
    let dates = Exercise::Times(vec![0.2, 0.4, 0.6, 0.8]);
    for (exercise, years) in [(dates.clone(), 0.0), (dates, 0.02), (Exercise::ANY_TIME, 0.004)] {
        let mut request =
            amend!(paying(Right::Put, 98.0).by(Method::Ls).within(0.03), scenarios = history(24, 1));
        request.scenarios.iter_mut().for_each(|scenario| scenario.time_shift = years);
        request.contract.exercise = exercise;
        assert!(miss(&request, 2) < 1e-3);
    }
}

#[test]
fn a_rule_of_its_own_changes_nothing_without_a_shock() {
    let settings = Settings { exercise_steps: Some(400), ..quick(2048) };
    let request =
        amend!(put(Exercise::ANY_TIME).by(Method::Ls).with(settings), scenarios = vec![Scenario::default()]);
    assert_eq!(changes(&price(&request))[0].value, 0.0);
}

/// The fitted martingale must keep its mean of zero once the assets differ.
#[test]
fn a_shared_rule_serves_shocks_that_set_equal_assets_apart() {
    let mut request = amend!(max_call(2).by(Method::Ls).within(0.03), scenarios = history(10, 2));
    request.contract.exercise = Exercise::Times(vec![1.0, 2.0, 3.0]);
    assert!(miss(&request, 4) < 1e-3);
    let alone = changes(&price(&amend!(request.clone(), scenarios = request.scenarios[..3].to_vec())));
    assert_ne!(changes(&price(&request))[..3], alone, "none was shared");
}

#[test]
fn each_kind_of_shift_moves_a_geometric_mean_as_its_inputs_do() {
    let mut request = max_call(2).correlated(0.3);
    (request.contract.on, request.contract.exercise) =
        (Underlying::Geometric, Exercise::Times(vec![1.0, 2.0, 3.0]));
    let own = vec![AssetShift { asset: 1, spot_shift: 0.2, volatility_shift: 0.1 }];
    request.scenarios = vec![
        amend!(Scenario::new(-0.1, 0.0), assets = own),
        amend!(Scenario::default(), rate_shift = 0.03, correlation_shift = 0.4),
        amend!(Scenario::default(), time_shift = 0.5),
        amend!(Scenario::default(), time_shift = 1.5),
    ];
    assert!(miss(&request, 1) < 2e-4);
    assert!(miss(&request.by(Method::Ls).within(0.03), 1) < 3e-3);
}

#[test]
fn a_sampled_shift_of_the_correlation_agrees_with_margrabe() {
    let assets = vec![asset(100.0, 0.3, 0.0), asset(95.0, 0.2, 0.0)];
    let exchange =
        request(Right::Call, Underlying::Basket(vec![1.0, -1.0]), 0.0, 1.0, Exercise::European, 0.03, assets);
    // The option to exchange is a call at no rate on the ratio.
    let value = |rho: f64| {
        let ratio = asset(100.0, (0.13 - 0.12 * rho).sqrt(), 0.0);
        price(&single(Right::Call, 95.0, 1.0, Exercise::European, 0.0, ratio)).price
    };
    let shifts = [-0.5, -0.1, -0.08, -0.05, -0.02, 0.01, 0.03, 0.06, 0.1, 0.4];
    let scenarios = shifts.map(|shift| amend!(Scenario::default(), correlation_shift = shift)).to_vec();
    let found =
        changes(&price(&amend!(exchange.correlated(0.5).by(Method::Ls).within(0.03), scenarios = scenarios)));
    for (found, shift) in found.iter().zip(shifts) {
        let wanted = value(0.5 + shift) - value(0.5);
        assert!(
            (found.value - wanted).abs() < 4.0 * found.std_error && found.std_error < 0.02,
            "{found:?} for {wanted}"
        );
    }
}

#[test]
fn an_option_that_expires_within_the_shift_is_worth_its_payoff() {
    let scenarios = vec![amend!(Scenario::new(-0.1, 0.0), time_shift = 5.0)];
    for method in [Method::Auto, Method::Ls] {
        let valuation =
            price(&amend!(paying(Right::Put, 100.0).by(method).within(0.3), scenarios = scenarios.clone()));
        assert!((valuation.scenarios[0].as_ref().unwrap().price - 13.0).abs() < 1e-9);
    }
}

#[test]
fn passing_a_dividend_or_an_exercise_date_makes_no_profit_or_loss() {
    let mut about_to_pay = asset(100.0, 0.2, 0.0);
    about_to_pay.dividends = vec![Dividend::cash(0.002, 5.0)];
    for (right, strike, exercise) in [
        (Right::Call, 100.0, Exercise::European),
        (Right::Put, 100.0, Exercise::ANY_TIME),
        // These two are exercised: before the dividend, and on the first date.
        (Right::Call, 70.0, Exercise::ANY_TIME),
        (Right::Put, 200.0, Exercise::Times(vec![0.003, 0.5])),
    ] {
        let scenarios = vec![amend!(Scenario::default(), time_shift = 0.004); 8];
        let request =
            amend!(single(right, strike, 0.5, exercise, 0.05, about_to_pay.clone()), scenarios = scenarios);
        for request in [request.clone(), request.by(Method::Ls).within(0.05)] {
            let change = changes(&price(&request))[7];
            assert!(change.value.abs() < 0.05 + 4.0 * change.std_error, "{change:?} for {request:?}");
        }
    }
}

#[test]
fn a_scenario_that_leaves_no_valid_market_fails_alone() {
    let mut scenarios = history(12, 3);
    scenarios[0].correlation_shift = -0.9;
    scenarios[5].assets[1].volatility_shift = -0.3;
    scenarios[7].rate_shift = 1.0;
    let valuation = price(&amend!(max_call(3).within(0.3), scenarios = scenarios));
    let fields: Vec<_> = valuation
        .scenarios
        .iter()
        .filter_map(|value| Some(value.as_ref().err()?.errors[0].field.to_string()))
        .collect();
    assert_eq!(fields, ["market.correlation", "market.assets[1].volatility", "market.rate"]);
    assert!(valuation.converged && valuation.scenarios.len() == 12);
}

#[test]
fn scenarios_end_with_the_time_limit() {
    let scenarios: Vec<_> = (0..MAX_SCENARIOS).map(|k| Scenario::new(0.0, 0.2 + 1e-5 * k as f64)).collect();
    let mut request = amend!(paying(Right::Put, 100.0), scenarios = scenarios);
    request.accuracy.time_limit = Duration::from_millis(30);
    let valuation = price(&request);
    assert!(valuation.scenarios.len() < MAX_SCENARIOS && !valuation.converged);
    assert!(valuation.warnings.iter().any(|warning| warning.contains("of the 10000 scenarios")));
}
