//! Chains: prices at known volatilities give them back, and a made-up market is found again from its noisy quotes.

use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::support::*;

fn solve(request: ChainRequest) -> Result<ChainValuation, Refusal> {
    Chain::new(request)?.solve(Duration::from_secs(600), &Watch::default()).unwrap()
}

fn market(rate: f64, asset: &Asset) -> Market {
    Market { rate: Rate::Flat(rate), assets: vec![asset.clone()], correlation: None }
}

fn quote(right: Right, strike: f64, maturity: f64, price: f64) -> Quote {
    Quote { right, strike, maturity, bid: price, ask: price }
}

fn quarterly(first: f64, amount: f64) -> Vec<Dividend> {
    (0..12).map(|quarter| Dividend::cash(first + 0.25 * f64::from(quarter), amount)).collect()
}

#[test]
fn accurate_prices_give_back_their_volatilities_and_greeks() {
    let mut rng = StdRng::seed_from_u64(0);
    let (mut answered, cases) = (0, 150);
    for case in 0..cases {
        let mut draw = |low: f64, high: f64| rng.random_range(low..high);
        let dividends = if case % 5 == 0 { vec![] } else { quarterly(draw(0.005, 0.25), draw(0.1, 1.5)) };
        let plain = amend!(asset(100.0, 0.0, draw(0.0, 0.03)), dividends = dividends);
        let (rate, volatility, maturity) = (draw(-0.01, 0.07), draw(-2.3, 0.3).exp(), draw(-4.5, 0.9).exp());
        let strike = 100.0 * (draw(-2.5, 2.5) * volatility * maturity.sqrt()).exp();
        let right = if case % 2 == 0 { Call } else { Put };
        let exercise = if case % 7 == 0 { Exercise::European } else { Exercise::ANY_TIME };
        let at = |volatility: f64, greeks: bool| {
            let asset = amend!(plain.clone(), volatility = Volatility::Flat(volatility));
            price(
                &amend!(single(right, strike, maturity, exercise.clone(), rate, asset), greeks = greeks)
                    .within(2e-5),
            )
        };
        let (spread, mid) = (draw(0.001, 0.03), at(volatility, true));
        let (low, high) = (volatility - spread, volatility + spread);
        let quotes = vec![
            quote(right, strike, maturity, mid.price),
            Quote { ask: at(high, false).price, ..quote(right, strike, maturity, at(low, false).price) },
        ];
        let request = amend!(
            ChainRequest::new(market(rate, &plain), quotes),
            american = exercise != Exercise::European
        );
        let (found, greeks) = (solve(request).unwrap().quotes, mid.greeks.unwrap());
        let context = format!("case {case}: {volatility} ± {spread}, {greeks:?}, {found:?}");
        // Under this vega, the prices themselves are too coarse.
        if greeks.vega[0].value > 0.5 {
            answered += 1;
            assert!((found[0].volatility.expect(&context) - volatility).abs() < 1e-4, "{context}");
            assert!((found[1].ask_volatility.expect(&context) - high).abs() < 2e-4, "{context}");
            assert!(found[1].bid_volatility.is_none_or(|bid| (bid - low).abs() < 2e-4), "{context}");
            assert!((found[0].delta.unwrap() - greeks.delta[0].value).abs() < 3e-3, "{context}");
            assert!((found[0].vega.unwrap() / greeks.vega[0].value - 1.0).abs() < 0.07, "{context}");
        }
    }
    assert!(answered > cases * 2 / 3, "{answered}");
}

#[test]
fn each_quote_has_its_status() {
    use QuoteStatus::*;
    for dividends in [vec![], quarterly(0.1, 0.5)] {
        let plain = amend!(asset(100.0, 0.0, 0.0), dividends = dividends);
        let cases = [
            (quote(Put, 100.0, 0.5, 5.0), Ok, false),
            (quote(Put, 200.0, 0.05, 99.0), BelowFloor, true),
            (quote(Put, 200.0, 0.05, 100.0), NoVega, true),
            (quote(Put, 101.0, 0.5, 0.5), BelowFloor, false),
            (quote(Put, 100.0, 0.05, 4.0), Ok, false),
            (quote(Call, 100.0, 0.05, 99.0), AboveCap, false),
            (quote(Call, 300.0, 0.5, 0.0), NoVega, false),
            (quote(Call, 90.0, 0.0, 10.0), Expired, true),
            (quote(Call, 90.0, -0.1, 10.0), Expired, false),
            (quote(Call, -90.0, 0.5, 10.0), Invalid, false),
            (Quote { ask: 4.0, ..quote(Put, 100.0, 0.5, 5.0) }, Invalid, false),
            (quote(Put, 100.0, 0.5, f64::NAN), Invalid, false),
        ];
        let found = solve(ChainRequest::new(market(0.05, &plain), cases.map(|case| case.0).into())).unwrap();
        for ((quote, status, exercise), found) in cases.into_iter().zip(found.quotes) {
            assert_eq!(
                (found.status, found.exercise, found.volatility.is_some()),
                (status, exercise, status == Ok),
                "{quote:?}"
            );
        }
    }
}

#[test]
fn volatilities_reach_ten() {
    // Without a rate, a call is not exercised early: Black's formula gives 100 · (2Φ(9.5 · √0.04 / 2) − 1).
    for dividends in [vec![], vec![Dividend::cash(0.02, 1e-6)]] {
        let market = market(0.0, &amend!(asset(100.0, 0.0, 0.0), dividends = dividends));
        let found = solve(ChainRequest::new(market, vec![quote(Call, 100.0, 0.04, 65.788_775)])).unwrap();
        assert!((found.quotes[0].volatility.unwrap() - 9.5).abs() < 1e-4, "{found:?}");
    }
}

#[test]
fn a_deep_call_is_exercised_only_on_the_eve_of_a_dividend() {
    for (days, exercised) in [(1.0, [true, false]), (2.0, [false, false])] {
        let stock = amend!(asset(100.0, 0.25, 0.0), dividends = vec![Dividend::cash(days / 365.0, 1.0)]);
        let priced = |right, strike| {
            quote(
                right,
                strike,
                0.1,
                price(&single(right, strike, 0.1, Exercise::ANY_TIME, 0.04, stock.clone())).price,
            )
        };
        let quotes = vec![priced(Call, 85.0), priced(Call, 97.0), priced(Put, 85.0), priced(Put, 97.0)];
        let found = solve(ChainRequest::new(market(0.04, &stock), quotes)).unwrap().quotes;
        assert_eq!([found[0].exercise, found[1].exercise], exercised, "{found:?}");
    }
}

#[test]
fn noisy_quotes_give_back_the_skew_and_the_borrow() {
    let borrow = vec![Point { time: 0.25, value: 0.03 }, Point { time: 1.5, value: 0.015 }];
    let plain = amend!(asset(100.0, 0.0, 0.0), dividends = quarterly(0.12, 0.6));
    let truth = amend!(
        plain.clone(),
        volatility = Volatility::Cev { volatility: 0.25, beta: -1.0 },
        yield_curve = borrow
    );
    let value = |asset: &Asset, quote: &Quote| {
        price(
            &single(quote.right, quote.strike, quote.maturity, Exercise::ANY_TIME, 0.045, asset.clone())
                .within(2e-3),
        )
        .price
    };
    let (mut rng, mut quotes) = (StdRng::seed_from_u64(0), vec![]);
    for maturity in [0.1, 0.25, 0.6, 1.5] {
        for (step, right) in (0..25).flat_map(|step| [(step, Call), (step, Put)]) {
            let strike = 100.0 * (0.25 * f64::sqrt(maturity) * (f64::from(step) / 6.0 - 2.4)).exp();
            let fair = value(&truth, &quote(right, strike, maturity, 0.0));
            let half = 0.02 + 0.004 * fair;
            let mid = fair + half * rng.random_range(-0.5..0.5);
            quotes.push(Quote { right, strike, maturity, bid: (mid - half).max(0.0), ask: mid + half });
        }
    }
    let mut stale = quotes.clone();
    (stale[75].bid, stale[75].ask) = (stale[75].bid + 1.0, stale[75].ask + 1.0);
    let fitted =
        solve(amend!(ChainRequest::new(market(0.045, &plain), stale), fit_yield = true, fit_surface = true))
            .unwrap();

    for (point, zero) in fitted.yield_curve.iter().zip([0.03, 0.03, 0.0195, 0.015]) {
        assert!((point.value - zero).abs() < 1e-3, "{:?}", fitted.yield_curve);
    }
    let asset = amend!(plain, yield_curve = fitted.yield_curve);
    let surface = ImpliedSurface::new(fitted.volatility_surface, &asset, &Rate::Flat(0.045));
    let asset = amend!(asset, volatility = Volatility::Implied(surface));
    let outside: Vec<_> =
        quotes.iter().filter(|quote| !(quote.bid..=quote.ask).contains(&value(&asset, quote))).collect();
    assert!(outside.len() <= quotes.len() / 50, "{outside:?}");
}

#[test]
fn one_expiry_gives_a_lasting_yield_only_if_it_is_far_enough_to_tell_one_from_a_stale_spot() {
    // The quotes are of a spot of 100. Then the yield that the fit should go on with, give or take.
    for (years, spot, dividend_yield, doubt) in [(7.0 / 365.0, 100.5, 0.0, 0.002), (2.0, 100.0, 0.03, 0.001)]
    {
        let priced = |(right, strike)| {
            let truth = asset(100.0, 0.25, dividend_yield);
            quote(
                right,
                strike,
                years,
                price(&single(right, strike, years, Exercise::European, 0.04, truth)).price,
            )
        };
        let quotes =
            [96.0, 100.0, 104.0].iter().flat_map(|&strike| [(Call, strike), (Put, strike)].map(priced));
        let request = ChainRequest::new(market(0.04, &asset(spot, 0.0, 0.0)), quotes.collect());
        let curve = solve(amend!(request, american = false, fit_yield = true)).unwrap().yield_curve;
        let [first, last] = [curve[0], curve[1]].map(|point| point.value * point.time);
        assert!((first - dividend_yield * years - f64::ln(spot / 100.0)).abs() < 1e-5, "{curve:?}");
        assert!(((last - first) / (curve[1].time - years) - dividend_yield).abs() < doubt, "{curve:?}");
    }
}

#[test]
fn a_fit_that_the_quotes_cannot_give_is_refused() {
    let refusal = |quotes: Vec<Quote>, fit_yield: bool| {
        let request = ChainRequest::new(market(0.04, &asset(100.0, 0.0, 0.0)), quotes);
        solve(amend!(request, fit_yield = fit_yield, fit_surface = true)).unwrap_err().to_string()
    };
    assert!(refusal(vec![quote(Put, 100.0, 1.0, 8.0)], true).contains("both a call and a put"));
    assert!(refusal(vec![quote(Put, 100.0, 1.0, 0.0)], false).contains("time value"));
    assert!(refusal(vec![quote(Put, 100.0, -1.0, 8.0)], false).contains("have not expired"));
}
