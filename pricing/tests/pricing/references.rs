//! Every method and payoff against independent values, with the width capped.

use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::oracle;
use crate::support::*;

#[test]
fn every_method_brackets_the_bermudan_put() {
    for method in METHODS {
        // QuantLib's finite differences.
        assert_holds(&put(Exercise::Count(50)).by(method).within(0.03), 6.88202, 2e-4);
    }
}

#[test]
fn every_method_brackets_the_american_put_and_not_just_its_bermudan() {
    for method in METHODS {
        // QuantLib's high-precision fixed point. With these 50 steps alone the put is worth 6.882.
        let steps = Settings { exercise_steps: Some(50), test_paths: Some(65_536), ..Settings::default() };
        let valuation =
            assert_holds(&put(Exercise::ANY_TIME).by(method).with(steps).within(0.3), 6.932189, 1e-5);
        assert!((valuation.lower_bound.unwrap().value - 6.882).abs() < 0.03, "{valuation:?}");
        assert!((valuation.price - 6.932189).abs() < 0.02, "extrapolation failed: {valuation:?}");
        assert_holds(&put(Exercise::ANY_TIME).by(method).within(0.07), 6.932189, 1e-5);
    }
}

#[test]
fn every_method_brackets_the_max_calls() {
    for method in METHODS {
        // Grid quadrature; then the middle of [26.138, 26.174] by Becker, Cheridito and Jentzen (2019).
        assert_holds(&max_call(2).by(method).within(0.1), 13.9018, 5e-4);
        assert_holds(&max_call(5).by(method).within(0.26), 26.156, 0.018);
    }
}

#[test]
fn the_default_reaches_half_the_published_widths() {
    // Becker, Cheridito and Jentzen (2019), tables 1 and 2, whose intervals are at 95%.
    let mut unequal = max_call(5);
    unequal
        .market
        .assets
        .iter_mut()
        .zip(1..)
        .for_each(|(asset, k)| asset.volatility = Volatility::Flat(0.08 * f64::from(k)));
    for (mut request, low, high) in
        [(max_call(5), 26.138, 26.174), (max_call(50), 69.560, 69.945), (unequal, 37.940, 38.014)]
    {
        request.accuracy.confidence = 0.95;
        assert_holds(&request.within((high - low) / 2.0), (low + high) / 2.0, high - low);
    }
}

#[test]
fn uneven_dates_baskets_and_spreads_match_grid_quadrature() {
    let times = Exercise::Times(vec![0.206, 0.649, 0.869, 1.092, 1.262, 1.486, 1.86]);
    let assets = vec![asset(103.0, 0.27, 0.018), asset(107.7, 0.36, 0.011)];
    let basket = request(Put, Underlying::Basket(vec![0.601, 0.399]), 100.0, 1.86, times, 0.047, assets);
    assert_holds(&basket.by(Method::Ls).correlated(-0.773).within(0.015), 2.75159, 3e-4);

    let assets = vec![asset(98.2, 0.19, 0.051), asset(98.7, 0.379, 0.064)];
    let spread =
        request(Call, Underlying::Basket(vec![1.0, -1.0]), 1.0, 2.22, Exercise::Count(7), 0.066, assets);
    assert_holds(&spread.by(Method::Ls).correlated(0.345).within(0.03), 19.21924, 0.002);

    let assets = vec![asset(102.3, 0.246, 0.071), asset(98.6, 0.126, 0.079), asset(111.2, 0.214, 0.1)];
    let mut best = request(Call, Underlying::Max, 100.0, 1.4, Exercise::Count(8), 0.047, assets);
    let rows = vec![vec![1.0, 0.56, 0.259], vec![0.56, 1.0, 0.589], vec![0.259, 0.589, 1.0]];
    best.market.correlation = Some(Correlation::Matrix(rows));
    assert_holds(&best.within(0.03), 19.16704, 0.005);
}

#[test]
fn every_payoff_and_exercise_style_matches_a_two_asset_lattice() {
    let assets = vec![asset(102.0, 0.3, 0.07), asset(97.0, 0.2, 0.02)];
    for on in [Underlying::Max, Underlying::Min, Underlying::Geometric, Underlying::Basket(vec![1.5, -0.5])] {
        for right in [Call, Put] {
            let concave = on == if right == Call { Underlying::Min } else { Underlying::Max };
            // Exercise on a ridge makes the allowance fall slowly with the steps, and the lattice's error too.
            let american = (Exercise::ANY_TIME, if concave { 0.9 } else { 0.2 });
            for (exercise, width) in [(Exercise::European, 0.04), (Exercise::Count(5), 0.04), american] {
                let request =
                    request(right, on.clone(), 100.0, 1.0, exercise, 0.05, assets.clone()).correlated(0.4);
                assert_holds(
                    &request.clone().by(Method::Ls).within(width),
                    oracle::two_assets(&request, 0.4, 200),
                    0.02,
                );
            }
        }
    }
}

#[test]
fn the_plain_mesh_is_biased_high_but_its_bounds_hold() {
    let plain = Settings { mesh: Some(Mesh::Plain), ..quick(2000) };
    let valuation = price(&max_call(5).by(Method::Wsm).with(plain));
    // A NumPy implementation of the same recursion gives 35.3 at this size; seeds differ by about 0.5.
    assert!((valuation.in_sample_estimate.unwrap() - 35.3).abs() < 2.0, "{valuation:?}");
    assert!(valuation.interval.low < 26.138 && 26.174 < valuation.interval.high, "{valuation:?}");
    assert!(valuation.lower_bound.unwrap().value > 23.0, "{valuation:?}");
    assert_eq!(valuation.settings.neighbours, Some(500));
}

#[test]
fn truncation_takes_value_from_the_plain_mesh() {
    let estimate = |truncation_radius| {
        let plain =
            Settings { mesh: Some(Mesh::Plain), truncation_radius, neighbours: Some(20), ..quick(1000) };
        price(&max_call(2).by(Method::Wsm).with(plain)).in_sample_estimate.unwrap()
    };
    assert_eq!(estimate(Some(1e6)), estimate(None));
    assert!(estimate(Some(25.0)) < 0.7 * estimate(None));
    assert_eq!(estimate(Some(1e-3)), 0.0);
}

#[test]
fn kernel_rules_and_plain_polynomials_give_valid_bounds() {
    let kernel = |mesh| Settings { mesh: Some(mesh), rule: Some(Rule::Kernel), ..quick(2048) };
    let polynomials = Settings { degree: Some(4), ..quick(16_384) };
    let value = oracle::one_asset(&put(Exercise::Count(10)), 1500);
    for (method, settings, width) in [
        (Method::Wsm, kernel(Mesh::Plain), 0.5),
        (Method::Wsm, kernel(Mesh::Controlled), 0.2),
        (Method::Ls, polynomials, 0.2),
        (Method::Vf, polynomials, 2.0),
    ] {
        let valuation =
            assert_holds(&put(Exercise::Count(10)).by(method).with(settings).within(width), value, 0.003);
        assert_eq!(valuation.settings.basis, settings.degree.map(|_| Basis::Polynomial));
    }
}

#[test]
fn each_method_earns_what_its_own_estimator_allows() {
    // Starved of what only it depends on, a rule loses much of the 13.902; given enough of it, hardly any.
    let (plenty, line) = (Settings { test_paths: Some(65_536), ..quick(8192) }, Some(Basis::Polynomial));
    for (method, starved) in [
        (Method::Ls, Settings { degree: Some(1), basis: line, ..plenty }),
        (Method::Vf, Settings { degree: Some(1), basis: line, ..plenty }),
        (Method::Wsm, Settings { neighbours: Some(4096), ..plenty }),
        (Method::Qtm, Settings { grid_size: Some(2), ..plenty }),
    ] {
        let [poor, good] = [starved, plenty]
            .map(|settings| price(&max_call(2).by(method).with(settings)).lower_bound.unwrap());
        assert!(poor.value + 4.0 * poor.std_error < 13.7, "{method:?}: {poor:?}");
        assert!(
            (good.value - 13.902).abs() < 0.04 + 3.0 * good.std_error && good.std_error < 0.01,
            "{method:?}: {good:?}"
        );
    }
}

#[test]
fn thousands_of_dates_are_thinned_and_the_interval_allows_for_the_rest() {
    // Even dates; then dates that crowd into the last year, after a first half year without any.
    let crowded =
        (1..=12).map(|k| 0.5 + f64::from(k) / 8.0).chain((1..=1000).map(|k| 2.0 + f64::from(k) / 1000.0));
    for exercise in [Exercise::Count(3000), Exercise::Times(crowded.collect())] {
        let request = put(exercise).by(Method::Ls).within(0.1);
        let valuation = assert_holds(&request, oracle::one_asset(&request, 3000), 0.002);
        assert!(valuation.settings.exercise_steps.unwrap() < 400, "{valuation:?}");
        assert_eq!(
            price(&request.by(valuation.method).with(valuation.settings)).interval,
            valuation.interval
        );
    }
    // The lower bound alone, on 12 of the dates, falls well short.
    let few = Settings { exercise_steps: Some(12), ..Settings::default() };
    let valuation = assert_holds(&put(Exercise::Count(3000)).with(few).within(1.2), 6.9313, 0.002);
    assert!(valuation.lower_bound.unwrap().value < 6.8);
}

/// Windows, dividends, curves and skews all cut the coarse dates unevenly.
#[test]
fn tiers_of_dates_bound_drawn_americans_closely() {
    use rand::{RngExt, SeedableRng};
    let mut rng = rand::rngs::StdRng::seed_from_u64(16);
    for case in 0..8 {
        let (right, maturity) = ([Right::Put, Right::Call][case % 2], rng.random_range(0.3..3.0));
        let mut stock =
            asset(rng.random_range(85.0..115.0), rng.random_range(0.15..0.5), [0.0, 0.08][case % 2]);
        if case % 3 == 0 {
            stock.dividends =
                vec![Dividend::cash(0.37 * maturity, 2.0), Dividend::proportional(0.81 * maturity, 0.03)];
        }
        if case % 4 == 1 {
            stock.volatility = Volatility::Cev { volatility: 0.3, beta: 0.5 };
        }
        let from = if case > 4 { rng.random_range(0.1..0.7) * maturity } else { 0.0 };
        let option = single(right, 100.0, maturity, Exercise::American { from }, 0.06, stock);
        let exact = price(&option.clone().by(Method::Pde));
        let settings = Settings { exercise_steps: Some([450, 1500][case / 2 % 2]), ..Settings::default() };
        let sampled = option.by(METHODS[case / 2]).with(settings).within(0.006 * exact.price);
        assert_holds(&sampled, exact.price, exact.interval.width());
    }
}

/// These are exercised on ties. Three assets have values from tensor grids, extrapolated in the dates.
#[test]
fn a_put_on_a_maximum_and_a_call_on_a_minimum_are_bounded_for_exercise_at_any_time() {
    let american = |right, on, assets: [[f64; 3]; 3], [a, b, c]: [f64; 3]| {
        let assets = assets.map(|[spot, volatility, dividend_yield]| asset(spot, volatility, dividend_yield));
        let mut request = request(right, on, 100.0, 1.0, Exercise::ANY_TIME, 0.049, assets.to_vec());
        let matrix = vec![vec![1.0, a, b], vec![a, 1.0, c], vec![b, c, 1.0]];
        request.market.correlation = Some(Correlation::Matrix(matrix));
        request.with(Settings { exercise_steps: Some(1600), ..Settings::default() })
    };
    let assets = [[111.3, 0.31, 0.028], [104.4, 0.26, 0.023], [109.7, 0.16, 0.007]];
    assert_holds(
        &american(Put, Underlying::Max, assets, [0.356, 0.268, 0.341]).within(0.11),
        0.890_614,
        0.0026,
    );
    let assets = [[107.6, 0.22, 0.074], [110.3, 0.25, 0.06], [95.8, 0.25, 0.091]];
    let call = american(Call, Underlying::Min, assets, [0.366, 0.753, 0.352]).within(0.3);
    assert!((assert_holds(&call, 4.384_983, 0.0062).price - 4.384_983).abs() < 0.05);
}

/// An unhedged path of this max-call has a deviation of 19, and one hedged by two Hermite terms of 2.4.
#[test]
fn the_hedge_leaves_little_noise() {
    let settings = Settings { test_paths: Some(65_536), upper_bound: Some(false), ..Settings::default() };
    let lower = price(&max_call(5).with(settings)).lower_bound.unwrap();
    assert!(256.0 * lower.std_error < 1.5, "{lower:?}");
    // Within the interval of Becker, Cheridito and Jentzen (2019).
    assert!((26.138..26.174).contains(&lower.value), "{lower:?}");
}

#[test]
fn a_basket_put_needs_no_allowance_for_heavy_tails() {
    let (on, assets) = (Underlying::Basket(vec![1.0 / 3.0; 3]), vec![asset(100.0, 1.5, 0.0); 3]);
    let put = request(Put, on, 100.0, 5.0, Exercise::Count(1), 0.0, assets).correlated(0.3);
    let by_quadrature = price(&put.clone().by(Method::Integral));
    assert_holds(&put.by(Method::Ls).within(0.3), by_quadrature.price, by_quadrature.interval.width());
}
