//! One asset without sampling: routing, the `integral` method, formulas, their Greeks, and implied volatility.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use snell_pricing::Exercise::{American, Count, European};
use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::oracle;
use crate::support::*;

/// An American option. The numbers are spot, strike, maturity, rate, yield and volatility.
fn american(right: Right, [spot, strike, maturity, rate, dividend_yield, volatility]: [f64; 6]) -> Request {
    single(right, strike, maturity, Exercise::ANY_TIME, rate, asset(spot, volatility, dividend_yield))
}

fn edited(mut request: Request, edit: impl FnOnce(&mut Request)) -> Request {
    edit(&mut request);
    request
}

fn exercised(request: &Request, exercise: Exercise) -> Request {
    edited(request.clone(), |r| r.contract.exercise = exercise)
}

fn plain() -> Request {
    american(Put, [100.0, 100.0, 1.0, 0.05, 0.01, 0.25])
}

fn with_dividend(request: Request) -> Request {
    edited(request, |r| r.market.assets[0].dividends = vec![Dividend::cash(0.5, 8.0)])
}

fn points(points: &[(f64, f64)]) -> Vec<Point> {
    points.iter().map(|&(time, value)| Point { time, value }).collect()
}

fn with_rate_curve(request: Request) -> Request {
    edited(request, |r| r.market.rate = Rate::Curve(points(&[(0.5, 0.08), (1.0, 0.04)])))
}

fn with_volatility_curve(request: Request) -> Request {
    edited(request, |r| {
        r.market.assets[0].volatility = Volatility::Curve(points(&[(0.25, 0.45), (1.5, 0.3)]))
    })
}

/// The numbers of contracts that a desk might hold.
fn ordinary(count: usize) -> impl Iterator<Item = [f64; 6]> {
    let mut random = StdRng::seed_from_u64(0);
    let ranges = [(70.0, 140.0), (99.0, 101.0), (0.02, 3.0), (0.001, 0.1), (-0.02, 0.1), (0.1, 0.6)];
    (0..count).map(move |_| ranges.map(|(low, high)| random.random_range(low..high)))
}

#[test]
fn known_values_hold() {
    // From closed forms, or QuantLib checked against a tree.
    for (right, numbers, value, tolerance) in [
        (Put, [45.0, 50.0, 1.0, -0.01, 0.0, 0.25], 7.99504683983, 1e-9),
        (Call, [120.0, 100.0, 2.0, -0.04, 0.0, 0.05], 20.0, 1e-12),
        (Put, [30.0, 100.0, 3.0, -0.02, -0.05, 0.1], 71.34177, 2e-3),
        (Put, [60.0, 100.0, 3.0, -0.02, -0.05, 0.1], 40.0, 2e-3),
        (Call, [100.0, 95.0, 1.0, 0.0, 0.03, 0.25], 11.00493, 1e-5),
        (Call, [100.0, 100.0, 1.0, 0.0, 0.0, 0.3], 11.923538474, 1e-9),
        (Put, [100.0, 100.0, 30.0 / 365.0, 0.04, 0.0, 0.3], 3.284288, 2e-6),
        (Put, [100.0, 100.0, 1.0, 0.05, 0.01, 0.25], 8.262863, 1e-5),
        (Put, [100.0, 112.0, 0.05, 0.03, 0.0, 0.1], 12.0, 1e-12),
        (Call, [100.0, 0.0, 1.0, 0.03, 0.05, 0.3], 100.0, 1e-12),
        // As good as no volatility: 100x − 60x² in x = e^(−0.05t) peaks at x = 5/6.
        (Put, [60.0, 100.0, 10.0, 0.05, 0.1, 1e-9], 125.0 / 3.0, 1e-9),
        (Put, [99.0, 100.0, 10.0, 0.05, 0.0, 1e-12], 1.0, 1e-12),
        // The perpetual put: (K − B)(B/S)^(2r/σ²) with B = 2rK/(2r + σ²).
        (Put, [100.0, 100.0, 100.0, 0.25, 0.0, 0.1], 100.0 / 51.0 * (50.0f64 / 51.0).powi(50), 1e-9),
    ] {
        let valuation = assert_holds(&american(right, numbers), value, tolerance);
        assert!(valuation.interval.width() <= 1e-4 * valuation.price, "{valuation:?}");
    }
}

#[test]
fn auto_takes_the_quickest_route_and_its_reply_repeats_it() {
    let geometric = edited(max_call(3), |r| {
        (r.contract.on, r.contract.exercise) = (Underlying::Geometric, Exercise::ANY_TIME)
    });
    let numerical = |method| (method, IntervalKind::Numerical);
    for (request, route) in [
        (plain(), numerical(Method::Integral)),
        (geometric, numerical(Method::Integral)),
        (exercised(&plain(), Count(4)), numerical(Method::Pde)),
        (with_dividend(plain()), numerical(Method::Pde)),
        (with_rate_curve(exercised(&plain(), European)), (Method::Auto, IntervalKind::Exact)),
        (american(Put, [90.0, 100.0, 1.0, -0.03, -0.01, 0.2]), (Method::Auto, IntervalKind::Exact)),
        (plain().with(quick(1024)), (Method::Ls, IntervalKind::Statistical)),
    ] {
        let valuation = price(&request);
        assert_eq!((valuation.method, valuation.interval.kind), route);
        assert_eq!(
            price(&request.clone().by(valuation.method).with(valuation.settings)).interval,
            valuation.interval
        );
        let (recommended, forecasts) = Job::new(request, MEMORY).unwrap().compare(1);
        assert!(route.0 == Method::Auto || recommended == route.0);
        assert!(forecasts.iter().any(|forecast| forecast.method == recommended));
    }
}

#[test]
fn a_method_names_the_input_that_it_cannot_take() {
    let paths = Settings { test_paths: Some(4096), ..Settings::default() };
    for (request, field, cause) in [
        (with_dividend(plain()), "method", "cash dividends"),
        (with_rate_curve(plain()), "method", "rate_curve"),
        (with_volatility_curve(plain()), "method", "volatility_curve"),
        (exercised(&plain(), Count(4)), "method", "Bermudan"),
        (exercised(&plain(), American { from: 0.5 }), "method", "exercise_from"),
        (american(Put, [30.0, 100.0, 3.0, -0.02, -0.05, 0.1]), "method", "two exercise boundaries"),
        (max_call(2), "method", "several assets"),
        (plain().with(paths), "settings.test_paths", "sampled methods"),
    ] {
        let refusal = Job::new(request.by(Method::Integral), MEMORY).err().expect("the request was accepted");
        assert!(refusal.errors[0].field == field && refusal.errors[0].message.contains(cause), "{refusal}");
    }
}

#[test]
fn the_error_estimate_holds_against_the_finest_solve_and_finite_differences() {
    for (i, numbers) in ordinary(300).enumerate() {
        let request = american(if i % 2 == 0 { Put } else { Call }, numbers);
        let (valuation, finest) = (price(&request), price(&request.clone().within(1e-14)));
        let margin = (valuation.interval.width() + finest.interval.width()) / 2.0;
        assert!((valuation.price - finest.price).abs() <= margin, "{numbers:?}");
        assert!(valuation.interval.width() <= (1e-4 * valuation.price).max(1e-7 * numbers[0]), "{numbers:?}");
        assert!(
            finest.interval.width() < 1e-6 * numbers[1] && finest.converged == finest.warnings.is_empty(),
            "{finest:?}"
        );
        if i < 20 {
            assert_holds(&request.by(Method::Pde), finest.price, finest.interval.width());
        }
    }
}

#[test]
fn prices_obey_order_symmetry_and_scale() {
    for numbers @ [spot, strike, maturity, rate, dividend_yield, volatility] in ordinary(300) {
        let put = price(&american(Put, numbers));
        let low = |numbers| price(&american(Put, numbers)).interval.low;
        let european = price(&exercised(&american(Put, numbers), European)).price;
        assert!(put.interval.high >= european && put.price >= strike - spot, "{numbers:?}");
        for cheaper in [
            [1.01 * spot, strike, maturity, rate, dividend_yield, volatility],
            [spot, strike, 0.9 * maturity, rate, dividend_yield, volatility],
            [spot, strike, maturity, rate + 0.01, dividend_yield, volatility],
            [spot, strike, maturity, rate, dividend_yield, 0.9 * volatility],
        ] {
            assert!(low(cheaper) <= put.interval.high, "{numbers:?} against {cheaper:?}");
        }
        let call = price(&american(Call, [strike, spot, maturity, dividend_yield, rate, volatility]));
        let large =
            price(&american(Put, [1e7 * spot, 1e7 * strike, maturity, rate, dividend_yield, volatility]));
        for twin in [call.price, large.price / 1e7] {
            assert!((twin - put.price).abs() <= put.interval.width() + 1e-12, "{numbers:?}");
        }
    }
}

#[test]
fn extreme_contracts_reach_the_width_between_their_limits() {
    let mut random = StdRng::seed_from_u64(0);
    for _ in 0..400 {
        let ranges: [(f64, f64); 5] = [(1e-6, 30.0), (1e-8, 1.0), (1e-8, 1.0), (1e-4, 5.0), (1e-3, 5.0)];
        let [maturity, rate, dividend_yield, volatility, away] =
            ranges.map(|(low, high)| random.random_range(low.ln()..high.ln()).exp());
        let [side, sign] = [(); 2].map(|()| if random.random() { 1.0 } else { -1.0 });
        let spot = 100.0 * (side * away * volatility * maturity.sqrt()).clamp(-20.0, 20.0).exp();
        let numbers = [spot, 100.0, maturity, rate, sign * dividend_yield, volatility];
        let (put, european) =
            (price(&american(Put, numbers)), price(&exercised(&american(Put, numbers), European)));
        assert!(put.converged && put.interval.high >= european.price, "{numbers:?}: {put:?}");
        // Early exercise gains no more than the interest on the strike, and on the asset where its yield is negative.
        let most_carry = 100.0 * (rate + (-sign * dividend_yield).max(0.0)) * maturity;
        assert!(put.interval.low <= (european.price + most_carry).min(100.0), "{numbers:?}: {put:?}");
    }
}

/// Delta, gamma, vega, rho and theta, of the first asset.
fn greeks(request: &Request) -> [f64; 5] {
    let valuation = price(&amend!(request.clone(), greeks = true));
    assert_eq!(valuation.price, price(request).price);
    let Greeks { delta, gamma, vega, rho, theta, .. } = valuation.greeks.unwrap();
    [delta[0], gamma[0], vega[0], rho, theta].map(|greek| greek.value)
}

/// The same from prices in moved markets. A curve must have no point within the first hour.
fn differences(request: &Request) -> [f64; 5] {
    const H: f64 = 1e-4;
    let value = |edit: &dyn Fn(&mut Request)| price(&edited(request.clone().within(1e-14), edit)).price;
    let shift = |points: &mut Vec<Point>, h: f64| points.iter_mut().for_each(|point| point.value += h);
    let by_spot = |h: f64| value(&|r| r.market.assets[0].spot += h);
    let by_volatility = |h: f64| {
        value(&|r| match &mut r.market.assets[0].volatility {
            Volatility::Flat(volatility) if *volatility > 0.0 => *volatility += h,
            Volatility::Curve(points) => shift(points, h),
            _ => {}
        })
    };
    let by_rate = |h: f64| {
        value(&|r| match &mut r.market.rate {
            Rate::Flat(rate) => *rate += h,
            Rate::Curve(points) => shift(points, h),
        })
    };
    // Each point's integral loses what the first piece earned meanwhile.
    let age = |points: &mut Vec<Point>, h: f64, power: f64| {
        let first = points[0].value.powf(power);
        for Point { time, value } in points {
            *value = ((value.powf(power) * *time - first * h) / (*time - h)).powf(1.0 / power);
            *time -= h;
        }
    };
    let by_time = |h: f64| {
        value(&|r| {
            r.contract.maturity -= h;
            r.market.assets[0].dividends.iter_mut().for_each(|dividend| dividend.time -= h);
            if let Rate::Curve(points) = &mut r.market.rate {
                age(points, h, 1.0);
            }
            if let Volatility::Curve(points) = &mut r.market.assets[0].volatility {
                age(points, h, 2.0);
            }
        })
    };
    let slope = |moved: &dyn Fn(f64) -> f64, h: f64| (moved(h) - moved(-h)) / (2.0 * h);
    let gamma = (by_spot(0.05) - 2.0 * by_spot(0.0) + by_spot(-0.05)) / 0.0025;
    [slope(&by_spot, 0.05), gamma, slope(&by_volatility, H), slope(&by_rate, H), slope(&by_time, H)]
}

#[track_caller]
fn assert_near(found: [f64; 5], wanted: [f64; 5]) {
    let near = |(found, wanted): (&f64, f64)| (found - wanted).abs() <= 1e-3 * wanted.abs() + 1e-5;
    assert!(found.iter().zip(wanted).all(near), "{found:?} against {wanted:?}");
}

#[test]
fn greeks_match_known_values() {
    // From QuantLib.
    assert_near(greeks(&plain()), [-0.4141, 0.01725, 38.00247, -34.5067, -3.32018]);
    for exercised_now in [
        [100.0, 112.0, 0.05, 0.03, 0.0, 0.1],
        [93.0, 100.0, 0.0, 0.03, 0.0, 0.2],
        [85.0, 100.0, 1.0, 0.04, 0.0, 0.0],
    ] {
        assert_eq!(greeks(&american(Put, exercised_now)), [-1.0, 0.0, 0.0, 0.0, 0.0]);
    }
}

#[test]
fn greeks_are_the_slopes_of_the_price() {
    let geometric = edited(max_call(3).correlated(0.3), |r| {
        (r.contract.on, r.contract.exercise) = (Underlying::Geometric, Exercise::ANY_TIME);
    });
    let still = edited(max_call(2), |r| {
        (r.contract.exercise, r.market.assets) =
            (European, vec![asset(140.0, 0.0, 0.01), asset(90.0, 0.0, 0.0)]);
    });
    for request in [
        american(Call, [110.0, 100.0, 2.0, 0.03, 0.07, 0.3]),
        american(Put, [90.0, 100.0, 0.5, 0.02, 0.06, 0.2]),
        american(Put, [82.0, 100.0, 3.0, 0.08, 0.0, 0.2]),
        american(Call, [100.0, 100.0, 1.0, -0.02, 0.01, 0.2]),
        american(Call, [100.0, 100.0, 1.0, 0.04, 0.0, 0.2]),
        american(Put, [60.0, 100.0, 10.0, 0.05, 0.1, 0.0]),
        with_dividend(american(Put, [95.0, 100.0, 1.0, 0.04, 0.01, 0.0])),
        with_volatility_curve(with_rate_curve(exercised(&plain(), European))),
        geometric,
        still,
    ] {
        assert_near(greeks(&request), differences(&request));
    }
}

#[test]
fn a_scenario_is_the_price_of_the_moved_market_whatever_its_route() {
    let scenarios = vec![Scenario::new(-0.125, 0.0), Scenario::new(0.0, -0.25)];
    let valuation = price(&amend!(plain(), scenarios = scenarios));
    let moved = [price(&american(Put, [87.5, 100.0, 1.0, 0.05, 0.01, 0.25])).price, 0.0];
    for (change, price) in changes(&valuation).iter().zip(moved) {
        assert_eq!((change.value, change.std_error), (price - valuation.price, 0.0));
    }

    let still = edited(max_call(3).within(0.1), |r| {
        r.market.assets = vec![asset(100.0, 0.0, 0.1); 3];
        r.scenarios = vec![Scenario::new(0.0, 0.2)];
    });
    let change = changes(&price(&still))[0];
    assert!((change.value - 18.69).abs() < 0.06 && change.std_error > 0.0, "{change:?}");
}

#[test]
fn both_methods_find_the_boundary_and_keep_to_the_window() {
    let decide = |request: &Request, time: f64, spot: f64| {
        let (watch, state) = (Watch::default(), State::new(time, vec![spot]));
        Job::new(request.clone(), MEMORY).unwrap().fit_rule(&watch).unwrap().decide(&[state], &watch).unwrap()
            [0]
    };
    let (any_time, window) = (put(Exercise::ANY_TIME), put(American { from: 2.5 }));
    for (request, spot) in [any_time.clone(), any_time.by(Method::Pde)]
        .iter()
        .flat_map(|r| [80.0, 83.0, 85.0, 110.0].map(|s| (r, s)))
    {
        let lattice = oracle::one_asset(&american(Put, [spot, 100.0, 1.0, 0.08, 0.0, 0.2]), 2000);
        let decision = decide(request, 2.0, spot);
        assert_eq!(decision.exercise, lattice <= 100.0 - spot + 1e-9, "{spot}: {decision:?}");
        assert!((decision.continuation - lattice).abs() < 3e-3, "{spot}: {decision:?}");
    }
    assert!(!decide(&window, 2.0, 60.0).exercise && decide(&window, 2.6, 60.0).exercise);

    let state = State::new(1.0, vec![90.0]).with_variance(0.04);
    let refusal = Job::new(window, MEMORY).unwrap().check_states(&[state]).unwrap_err();
    assert_eq!(refusal.errors[0].field, "states[0].variance");
}

/// One boundary serves many states, so each must be worth the contract that is left.
#[test]
fn holding_by_the_integral_is_the_price_of_the_rest() {
    let watch = Watch::default();
    for (i, numbers) in ordinary(60).enumerate() {
        let ([_, strike, maturity, ..], right) = (numbers, if i % 2 == 0 { Put } else { Call });
        let rule = Job::new(american(right, numbers), MEMORY).unwrap().fit_rule(&watch).unwrap();
        for (left, step) in
            [1.0, 0.6, 0.1, 3e-3, 1e-4].into_iter().flat_map(|left| (-8..=8).map(move |k| (left, k)))
        {
            let mut rest = numbers;
            rest[2] = left * maturity;
            rest[0] = strike * (0.4 * f64::from(step) * numbers[5] * rest[2].sqrt()).exp();
            let state = State::new(maturity - rest[2], vec![rest[0]]);
            let decision = rule.decide(&[state], &watch).unwrap()[0];
            let value = price(&american(right, rest).within(1e-5)).price;
            let error = (decision.continuation.max(decision.payoff) - value).abs();
            assert!(error < 5e-5 * value + 1e-5, "{rest:?}: {decision:?} against {value}");
            assert!(!decision.exercise || value < decision.payoff + 1e-5, "{rest:?}: {decision:?}");
        }
    }
}

fn implied(request: &Request, price: f64) -> Result<f64, Refusal> {
    ImpliedVolatility::new(request.clone(), price)?
        .solve(&Watch::default())
        .unwrap()
        .map(|implied| implied.volatility)
}

#[test]
fn implied_volatility_gives_back_the_volatility() {
    // From QuantLib.
    let paying = with_dividend(american(Put, [100.0, 100.0, 1.0, 0.02, 0.0, 0.0]));
    assert!((implied(&paying, 15.28542).unwrap() - 0.3).abs() < 1e-4);

    let others = [
        [100.0, 100.0, 1.0, 0.05, 0.0, 4.5],
        [100.0, 100.0, 1.0, 0.05, 0.05, 0.002],
        [100.0, 100.0, 1e-4, 0.05, 0.02, 0.2],
    ];
    for (i, numbers) in others.into_iter().chain(ordinary(400)).enumerate() {
        let request = american(if i % 2 == 0 { Put } else { Call }, numbers);
        let (request, tolerance) = match i % 40 {
            3 | 4 => (with_rate_curve(with_dividend(request)), 2e-4),
            5 | 6 => (exercised(&request, Count(6)), 2e-4),
            7..20 => (exercised(&request, European), 1e-8),
            _ => (request, 2e-5),
        };
        let valuation = price(&amend!(request.clone().within(1e-4), greeks = true));
        let vega = valuation.greeks.unwrap().vega[0].value;
        match implied(&request, valuation.price) {
            Ok(found) => {
                let blur = valuation.interval.width() / vega;
                assert!((found - numbers[5]).abs() < tolerance + blur, "{numbers:?}: {found}");
            }
            Err(refusal) => {
                assert!(vega < 0.01 && refusal.errors[0].field == "price", "{numbers:?}: {refusal}")
            }
        }
    }
}

#[test]
fn a_price_with_no_volatility_or_many_is_refused_with_the_reason() {
    let saturated = exercised(&american(Call, [48.0, 100.0, 13.0, 0.09, 0.1, 4.1]), European);
    let deep = american(Put, [70.0, 100.0, 0.5, 0.03, 0.0, 0.2]);
    let emptied = edited(deep.clone(), |r| r.market.assets[0].dividends = vec![Dividend::cash(0.25, 80.0)]);
    for (request, price, field, cause) in [
        (deep.clone(), 29.5, "price", "below the intrinsic value 30"),
        (deep.clone(), 30.0, "price", "not unique"),
        (deep.clone(), 99.0, "price", "largest volatility"),
        (deep.clone(), f64::NAN, "price", "NaN"),
        (exercised(&deep, European), 28.0, "price", "zero volatility"),
        (edited(deep.clone(), |r| r.contract.maturity = 0.0), 31.0, "price", "at any"),
        (saturated.clone(), price(&saturated).price, "price", "unique"),
        (emptied, 98.0, "market.assets[0].dividends", "does not rise"),
        (plain(), 0.0, "price", "not unique"),
        (deep.by(Method::Ls), 31.0, "method", "noisy"),
        (max_call(2), 10.0, "market.assets", "one asset"),
    ] {
        let refusal = implied(&request, price).unwrap_err();
        assert!(refusal.errors[0].field == field && refusal.errors[0].message.contains(cause), "{refusal}");
    }
}
