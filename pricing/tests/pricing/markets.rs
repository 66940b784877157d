//! Curves, cash dividends and exercise windows, by every sampled method.

use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::support::*;

fn points(quotes: &[(f64, f64)]) -> Vec<Point> {
    quotes.iter().map(|&(time, value)| Point { time, value }).collect()
}

fn paying(asset: Asset, dividends: &[(f64, f64)]) -> Asset {
    amend!(asset, dividends = dividends.iter().map(|&(time, amount)| Dividend::cash(time, amount)).collect())
}

/// `pde` shares the description of the market with the sampled methods, and nothing else.
fn by_pde(request: &Request) -> f64 {
    price(&request.clone().by(Method::Pde)).price
}

#[track_caller]
fn assert_all_hold(request: Request, value: f64) {
    for method in METHODS {
        let share = if method == Method::Ls { 0.01 } else { 0.04 };
        assert_holds(&request.clone().by(method).within(share * value), value, 3e-4 * value);
    }
}

/// The values are from QuantLib's finite differences, checked against a tree.
#[test]
fn every_method_holds_the_desk_values() {
    let put = |exercise, rate, asset| single(Put, 100.0, 1.0, exercise, rate, asset);
    let twice = paying(asset(100.0, 0.25, 0.0), &[(0.25, 2.0), (0.75, 2.0)]);
    assert_all_hold(put(Exercise::ANY_TIME, 0.04, twice), 10.05793);
    let on_a_date = paying(asset(80.0, 0.2, 0.0), &[(0.5, 4.0)]);
    assert_all_hold(put(Exercise::Times(vec![0.5, 1.0]), 0.06, on_a_date), 21.441441);
    assert_all_hold(put(Exercise::American { from: 0.75 }, 0.08, asset(80.0, 0.2, 0.0)), 15.93473);

    let mut request = put(Exercise::ANY_TIME, 0.05, asset(95.0, 0.2, 0.0));
    let mut falling = request.clone();
    falling.market.rate = Rate::Curve(points(&[(0.5, 0.08), (1.0, 0.04)]));
    assert_all_hold(falling, 8.324669);
    request.market.assets[0].volatility =
        Volatility::Curve(points(&[(0.25, 0.45), (1.0, 0.283_945_417_290_013_66)]));
    assert_all_hold(request, 12.12809);
}

#[test]
fn dividends_are_right_at_their_edges() {
    let stock = asset(100.0, 0.3, 0.0);
    for (right, exercise, dividends) in [
        // Exercise a moment before the dividend, even one at the maturity; and never, for a Bermudan.
        (Call, Exercise::ANY_TIME, vec![(0.4, 6.0), (1.0, 9.0)]),
        (Call, Exercise::Count(2), vec![(0.5, 6.0)]),
        // The window opens after the drop.
        (Call, Exercise::American { from: 0.5 }, vec![(0.5, 10.0)]),
        // Due now, and often more than the price.
        (Put, Exercise::Count(4), vec![(0.0, 5.0), (0.6, 90.0)]),
        // Thinned dates keep the last one before a dividend.
        (Call, Exercise::Count(1000), vec![(0.3337, 8.0)]),
    ] {
        let request = single(right, 95.0, 1.0, exercise, 0.04, paying(stock.clone(), &dividends));
        assert_all_hold(request.clone(), by_pde(&request));
    }
}

#[test]
fn a_stretch_without_variance_is_crossed() {
    let mut request = single(Put, 100.0, 1.0, Exercise::Count(8), 0.06, asset(100.0, 0.0, 0.0));
    let still = 0.3 * f64::sqrt(0.5);
    request.market.assets[0].volatility =
        Volatility::Curve(points(&[(0.25, 0.3), (0.5, still), (1.0, 0.25)]));
    assert_all_hold(request.clone(), by_pde(&request));
}

/// Assets that move as one make a one-asset option of each shape.
#[test]
fn several_assets_take_curves_and_dividends() {
    let mut stock = paying(asset(100.0, 0.0, 0.01), &[(0.3, 4.0), (0.8, 4.0)]);
    stock.volatility = Volatility::Curve(points(&[(0.5, 0.35), (1.0, 0.28)]));
    for (right, on) in
        [(Call, Underlying::Max), (Put, Underlying::Min), (Call, Underlying::Basket(vec![1.5, -0.5]))]
    {
        let mut one = single(right, 100.0, 1.0, Exercise::ANY_TIME, 0.0, stock.clone());
        one.market.rate = Rate::Curve(points(&[(0.5, 0.03), (1.0, 0.05)]));
        let mut two = one.clone().correlated(1.0);
        (two.contract.on, two.market.assets) = (on, vec![stock.clone(); 2]);
        assert_all_hold(two, by_pde(&one));
    }
}

#[test]
fn a_geometric_mean_takes_curves() {
    // Independent assets with the same curve: the mean has half the variance, and a yield of a quarter of it.
    let stock =
        amend!(asset(100.0, 0.0, 0.0), volatility = Volatility::Curve(points(&[(0.5, 0.4), (1.0, 0.3)])));
    let mean = request(Call, Underlying::Geometric, 100.0, 1.0, Exercise::European, 0.05, vec![stock; 2]);
    let same = single(Call, 100.0, 1.0, Exercise::European, 0.05, asset(100.0, 0.045f64.sqrt(), 0.0225));
    assert_all_hold(mean, price(&same).price);
}

#[test]
fn a_sampled_rule_tells_the_two_sides_of_a_dividend_apart() {
    let request =
        single(Call, 100.0, 1.0, Exercise::ANY_TIME, 0.03, paying(asset(100.0, 0.2, 0.0), &[(0.5, 8.0)]));
    let states = [0.25, 0.5 - 1e-4, 0.5, 0.75].map(|time| State::new(time, vec![125.0]));
    let [sampled, exact] = [Method::Ls, Method::Pde].map(|method| {
        let rule = Job::new(request.clone().by(method), MEMORY).unwrap().fit_rule(&Watch::default()).unwrap();
        rule.decide(&states, &Watch::default()).unwrap()
    });
    // A moment before the dividend, holding leaves a call on 117. After it, the call is one on 125 without dividends.
    for ((sampled, exact), wanted) in sampled.iter().zip(&exact).zip([false, true, false, false]) {
        assert!((sampled.continuation - exact.continuation).abs() < 0.15, "{sampled:?} {exact:?}");
        assert_eq!((sampled.exercise, exact.exercise), (wanted, wanted));
    }
    let european = price(&single(Call, 100.0, 0.5, Exercise::European, 0.03, asset(117.0, 0.2, 0.0))).price;
    assert!((exact[1].continuation - european).abs() < 0.01 && sampled[2].continuation > 26.0, "{exact:?}");
}
