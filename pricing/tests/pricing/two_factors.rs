//! Heston and two assets without sampling, against independent values, each other and the solvers for one factor.

use Exercise::{Count, European};
use Right::{Call, Put};
use Underlying::{Basket, Max, Min};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use snell_pricing::*;

use crate::pde::{AMERICAN, assert_within_a_third_of_a_percent, modelled, option, overlap, paying, points};
use crate::support::*;

/// `[v₀, κ, θ, ξ, ρ]`
fn heston(spot: f64, dividend_yield: f64, parameters: [f64; 5]) -> Asset {
    let [variance, mean_reversion, long_variance, vol_of_vol, correlation] = parameters;
    let heston = Heston { variance, mean_reversion, long_variance, vol_of_vol, correlation };
    amend!(modelled(spot, Volatility::Heston(heston)), dividend_yield = dividend_yield)
}

/// Struck at 100. Each asset is `[spot, volatility, yield]`.
fn pair(
    right: Right,
    on: Underlying,
    maturity: f64,
    exercise: Exercise,
    rate: f64,
    assets: [[f64; 3]; 2],
) -> Request {
    let assets = assets.map(|[spot, volatility, dividend_yield]| asset(spot, volatility, dividend_yield));
    request(right, on, 100.0, maturity, exercise, rate, assets.to_vec())
}

fn changed(request: &Request, change: impl FnOnce(&mut Request)) -> Request {
    let mut request = request.clone();
    change(&mut request);
    request
}

/// `auto` takes this method, and holds the value at the default width.
#[track_caller]
fn assert_solves(request: &Request, method: Method, value: f64, tolerance: f64) {
    let Valuation { interval, method: taken, .. } = assert_holds(request, value, tolerance);
    assert_eq!((taken, interval.kind), (method, IntervalKind::Numerical));
    assert!(interval.width() <= (2.01e-4 * value).max(1e-5), "{interval:?}");
}

/// Of the first asset.
fn greeks(request: &Request) -> [f64; 5] {
    let greeks = price(&amend!(request.clone(), greeks = true)).greeks.unwrap();
    [greeks.delta[0], greeks.gamma[0], greeks.vega[0], greeks.rho, greeks.theta].map(|greek| greek.value)
}

#[test]
fn heston_europeans_match_a_dense_integral_on_a_straight_contour() {
    // Lewis's formula in extended precision on 800,000 nodes, at a rate of 3% and a yield of 1%.
    for (strike, maturity, parameters, call) in [
        (115.0, 1.0, [0.04, 1.5, 0.04, 0.6, -0.99], 0.47132202437),
        (105.0, 1.0, [0.04, 1.5, 0.04, 0.6, -1.0], 4.57804346235),
        (90.0, 1.0, [0.04, 1.5, 0.04, 0.6, 1.0], 12.06183990045),
        (100.0, 5.0, [0.09, 0.5, 0.09, 1.2, 0.7], 22.43052374356),
        (100.0, 30.0, [0.04, 0.3, 0.09, 2.0, 0.99], 40.49040821412),
        (102.0, 2.0 / 365.0, [0.04, 2.0, 0.04, 1.0, -0.7], 0.04284025739),
        (400.0, 2.0, [0.04, 1.0, 0.04, 1.0, 0.3], 0.50407636539),
        (110.0, 1.0, [0.09, 2.0, 0.04, 1e-3, -0.5], 6.74981879041),
        (100.0, 1.0, [0.0, 2.0, 0.04, 0.5, -0.7], 6.47968985351),
        (100.0, 3.0, [0.04, 0.0, 0.0, 0.4, -0.5], 12.41493368970),
    ] {
        let put = call - 100.0 * f64::exp(-0.01 * maturity) + strike * f64::exp(-0.03 * maturity);
        for (right, value) in [(Call, call), (Put, put)] {
            let request = single(right, strike, maturity, European, 0.03, heston(100.0, 0.01, parameters));
            assert_solves(&request, Method::Integral, value, 1e-10);
            assert_holds(&request.within(1e-7), value, 1e-10);
        }
    }
}

#[test]
fn without_vol_of_vol_heston_is_black_and_scholes() {
    for vol_of_vol in [0.0, 1e-9] {
        let asset = heston(90.0, 0.02, [0.09, 1.0, 0.09, vol_of_vol, -0.7]);
        for exercise in [European, AMERICAN] {
            let lognormal = single(Put, 100.0, 2.0, exercise.clone(), 0.05, self::asset(90.0, 0.3, 0.02));
            let request = single(Put, 100.0, 2.0, exercise, 0.05, asset.clone());
            assert_holds(&request, price(&lognormal.clone().within(1e-6)).price, 1e-6);
            assert_within_a_third_of_a_percent(greeks(&request), greeks(&lognormal));
        }
    }
}

#[test]
fn hestons_two_methods_agree_on_prices_and_greeks() {
    let mut asset = heston(105.0, 0.02, [0.05, 1.5, 0.08, 0.7, -0.7]);
    asset.dividends = vec![Dividend::proportional(0.6, 0.03)];
    let mut request = single(Put, 100.0, 1.5, European, 0.0, asset);
    request.market.rate = Rate::Curve(points(&[(0.5, 0.06), (1.5, 0.04)]));
    assert_within_a_third_of_a_percent(greeks(&request.clone().by(Method::Pde)), greeks(&request));
    // The second moment of this call's spot explodes within its life.
    let heavy = single(Call, 100.0, 5.0, European, 0.02, heston(100.0, 0.0, [0.09, 0.5, 0.09, 1.2, 0.7]));
    for request in [request, heavy] {
        assert_holds(&request.clone().by(Method::Pde), price(&request).price, 1e-9);
    }
}

#[test]
fn american_heston_puts_match_ikonen_and_toivanens_table() {
    for (spot, variance, value) in [(9.0, 0.0625, 1.107621), (10.0, 0.25, 0.795977)] {
        let request =
            single(Put, 10.0, 0.25, AMERICAN, 0.1, heston(spot, 0.0, [variance, 5.0, 0.16, 0.9, 0.1]));
        assert_solves(&request, Method::Pde, value, 2e-5);
    }
}

#[test]
fn two_thousand_dates_under_heston_are_all_but_american() {
    // The American is worth 0.795977, and dates Δ apart lose at most rKΔ of that.
    let request = single(Put, 10.0, 0.25, Count(2000), 0.1, heston(10.0, 0.0, [0.25, 5.0, 0.16, 0.9, 0.1]));
    assert_holds(&request.by(Method::Pde).within(1e-3), 0.795977, 1.25e-4);
}

#[test]
fn two_assets_match_a_tensor_grid() {
    let halves = || Basket(vec![0.5, 0.5]);
    for (right, on, maturity, rate, assets, correlation, value) in [
        (Call, Max, 3.0, 0.05, [[100.0, 0.2, 0.1]; 2], 0.0, 14.234509),
        (Put, Min, 1.0, 0.047, [[90.6, 0.41, 0.007], [105.0, 0.23, 0.034]], 0.355, 20.332169),
        (Put, halves(), 1.0, 0.059, [[103.9, 0.17, 0.024], [96.9, 0.33, 0.035]], 0.077, 5.978311),
        (Put, Max, 1.0, 0.043, [[91.1, 0.38, 0.012], [92.9, 0.4, 0.006]], 0.147, 10.843921),
    ] {
        let request = pair(right, on, maturity, AMERICAN, rate, assets).correlated(correlation);
        assert_solves(&request, Method::Pde, value, 2e-5 * value);
    }
    let bermudan =
        pair(Call, Max, 2.0, Count(8), 0.05, [[88.5, 0.31, 0.091], [92.8, 0.19, 0.052]]).correlated(0.375);
    assert_solves(&bermudan, Method::Pde, 12.209928, 2.4e-4);
    let Greeks { delta, gamma, vega, rho, .. } = price(&amend!(bermudan, greeks = true)).greeks.unwrap();
    assert_within_a_third_of_a_percent(
        [delta[0], delta[1], gamma[0], gamma[1], vega[0], vega[1], rho].map(|greek| greek.value),
        [0.30599, 0.30201, 0.009913, 0.01382, 38.071, 36.757, 73.131],
    );
}

#[test]
fn an_exchange_option_is_a_put_on_the_ratio() {
    // In units of the first asset, whose yield is then the rate.
    for correlation in [-1.0, 0.3, 0.99, 1.0] {
        let mut exchange = pair(
            Call,
            Basket(vec![1.0, -1.0]),
            1.5,
            AMERICAN,
            0.03,
            [[100.0, 0.35, 0.06], [95.0, 0.2, 0.01]],
        );
        exchange.contract.strike = 0.0;
        let volatility = f64::sqrt(0.35 * 0.35 + 0.2 * 0.2 - 2.0 * correlation * 0.35 * 0.2);
        let put = single(Put, 100.0, 1.5, AMERICAN, 0.06, asset(95.0, volatility, 0.01));
        let exchange = exchange.correlated(correlation);
        assert_solves(&exchange, Method::Pde, price(&put.clone().within(1e-6)).price, 1e-6);
        assert_within_a_third_of_a_percent([greeks(&exchange)[4]], [greeks(&put)[4]]);
    }
}

#[test]
fn gamma_at_a_correlation_of_one_is_the_limit_of_those_below() {
    let basket =
        pair(Put, Basket(vec![0.5, 0.5]), 1.0, AMERICAN, 0.05, [[100.0, 0.3, 0.0], [100.0, 0.2, 0.0]]);
    let [at, near] = [1.0, 0.999].map(|correlation| greeks(&basket.clone().correlated(correlation)));
    assert!(at.iter().zip(near).all(|(at, near)| (at / near - 1.0).abs() < 0.01), "{at:?} against {near:?}");
}

#[test]
fn a_worthless_second_asset_leaves_dividends_and_curves_to_the_first() {
    let curve = Volatility::Curve(points(&[(0.3, 0.4), (1.0, 0.3)]));
    let mut first = paying(modelled(100.0, curve), &[(0.25, 3.0), (1.0, 2.0)]);
    first.dividends.push(Dividend::proportional(0.5, 0.04));
    for (right, exercise) in
        [(Call, AMERICAN), (Put, AMERICAN), (Put, Count(4)), (Put, Exercise::American { from: 0.6 })]
    {
        let mut alone = option(right, 1.0, exercise, 0.0, first.clone());
        alone.market.rate = Rate::Curve(points(&[(0.4, 0.08), (1.0, 0.05)]));
        let both = changed(&alone, |both| {
            both.market.assets.push(paying(asset(1.0, 0.2, 0.0), &[(0.7, 0.02)]));
            both.contract.on = Max;
        });
        assert_holds(&both.correlated(0.5), price(&alone.within(1e-5)).price, 1e-5);
    }
}

#[test]
fn holding_is_worth_the_contract_that_is_left() {
    let basket =
        pair(Put, Basket(vec![0.5, 0.5]), 2.0, AMERICAN, 0.06, [[100.0, 0.3, 0.0], [100.0, 0.2, 0.02]]);
    let skewed =
        |exercise| single(Put, 100.0, 2.0, exercise, 0.06, heston(100.0, 0.0, [0.04, 2.0, 0.05, 0.6, -0.7]));
    for today in [basket.correlated(0.6), skewed(AMERICAN), skewed(European)] {
        let is_heston = today.market.assets.len() == 1;
        let moments =
            [0.0, 0.7, 1.997].into_iter().flat_map(|time| [50.0, 97.0, 112.0].map(|spot| (time, spot)));
        let state = |(time, spot): (f64, f64)| match is_heston {
            true => amend!(State::new(time, vec![spot]), variance = Some(0.07)),
            false => State::new(time, vec![spot, spot + 4.0]),
        };
        let states: Vec<State> = moments.map(state).collect();
        let rule = Job::new(today.clone(), MEMORY).unwrap().fit_rule(&Watch::default()).unwrap();
        for (state, decision) in states.iter().zip(rule.decide(&states, &Watch::default()).unwrap()) {
            let left = changed(&today, |left| {
                left.contract.maturity -= state.time;
                left.market.assets.iter_mut().zip(&state.spots).for_each(|(asset, spot)| asset.spot = *spot);
                if let Volatility::Heston(heston) = &mut left.market.assets[0].volatility {
                    heston.variance = 0.07;
                }
            });
            let value = price(&left).price;
            assert!((decision.continuation - value).abs() < 5e-3, "{state:?}: {decision:?} against {value}");
            assert_eq!(decision.exercise, value > 0.0 && value == decision.payoff, "{state:?}: {decision:?}");
        }
    }
}

#[test]
fn auto_samples_where_that_is_sooner_or_the_only_way() {
    let method = |request: Request| Job::new(request, MEMORY).unwrap().compare(1).0;
    let dated = |dates| pair(Call, Max, 3.0, Count(dates), 0.05, [[100.0, 0.2, 0.1]; 2]);
    assert_eq!(method(dated(9).within(1.0)), Method::Pde);
    assert_eq!(method(dated(5000)), Method::Pde);
    let dividends: Vec<_> = (1..=1000).map(|k| (0.002_93 * f64::from(k), 0.01)).collect();
    let paid = changed(&dated(4), |paid| paid.market.assets[0] = paying(asset(100.0, 0.2, 0.0), &dividends));
    assert_eq!(method(paid.within(2.0)), Method::Ls);
    let cev = Volatility::Cev { volatility: 0.2, beta: 0.5 };
    assert_eq!(method(changed(&dated(9), |skewed| skewed.market.assets[0].volatility = cev)), Method::Ls);
}

#[test]
fn without_time_it_gives_its_first_grid_and_it_can_be_cancelled() {
    let (job, watch) = (Job::new(max_call(2), MEMORY).unwrap(), Watch::default());
    watch.hurry();
    let Valuation { price, interval, converged, .. } = job.price(&watch).unwrap();
    assert!(!converged && (price - 13.9018).abs() < 0.5 && interval.low < 13.9018 && 13.9018 < interval.high);
    watch.cancel();
    assert_eq!(job.price(&watch).err(), Some(Stopped::Cancelled));
}

fn correlations() -> impl Strategy<Value = f64> {
    prop_oneof![3 => -0.9..0.9, 1 => select(&[-0.99, 0.99])]
}

proptest! {
    #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn hestons_grid_holds_its_integral(
        right in select(&[Call, Put]),
        (maturity, spot) in (0.1..4.0, 85.0..115.0),
        parameters in (0.01..0.2, 0.3..5.0, 0.02..0.2, 0.1..1.2, correlations()),
    ) {
        let request = single(right, 100.0, maturity, European, 0.03, heston(spot, 0.01, parameters.into()));
        let (by_grid, by_integral) = (price(&request.clone().by(Method::Pde).within(0.01)), price(&request));
        prop_assert!(by_grid.converged && overlap(&by_grid, &by_integral), "{by_grid:?}\n{by_integral:?}");
    }

    #[test]
    fn the_maximum_and_the_minimum_add_up_to_both_assets(
        right in select(&[Call, Put]),
        (maturity, correlation) in (0.1..4.0, correlations()),
        assets in prop::array::uniform2((80.0..120.0, 0.1..0.6, 0.0..0.08).prop_map(<[f64; 3]>::from)),
    ) {
        let [max, min] = [Max, Min].map(|on| price(&pair(right, on, maturity, European, 0.03, assets).correlated(correlation)).interval);
        let alone = assets.map(|[spot, volatility, dividend_yield]| price(&single(right, 100.0, maturity, European, 0.03, asset(spot, volatility, dividend_yield))).price);
        prop_assert!((max.low + min.low..=max.high + min.high).contains(&(alone[0] + alone[1])), "{max:?} {min:?} {alone:?}");
    }
}
