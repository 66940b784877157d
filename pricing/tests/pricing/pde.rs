//! Finite differences, against independent values and against themselves.

use std::sync::Arc;
use std::time::Duration;

use Right::{Call, Put};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use snell_pricing::*;

use crate::support::*;

pub const AMERICAN: Exercise = Exercise::ANY_TIME;

/// Struck at 100.
pub fn option(right: Right, maturity: f64, exercise: Exercise, rate: f64, asset: Asset) -> Request {
    single(right, 100.0, maturity, exercise, rate, asset).by(Method::Pde)
}

pub fn paying(asset: Asset, dividends: &[(f64, f64)]) -> Asset {
    amend!(asset, dividends = dividends.iter().map(|&(time, amount)| Dividend::cash(time, amount)).collect())
}

pub fn modelled(spot: f64, volatility: Volatility) -> Asset {
    amend!(asset(spot, 0.0, 0.0), volatility = volatility)
}

pub fn points(points: &[(f64, f64)]) -> Vec<Point> {
    points.iter().map(|&(time, value)| Point { time, value }).collect()
}

/// The value is held at the default width, and at a tenth of it.
#[track_caller]
fn assert_prices(request: &Request, value: f64, tolerance: f64) {
    let width = (1e-4 * value).max(1e-7 * request.market.assets[0].spot);
    assert!(assert_holds(request, value, tolerance).interval.width() <= 1.01 * width);
    assert_holds(&request.clone().within(width / 10.0), value, tolerance);
}

fn greeks(request: &Request) -> [f64; 5] {
    let Greeks { delta, gamma, vega, rho, theta, .. } =
        price(&amend!(request.clone(), greeks = true)).greeks.unwrap();
    [delta[0], gamma[0], vega[0], rho, theta].map(|greek| greek.value)
}

#[track_caller]
pub fn assert_within_a_third_of_a_percent<const N: usize>(got: [f64; N], wanted: [f64; N]) {
    let close = got.iter().zip(wanted).all(|(got, wanted)| (got - wanted).abs() <= 3e-3 * wanted.abs());
    assert!(close, "{got:?} against {wanted:?}");
}

#[test]
fn american_puts_match_quantlibs_integral_method() {
    // QdFpAmericanEngine, high-precision scheme. The boundary is at a spot of 81.8 in the third.
    for (spot, rate, volatility, maturity, value) in [
        (100.0, 0.08, 0.2, 3.0, 6.93218913),
        (100.0, 0.1, 2.5, 4.0, 86.26971750),
        (82.0, 0.08, 0.2, 3.0, 18.00147583),
        (160.0, 0.05, 0.2, 1.0, 0.03711869),
    ] {
        assert_prices(&option(Put, maturity, AMERICAN, rate, asset(spot, volatility, 0.0)), value, 1e-7);
    }
}

#[test]
fn a_century_is_as_good_as_for_ever() {
    for (volatility, rate) in [(0.2, 0.2), (0.01, 0.1), (0.001, 0.25)] {
        // The perpetual put is exercised at `K p/(1 + p)`, with `p = 2r/σ²`.
        let power: f64 = 2.0 * rate / (volatility * volatility);
        let value = 100.0 / (1.0 + power) * (power / (1.0 + power)).powf(power);
        assert_prices(&option(Put, 100.0, AMERICAN, rate, asset(100.0, volatility, 0.0)), value, 1e-8);
    }
}

#[test]
fn one_dividend_matches_quadrature() {
    // Black and Scholes's value after the drop, or exercise before it, integrated over the spot at the ex-date.
    for (right, exercise, volatility, maturity, dividend, value) in [
        (Call, AMERICAN, 0.3, 1.0, (0.6, 6.0), 11.96540267),
        (Call, AMERICAN, 0.3, 1.0, (1.0, 6.0), 14.23125479),
        (Call, AMERICAN, 0.3, 1.0, (1e-4, 15.0), 6.41728179),
        (Call, AMERICAN, 0.001, 2.0, (1.5, 4.0), 7.22565137),
        (Put, Exercise::European, 0.3, 1.0, (1.0, 6.0), 12.39271343),
        (Put, Exercise::European, 0.4, 2.0, (1.0, 80.0), 65.17336302),
        (Put, Exercise::European, 0.4, 2.0, (1.0, 150.0), 86.19704962),
        (Put, Exercise::European, 2.0, 6.0, (1.0, 20.0), 73.22832484),
        (Call, Exercise::European, 2.0, 6.0, (1.0, 20.0), 87.55577547),
    ] {
        let asset = paying(asset(100.0, volatility, 0.0), &[dividend]);
        assert_prices(&option(right, maturity, exercise, 0.05, asset), value, 1e-7);
    }
}

#[test]
fn dividends_windows_and_curves_match_quantlibs_finite_differences() {
    let twice = paying(asset(100.0, 0.25, 0.0), &[(0.25, 2.0), (0.75, 2.0)]);
    assert_prices(&option(Put, 1.0, AMERICAN, 0.04, twice), 10.05793, 2e-5);
    let on_a_date = paying(asset(80.0, 0.2, 0.0), &[(0.5, 4.0)]);
    assert_prices(&option(Put, 1.0, Exercise::Count(2), 0.06, on_a_date), 21.441441, 1e-5);
    assert_prices(
        &option(Put, 1.0, Exercise::American { from: 0.75 }, 0.08, asset(80.0, 0.2, 0.0)),
        15.93473,
        2e-5,
    );
    assert_prices(&option(Put, 0.5, Exercise::Count(10), 0.03, asset(165.0, 0.2, 0.0)), 0.0005815691, 1e-6);

    let mut falling_rates = option(Put, 1.0, AMERICAN, 0.0, asset(95.0, 0.2, 0.0));
    falling_rates.market.rate = Rate::Curve(points(&[(0.5, 0.08), (1.0, 0.04)]));
    assert_prices(&falling_rates, 8.324669, 1e-3);
    let calming = Volatility::Curve(points(&[(0.25, 0.45), (1.0, 0.28394541729001366)]));
    assert_prices(&option(Put, 1.0, AMERICAN, 0.05, modelled(95.0, calming)), 12.12809, 1e-3);
}

#[test]
fn negative_rates_give_two_boundaries() {
    let put = |spot| option(Put, 3.0, AMERICAN, -0.02, asset(spot, 0.1, -0.05));
    assert_prices(&put(30.0), 71.34177, 2e-5);
    assert_eq!(price(&put(60.0)).price, 40.0);
    // A trinomial lattice of 12,000 steps. The tolerance is its change from 6,000.
    for (spot, lattice, tolerance) in
        [(38.0, 62.285316, 7e-6), (42.0, 58.026920, 1.2e-5), (95.0, 6.820086, 1.3e-4)]
    {
        assert_prices(&put(spot), lattice, tolerance);
        // The call with spot and strike, and rate and yield, exchanged is worth the same.
        let call = single(Call, spot, 3.0, AMERICAN, -0.05, asset(100.0, 0.1, -0.02)).by(Method::Pde);
        assert_prices(&call, price(&put(spot).within(1e-5)).price, 1e-5);
    }
}

#[test]
fn rho_beside_the_lower_of_two_boundaries_matches_differences_of_prices() {
    let put = |rate| option(Put, 3.0, AMERICAN, rate, asset(43.4, 0.1, -0.05));
    let value = |rate| price(&put(rate).within(2e-6)).price;
    assert_within_a_third_of_a_percent(
        [greeks(&put(-0.02))[3]],
        [(value(-0.01998) - value(-0.02002)) / 4e-5],
    );
}

#[test]
fn a_proportional_dividend_scales_the_spot() {
    let share = |spot, dividends| amend!(asset(spot, 0.3, 0.0), dividends = dividends);
    let black = |right, maturity, spot| {
        price(&single(right, 100.0, maturity, Exercise::European, 0.05, share(spot, vec![]))).price
    };
    let paid = |time| share(100.0, vec![Dividend::proportional(time, 0.08)]);
    assert_prices(&option(Put, 1.0, Exercise::European, 0.05, paid(0.4)), black(Put, 1.0, 92.0), 1e-9);
    // An American call is exercised just before a drop at its maturity, and a put just after one that is due at once.
    assert_prices(&option(Call, 1.0, AMERICAN, 0.05, paid(1.0)), black(Call, 1.0, 100.0), 1e-9);
    let dropped =
        price(&option(Put, 1.0, AMERICAN, 0.05, share(92.0, vec![])).by(Method::Integral).within(1e-6));
    assert_prices(&option(Put, 1.0, AMERICAN, 0.05, paid(1e-7)), dropped.price, 1e-5);
    // Cash that is paid before the fraction is cash paid after it, scaled.
    let both = |cash| {
        let mut dividends = vec![Dividend::proportional(0.5, 0.2), cash];
        dividends.sort_by(|a, b| a.time.total_cmp(&b.time));
        option(Call, 1.0, Exercise::European, 0.0, share(130.0, dividends))
    };
    assert_prices(
        &both(Dividend::cash(0.5 - 1e-7, 5.0)),
        price(&both(Dividend::cash(0.5, 4.0)).within(1e-5)).price,
        1e-5,
    );
}

#[test]
fn a_large_grid_keeps_the_time_limit() {
    let dividends: Vec<_> = (1..=1000).map(|k| (0.002_93 * f64::from(k), 0.01)).collect();
    let request = option(Put, 3.0, Exercise::Count(5000), 0.08, paying(asset(100.0, 0.2, 0.0), &dividends));
    let watch = Watch::default();
    watch.hurry();
    let hurried = Job::new(amend!(request.clone(), greeks = true), MEMORY).unwrap().price(&watch).unwrap();
    let (full, Interval { low, high, .. }) = (price(&request).price, hurried.interval);
    assert!(!hurried.converged && hurried.greeks.is_none() && low < full && full < high, "{hurried:?}");
    assert!((hurried.price / full - 1.0).abs() < 0.01, "{hurried:?} against {full}");
}

#[test]
fn cev_matches_the_noncentral_chi_squared_formula() {
    for (beta, right, value) in [
        (-2.0, Put, 16.39063310),
        (-0.5, Call, 29.84059345),
        (0.0, Put, 15.18687922),
        (0.5, Call, 28.75502200),
        (0.9, Put, 14.45387084),
    ] {
        let asset = modelled(100.0, Volatility::Cev { volatility: 0.4, beta });
        assert_prices(
            &single(right, 95.0, 2.0, Exercise::European, 0.05, asset).by(Method::Pde),
            value,
            1e-7,
        );
    }
}

#[test]
fn american_puts_under_skew_match_other_schemes() {
    let cev = |spot, volatility, beta| modelled(spot, Volatility::Cev { volatility, beta });
    assert_prices(&option(Put, 1.0, AMERICAN, 0.05, cev(100.0, 0.25, 0.5)), 7.94359, 1e-4);
    assert_prices(&option(Put, 3.0, AMERICAN, 0.08, cev(90.0, 0.3, 0.0)), 15.22758, 1e-4);
    // Explicit steps on 1,600 cells of `ln S`, extrapolated.
    let values = vec![vec![0.45, 0.25, 0.2], vec![0.35, 0.3, 0.15]];
    let surface = Surface { times: vec![0.25, 0.75], spots: vec![70.0, 100.0, 130.0], values };
    let asset = modelled(100.0, Volatility::Local(Arc::new(surface)));
    assert_prices(&option(Put, 1.0, AMERICAN, 0.05, asset), 8.778563, 2e-5);
}

#[test]
fn a_spell_without_variance_only_carries() {
    // With no noise in the first half year, the put is the one that starts then at the forward.
    let late = Volatility::Curve(points(&[(0.5, 0.0), (1.5, 0.06f64.sqrt())]));
    let later =
        price(&option(Put, 1.0, AMERICAN, 0.05, asset(100.0 * 0.025f64.exp(), 0.3, 0.0)).within(1e-5));
    assert_prices(
        &option(Put, 1.5, AMERICAN, 0.05, modelled(100.0, late)),
        later.price * (-0.025f64).exp(),
        1e-5,
    );
}

#[test]
fn five_thousand_dates_are_all_but_american() {
    let dates = (0..5000).map(|k| 3.0 * (f64::from(k) / 4999.0).powf(1.2)).collect();
    let valuation = price(&put(Exercise::Times(dates)).by(Method::Pde));
    // Fifty even dates lose 0.05, and the loss goes as the gap.
    assert!(valuation.converged && (3e-4..7e-4).contains(&(6.93218913 - valuation.price)), "{valuation:?}");
}

#[test]
fn the_loss_to_dense_dates_goes_as_their_gap() {
    let loss = |dates| 6.93218913 - price(&put(Exercise::Count(dates)).by(Method::Pde).within(2e-5)).price;
    assert!((loss(500) / loss(2000) - 4.0).abs() < 0.1, "{} and {}", loss(500), loss(2000));
}

#[test]
fn greeks_match_differences_of_quantlibs_prices() {
    let at_the_money = option(Put, 1.0, AMERICAN, 0.05, asset(100.0, 0.25, 0.01));
    assert_within_a_third_of_a_percent(
        greeks(&at_the_money),
        [-0.4141, 0.01725, 38.00247, -34.5067, -3.32018],
    );
    let put = |spot| option(Put, 3.0, AMERICAN, 0.08, asset(spot, 0.2, 0.0));
    assert_within_a_third_of_a_percent(
        greeks(&put(82.5)),
        [-0.957818, 0.056940, 5.56725, -5.90495, -0.028112],
    );
    assert_eq!(greeks(&put(81.0)), [-1.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn the_greeks_of_a_geometric_mean_match_differences_of_its_prices() {
    let mean = |spot: f64, volatility: f64| {
        let assets = vec![asset(spot, volatility, 0.02), asset(95.0, 0.2, 0.0)];
        request(Put, Underlying::Geometric, 100.0, 1.0, Exercise::Count(4), 0.05, assets)
            .correlated(0.3)
            .by(Method::Pde)
    };
    let value = |spot, volatility| price(&mean(spot, volatility).within(1e-5)).price;
    let [delta, _, vega, ..] = greeks(&mean(100.0, 0.4));
    let wanted = [value(100.5, 0.4) - value(99.5, 0.4), (value(100.0, 0.405) - value(100.0, 0.395)) / 0.01];
    assert_within_a_third_of_a_percent([delta, vega], wanted);
}

#[test]
fn holding_is_worth_the_contract_that_is_left() {
    let left = |exercise: &Exercise, now: f64, spot: f64| {
        let dividends: Vec<_> =
            [(0.5, 3.0), (1.5, 3.0)].into_iter().filter(|d| d.0 > now).map(|d| (d.0 - now, d.1)).collect();
        let exercise = match exercise {
            Exercise::Times(dates) => {
                Exercise::Times(dates.iter().filter(|t| **t > now).map(|t| t - now).collect())
            }
            other => other.clone(),
        };
        option(Put, 2.0 - now, exercise, 0.08, paying(asset(spot, 0.25, 0.0), &dividends))
    };
    for exercise in [AMERICAN, Exercise::Times(vec![0.5, 1.0, 1.7, 2.0])] {
        let rule =
            Job::new(left(&exercise, 0.0, 100.0), MEMORY).unwrap().fit_rule(&Watch::default()).unwrap();
        let moments = [1.99, 0.0, 0.5, 1.7, 0.83, 1.49].into_iter();
        let states = moments.flat_map(|time| [2.0, 60.0, 99.0, 130.0, 1e4].map(|spot| (time, spot)));
        let states: Vec<_> = states.map(|(time, spot)| State::new(time, vec![spot])).collect();
        for (state, decision) in states.iter().zip(rule.decide(&states, &Watch::default()).unwrap()) {
            let value = price(&left(&exercise, state.time, state.spots[0]).within(1e-4)).price;
            assert!((decision.continuation - value).abs() < 1e-3, "{state:?}: {decision:?} against {value}");
            if exercise == AMERICAN {
                assert_eq!(
                    decision.exercise,
                    value > 0.0 && value == decision.payoff,
                    "{state:?}: {decision:?}"
                );
            }
        }
    }
}

#[test]
fn without_time_it_gives_its_first_interval() {
    let mut request = put(AMERICAN).by(Method::Pde).within(1e-7);
    request.accuracy.time_limit = Duration::from_millis(1);
    let watch = Watch::default();
    watch.hurry();
    let Valuation { interval, converged, .. } = Job::new(request, MEMORY).unwrap().price(&watch).unwrap();
    assert!(!converged && interval.low < 6.93218913 && 6.93218913 < interval.high && interval.width() < 0.01);
}

/// Calls and puts of every style in flat markets, with up to three dividends.
fn requests() -> impl Strategy<Value = Request> {
    let dividends = prop::collection::vec((0.01..1.0, 0.1..8.0), 0..=3);
    let market = (70.0..140.0, 0.05..0.8, -0.03..0.08, -0.03..0.1);
    (select(&[Call, Put]), 0.02..4.0, 0..4, 2..20usize, market, dividends).prop_map(
        |(right, maturity, style, dates, (spot, volatility, dividend_yield, rate), dividends)| {
            let exercise = match style {
                0 => Exercise::Count(dates),
                1 => Exercise::American { from: maturity / dates as f64 },
                _ => AMERICAN,
            };
            let dividends: Vec<_> =
                dividends.iter().map(|(share, amount): &(f64, f64)| (share * maturity, *amount)).collect();
            option(
                right,
                maturity,
                exercise,
                rate,
                paying(asset(spot, volatility, dividend_yield), &dividends),
            )
        },
    )
}

fn changed(request: &Request, change: impl FnOnce(&mut Contract, &mut Asset)) -> Valuation {
    let mut request = request.clone();
    change(&mut request.contract, &mut request.market.assets[0]);
    let valuation = price(&request);
    assert!(valuation.converged, "{valuation:?}");
    valuation
}

pub fn overlap(a: &Valuation, b: &Valuation) -> bool {
    a.interval.low <= b.interval.high && b.interval.low <= a.interval.high
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn the_interval_holds_a_much_finer_price(request in requests()) {
        let valuation = changed(&request, |_, _| {});
        let width = (valuation.interval.width() / 30.0).max(1e-6);
        assert_holds(&request, price(&request.clone().within(width)).price, width / 2.0);
    }

    #[test]
    fn cev_at_beta_one_and_a_flat_surface_are_lognormal(request in requests()) {
        let Volatility::Flat(volatility) = request.market.assets[0].volatility else { unreachable!() };
        let surface = Surface { times: vec![0.1, 1.0], spots: vec![80.0, 120.0], values: vec![vec![volatility; 2]; 2] };
        let lognormal = price(&request);
        for model in [Volatility::Cev { volatility, beta: 1.0 }, Volatility::Local(Arc::new(surface))] {
            let valuation = changed(&request, |_, asset| asset.volatility = model);
            prop_assert!(overlap(&lognormal, &valuation), "{lognormal:?}\n{valuation:?}");
        }
    }

    #[test]
    fn a_dividend_of_nothing_changes_nothing(request in requests()) {
        let with = |amount| changed(&request, |contract, asset| asset.dividends.push(Dividend::cash(0.4 * contract.maturity, amount)));
        let valuation = price(&request);
        prop_assert_eq!(with(0.0).price, valuation.price);
        prop_assert!(overlap(&with(1e-12), &valuation));
    }

    #[test]
    fn more_chances_to_exercise_are_worth_more(request in requests()) {
        let styles = [Exercise::European, Exercise::Count(3), Exercise::Count(12), AMERICAN];
        let intervals = styles.map(|style| changed(&request, |contract, _| contract.exercise = style).interval);
        prop_assert!(intervals.windows(2).all(|pair| pair[0].low <= pair[1].high), "{intervals:?}");
    }

    #[test]
    fn the_price_scales_with_the_money(request in requests(), scale in select(&[1e-8, 0.37, 1e9])) {
        let scaled = changed(&request, |contract, asset| {
            contract.strike *= scale;
            asset.spot *= scale;
            asset.dividends.iter_mut().for_each(|dividend| dividend.amount *= scale);
        });
        prop_assert!((scaled.price / scale - price(&request).price).abs() < 1e-8);
    }
}
