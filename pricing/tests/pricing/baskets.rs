//! European baskets and spreads by quadrature, against independent values and the other methods.

use Exercise::European;
use Right::{Call, Put};
use snell_pricing::*;

use crate::pde::points;
use crate::support::*;

/// On assets at 100 without yields.
fn basket(
    right: Right,
    weights: &[f64],
    strike: f64,
    maturity: f64,
    volatilities: &[f64],
    rho: f64,
) -> Request {
    let assets = volatilities.iter().map(|volatility| asset(100.0, *volatility, 0.0)).collect();
    request(right, Underlying::Basket(weights.to_vec()), strike, maturity, European, 0.03, assets)
        .correlated(rho)
}

/// A spread on three assets with curves, a proportional dividend and a future.
fn desk_spread() -> Request {
    let mut request = basket(Put, &[0.7, 0.5, -0.6], 55.0, 1.5, &[0.3, 0.2, 0.25], 0.0);
    let rows = [[1.0, 0.3, 0.6], [0.3, 1.0, -0.2], [0.6, -0.2, 1.0]];
    request.market.correlation = Some(Correlation::Matrix(rows.map(Vec::from).into()));
    request.market.rate = Rate::Curve(points(&[(0.5, 0.06), (1.5, 0.04)]));
    let assets = &mut request.market.assets;
    assets[0].volatility = Volatility::Curve(points(&[(0.4, 0.4), (2.0, 0.3)]));
    assets[0].dividend_yield = 0.02;
    assets[1].dividends = vec![Dividend::proportional(0.6, 0.03)];
    assets[2].future = true;
    request
}

#[test]
fn prices_match_a_dense_trapezoidal_rule() {
    // Black's formula for the first asset given the others, on a fine grid of their normals.
    for (weights, strike, maturity, volatilities, rho, call) in [
        (&[1.0, -1.0][..], 5.0, 1.0, &[0.3, 0.2][..], 0.99, 2.625005206),
        (&[0.5, 0.5], 100.0, 1.0, &[0.3, 0.2], -0.99, 3.730773373),
        (&[1.0, -1.0], -20.0, 3.0, &[0.4, 0.5], 0.3, 47.142708502),
        (&[0.4, 0.3, 0.3], 100.0, 1.0, &[0.4, 0.2, 0.3], 0.5, 11.646098571),
        (&[0.4, 0.3, 0.3], 220.0, 1.0, &[0.4, 0.2, 0.3], 0.0, 0.004091699),
        (&[0.4, 0.3, 0.3], 100.0, 10.0, &[0.6, 0.3, 0.5], 0.3, 52.12454707),
        (&[1.0, -0.6, -0.4], 0.0, 0.02, &[0.4, 0.35, 0.3], 0.9, 0.914251203),
        (&[0.4, 0.2, 0.2, 0.2], 90.0, 2.0, &[0.5, 0.2, 0.3, 0.25], -0.1, 19.085512692),
    ] {
        let put = call - 100.0 * weights.iter().sum::<f64>() + strike * f64::exp(-0.03 * maturity);
        for (right, value) in [(Call, call), (Put, put)] {
            let request = basket(right, weights, strike, maturity, volatilities, rho);
            let Valuation { method, interval, .. } = assert_holds(&request, value, 1e-8);
            assert_eq!((method, interval.kind), (Method::Integral, IntervalKind::Numerical));
            assert!(interval.width() <= (2.01e-4 * value).max(1e-5), "{interval:?}");
            assert_holds(&request.within(1e-6), value, 1e-8);
        }
    }
}

#[test]
fn identical_assets_are_one_asset() {
    let alone = price(&single(Call, 110.0, 2.0, European, 0.03, asset(100.0, 0.3, 0.0))).price;
    let valuation = assert_holds(&basket(Call, &[0.0625; 16], 110.0, 2.0, &[0.3; 16], 1.0), alone, 0.0);
    assert!((valuation.price - alone).abs() < 1e-9 && valuation.method == Method::Integral, "{valuation:?}");
}

#[test]
fn curves_and_dividends_give_the_sampled_price_and_theta() {
    let request = amend!(desk_spread(), greeks = true);
    let (solved, sampled) = (price(&request), price(&request.by(Method::Ls)));
    let Interval { low, high, .. } = sampled.interval;
    assert!(solved.method == Method::Integral && high - low < 1.01e-3 * high);
    assert!(low <= solved.price && solved.price <= high, "{solved:?} against {sampled:?}");
    let [solved, sampled] = [solved, sampled].map(|valuation| valuation.greeks.unwrap().theta);
    assert!((sampled.value / solved.value - 1.0).abs() < 0.03, "{solved:?} against {sampled:?}");
}

#[test]
fn every_greek_matches_differences_of_prices() {
    let risk = vec![Risk::CrossGamma, Risk::Correlation, Risk::VegaBuckets, Risk::RhoBuckets, Risk::Yield];
    let greeks = price(&amend!(desk_spread(), risk = risk)).greeks.unwrap();
    let value = |change: &dyn Fn(&mut Market)| {
        let mut request = desk_spread().within(1e-8);
        change(&mut request.market);
        price(&request).price
    };
    let slope = |change: &dyn Fn(&mut Market, f64)| {
        (value(&|market| change(market, 1e-3)) - value(&|market| change(market, -1e-3))) / 2e-3
    };
    let gamma = |i: usize, j: usize| {
        let at = |a: f64, b: f64| {
            value(&|market| [(i, a), (j, b)].into_iter().for_each(|(k, h)| market.assets[k].spot += h))
        };
        (at(0.5, 0.5) + at(-0.5, -0.5)) - at(0.5, -0.5) - at(-0.5, 0.5)
    };
    let rates = |early: f64, late: f64| Rate::Curve(points(&[(0.5, 0.06 + early), (1.5, 0.04 + late)]));
    let curve = |early: f64| Volatility::Curve(points(&[(0.4, 0.4 + early), (2.0, 0.3)]));
    let correlate = |market: &mut Market, h: f64| {
        let Some(Correlation::Matrix(rows)) = &mut market.correlation else { unreachable!() };
        (rows[0][2], rows[2][0]) = (0.6 + h, 0.6 + h);
    };
    let later =
        amend!(desk_spread().within(1e-8), scenarios = vec![amend!(Scenario::default(), time_shift = 1e-4)]);
    for (name, greek, wanted) in [
        ("delta", greeks.delta[1], slope(&|market, h| market.assets[1].spot += h)),
        ("gamma", greeks.gamma[2], gamma(2, 2)),
        ("cross-gamma", greeks.cross_gamma.unwrap()[0][2], gamma(0, 2)),
        (
            "vega",
            greeks.vega[2],
            slope(&|market, h| market.assets[2].volatility = Volatility::Flat(0.25 + h)),
        ),
        (
            "vega bucket",
            greeks.vega_buckets.unwrap()[0][0],
            slope(&|market, h| market.assets[0].volatility = curve(h)),
        ),
        ("rho", greeks.rho, slope(&|market, h| market.rate = rates(h, h))),
        ("rho bucket", greeks.rho_buckets.unwrap()[1], slope(&|market, h| market.rate = rates(0.0, h))),
        (
            "yield",
            greeks.dividend_yield.unwrap()[0],
            slope(&|market, h| market.assets[0].dividend_yield += h),
        ),
        ("correlation", greeks.correlation.unwrap()[0][2], slope(&correlate)),
        ("theta", greeks.theta, changes(&price(&later))[0].value / 1e-4),
    ] {
        assert!((greek.value / wanted - 1.0).abs() < 1e-3, "{name}: {greek:?} against {wanted}");
    }
}

#[test]
fn another_method_takes_over_where_one_factor_drives_both_sides() {
    // Both are 100 e^(0.4z − 0.08) − 100 e^(0.2z − 0.02), by a fine grid of z.
    let (value, two) = (7.6032787, basket(Call, &[1.0, -1.0], 1.0, 1.0, &[0.4, 0.2], 1.0));
    assert_eq!(assert_holds(&two, value, 1e-6).method, Method::Pde);
    let three = basket(Call, &[1.0, -0.5, -0.5], 1.0, 1.0, &[0.4, 0.2, 0.2], 1.0).within(0.1);
    let sampled = assert_holds(&amend!(three.clone(), greeks = true), value, 1e-6);
    assert!(
        sampled.method == Method::Ls && sampled.warnings.is_empty() && sampled.greeks.is_some(),
        "{sampled:?}"
    );
    assert!(assert_holds(&three.by(Method::Integral), value, 1e-6).warnings[0].contains("ls gave the price"));
}

#[test]
fn holding_is_worth_the_contract_that_is_left() {
    let (weights, volatilities) = ([0.5, 0.3, 0.2], [0.3, 0.2, 0.4]);
    let job = Job::new(basket(Put, &weights, 100.0, 2.0, &volatilities, 0.4), MEMORY).unwrap();
    let (rule, state) = (job.fit_rule(&Watch::default()).unwrap(), State::new(0.5, vec![100.0; 3]));
    let decision = &rule.decide(&[state], &Watch::default()).unwrap()[0];
    assert!(!decision.exercise && rule.method() == Method::Integral);
    assert_holds(
        &basket(Put, &weights, 100.0, 1.5, &volatilities, 0.4).by(Method::Ls),
        decision.continuation,
        0.0,
    );
}

#[test]
fn integral_names_the_basket_that_it_cannot_take() {
    let mut with_cash = desk_spread();
    with_cash.market.assets[0].dividends = vec![Dividend::cash(0.5, 1.0)];
    let mut bermudan = desk_spread();
    bermudan.contract.exercise = Exercise::Count(4);
    let large = basket(Call, &[0.05; 17], 100.0, 1.0, &[0.3; 17], 0.5);
    for (request, cause) in
        [(with_cash, "cash dividends"), (bermudan, "early exercise"), (large, "more than 16")]
    {
        let refusal = Job::new(request.by(Method::Integral), MEMORY).err().expect("the request was accepted");
        assert!(
            refusal.errors[0].field == "method" && refusal.errors[0].message.contains(cause),
            "{refusal}"
        );
    }
}
