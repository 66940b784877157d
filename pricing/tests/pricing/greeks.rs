//! Sampled Greeks and scenarios, against `pde` on one asset and a lattice on two.

use snell_pricing::*;

use crate::oracle;
use crate::support::*;

fn greeks(request: &Request) -> Greeks {
    price(&amend!(request.clone(), greeks = true)).greeks.unwrap()
}

/// Within 3.5 standard errors, which must themselves be under this share of the value.
#[track_caller]
fn assert_agrees(estimate: Estimate, value: f64, most_error: f64) {
    assert!((estimate.value - value).abs() < 3.5 * estimate.std_error, "{estimate:?} against {value}");
    assert!(estimate.std_error < most_error * value.abs(), "{estimate:?} is too noisy");
}

#[test]
fn every_method_agrees_with_pde() {
    let mut rich = single(Right::Put, 100.0, 1.0, Exercise::ANY_TIME, 0.06, asset(100.0, 0.0, 0.0));
    rich.market.assets[0].volatility = Volatility::Cev { volatility: 0.3, beta: 0.5 };
    rich.market.assets[0].dividends = vec![Dividend::cash(0.4, 2.0)];
    let call = single(Right::Call, 100.0, 2.0, Exercise::Count(8), 0.03, asset(100.0, 0.25, 0.07));
    for request in [call, rich] {
        let wanted = greeks(&request.clone().by(Method::Pde));
        for method in METHODS {
            let (found, slack) = (
                greeks(&request.clone().by(method).within(0.15)),
                if method == Method::Ls { 1.0 } else { 2.0 },
            );
            assert_agrees(found.delta[0], wanted.delta[0].value, 0.008 * slack);
            assert_agrees(found.gamma[0], wanted.gamma[0].value, 0.05 * slack);
            assert_agrees(found.vega[0], wanted.vega[0].value, 0.02 * slack);
            assert_agrees(found.rho, wanted.rho.value, 0.04 * slack);
            assert_agrees(found.theta, wanted.theta.value, 0.1 * slack);
        }
    }
}

#[test]
fn two_assets_agree_with_a_lattice() {
    let mut request = max_call(2).by(Method::Ls).correlated(0.3);
    request.market.assets[1] = asset(95.0, 0.3, 0.06);
    for on in [Underlying::Max, Underlying::Basket(vec![0.7, 0.4])] {
        request.contract.on = on;
        let found = greeks(&request.clone().within(0.05));
        // Lattices of three sizes, so that their wobble does not rule the differences.
        let value = |index: usize, spot: f64, volatility: f64| {
            let (mut moved, [_, own_spot, own_volatility, _]) =
                (request.clone(), oracle::flat(&request, index));
            moved.market.assets[index].spot = own_spot + spot;
            moved.market.assets[index].volatility = Volatility::Flat(own_volatility + volatility);
            [135, 144, 153].map(|steps| oracle::two_assets(&moved, 0.3, steps)).iter().sum::<f64>() / 3.0
        };
        for i in 0..2 {
            let [far_down, down, middle, up, far_up] =
                [-8.0, -4.0, 0.0, 4.0, 8.0].map(|shift| value(i, shift, 0.0));
            assert_agrees(found.delta[i], (8.0 * (up - down) - (far_up - far_down)) / 48.0, 0.01);
            assert_agrees(found.gamma[i], (up - 2.0 * middle + down) / 16.0, 0.07);
            assert_agrees(found.vega[i], (value(i, 0.0, 0.02) - value(i, 0.0, -0.02)) / 0.04, 0.025);
        }
    }
}

/// Just outside and just inside the exercise region, where dates that stand in for all times bend the value wrongly.
#[test]
fn errors_widen_near_the_boundary() {
    for spot in [81.3, 82.0, 84.0] {
        let put = single(Right::Put, 100.0, 1.0, Exercise::ANY_TIME, 0.05, asset(spot, 0.2, 0.0));
        let [found, wanted] =
            [put.clone().by(Method::Ls).within(0.25), put.by(Method::Pde)].map(|put| greeks(&put));
        assert_agrees(found.delta[0], wanted.delta[0].value, 0.1);
        assert_agrees(found.gamma[0], wanted.gamma[0].value, 1.5);
        assert_agrees(found.vega[0], wanted.vega[0].value, 4.0);
    }
}

#[test]
fn a_small_spot_scenario_agrees_with_delta_under_cev() {
    let mut put = put(Exercise::ANY_TIME);
    put.market.assets[0].volatility = Volatility::Cev { volatility: 0.3, beta: 0.2 };
    put.scenarios = vec![Scenario::new(1e-3, 0.0)];
    let delta = greeks(&put).delta[0].value;
    assert!((changes(&price(&put.clone().within(1e-5)))[0].value / 0.1 - delta).abs() < 2e-3);
    assert_agrees(changes(&price(&put.by(Method::Ls).within(0.3)))[0], 0.1 * delta, 0.2);
}

#[test]
fn a_geometric_mean_gives_the_greeks_of_each_asset() {
    let mut request = max_call(2).by(Method::Ls).correlated(0.3);
    (request.contract.on, request.market.assets[1]) = (Underlying::Geometric, asset(95.0, 0.3, 0.06));
    let found = greeks(&request.clone().by(Method::Ls).within(0.05));
    let value = |spot: f64, volatility: f64| {
        let mut moved = request.clone().by(Method::Pde).within(1e-5);
        moved.market.assets[1] = asset(95.0 + spot, 0.3 + volatility, 0.06);
        price(&moved).price
    };
    assert_agrees(found.delta[1], (value(2.0, 0.0) - value(-2.0, 0.0)) / 4.0, 0.01);
    assert_agrees(found.gamma[1], (value(2.0, 0.0) - 2.0 * value(0.0, 0.0) + value(-2.0, 0.0)) / 4.0, 0.1);
    assert_agrees(found.vega[1], (value(0.0, 0.01) - value(0.0, -0.01)) / 0.02, 0.06);
}

#[test]
fn where_exercise_now_is_best_the_greeks_are_the_payoffs() {
    let assets = vec![asset(40.0, 0.2, 0.0), asset(30.0, 0.2, 0.0)];
    let on = Underlying::Basket(vec![0.5, 0.25]);
    let found = greeks(&request(Right::Put, on, 100.0, 1.0, Exercise::ANY_TIME, 0.08, assets));
    assert_eq!(found.delta.iter().map(|delta| delta.value).collect::<Vec<_>>(), [-0.5, -0.25]);
    assert_eq!([found.gamma[0].value, found.vega[1].value, found.rho.value, found.theta.value], [0.0; 4]);
}

/// Stopping is proven wrong above the spot `K·r/q`, which a small move of a low rate carries far.
#[test]
fn rho_is_right_where_the_rate_decides_whether_stopping_can_pay() {
    for (right, rate, dividend_yield) in
        [(Right::Put, 0.009, 0.02), (Right::Put, 0.0, 0.0), (Right::Call, 0.02, 0.009)]
    {
        let request =
            single(right, 100.0, 0.85, Exercise::Count(40), rate, asset(100.0, 0.35, dividend_yield));
        let wanted = greeks(&request.clone().by(Method::Pde)).rho.value;
        assert_agrees(greeks(&request.by(Method::Ls).within(0.03)).rho, wanted, 0.05);
    }
}

#[test]
fn greeks_are_right_at_the_edges_of_the_numbers() {
    // Until a window that opens at once, the put is worth its discounted strike less the spot.
    let soon = single(Right::Put, 32.0, 1.0, Exercise::American { from: 1e-300 }, 0.5, asset(2.0, 0.2, 0.0));
    let found = greeks(&soon.by(Method::Ls).within(0.1));
    assert!((found.theta.value - 0.5 * 32.0).abs() < 0.1, "{found:?}");
    assert!((found.delta[0].value + 1.0).abs() < 1e-3, "{found:?}");

    let free = single(Right::Call, -0.0, 1.0, Exercise::European, 0.05, asset(100.0, 0.2, 0.0));
    assert_eq!(greeks(&free).delta[0].value, 1.0);

    let worthless = single(Right::Put, 1e-300, 25.0, Exercise::ANY_TIME, 1e-15, asset(1e15, 1e-15, 0.0));
    let found = greeks(&worthless.by(Method::Integral));
    assert!(
        [found.delta[0], found.gamma[0], found.vega[0], found.theta].iter().all(|g| g.value.abs() < 1e-30)
    );
}

#[test]
fn asking_for_more_leaves_the_price_alone_and_settings_repeat_it_all() {
    let mut request = max_call(3).within(0.3);
    request.market.assets[0].volatility = Volatility::Cev { volatility: 0.2, beta: 0.5 };
    let alone = price(&request);
    (request.greeks, request.scenarios) = (true, vec![Scenario::new(0.05, 0.0)]);
    let first = price(&request);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let again = pool.install(|| price(&request.clone().by(first.method).with(first.settings)));
    assert_eq!((alone.price, alone.interval), (first.price, first.interval));
    assert_eq!(
        (first.interval, first.greeks, first.scenarios),
        (again.interval, again.greeks, again.scenarios)
    );
}

#[test]
fn scenarios_agree_with_pde_and_small_moves_have_small_errors() {
    let mut request = put(Exercise::Count(12));
    let moves = [(0.0, 0.0), (0.002, 0.0), (-0.25, 0.0), (0.1, 0.1), (0.0, -0.2)];
    request.scenarios =
        moves.map(|(spot_shift, volatility_shift)| Scenario::new(spot_shift, volatility_shift)).to_vec();
    let [found, wanted] = [request.clone().by(Method::Ls).within(0.03), request.by(Method::Pde)]
        .map(|request| changes(&price(&request)));
    assert_eq!(found[0], Estimate::default());
    assert!(found[1].std_error < 0.3 * found[3].std_error, "{found:?}");
    for (found, wanted) in found.into_iter().zip(wanted).skip(1) {
        assert_agrees(found, wanted.value, 0.03);
    }
}
