//! CEV, local volatility, Heston and a caller's own diffusion, by every sampled method.

use std::sync::Arc;

use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::support::*;

fn following(spot: f64, volatility: Volatility) -> Asset {
    amend!(asset(spot, 0.0, 0.0), volatility = volatility)
}

fn heston(
    variance: f64,
    mean_reversion: f64,
    long_variance: f64,
    vol_of_vol: f64,
    correlation: f64,
) -> Volatility {
    Volatility::Heston(Heston { variance, mean_reversion, long_variance, vol_of_vol, correlation })
}

fn cev(volatility: f64, beta: f64) -> Volatility {
    Volatility::Cev { volatility, beta }
}

/// Values by finite differences, extrapolated in time: QuantLib's for Heston.
#[test]
fn every_method_holds_the_reference_puts() {
    for (spot, strike, maturity, rate, volatility, value) in [
        (10.0, 10.0, 0.25, 0.1, heston(0.0625, 5.0, 0.16, 0.9, 0.1), 0.52),
        (100.0, 100.0, 1.0, 0.04, heston(0.04, 1.15, 0.04, 0.39, -0.64), 6.03143),
        (100.0, 100.0, 1.0, 0.05, cev(0.25, 0.5), 7.94359),
        (90.0, 100.0, 3.0, 0.08, cev(0.3, 0.0), 15.22758),
    ] {
        let put = single(Put, strike, maturity, Exercise::ANY_TIME, rate, following(spot, volatility));
        for method in METHODS {
            let share = if method == Method::Ls { 0.015 } else { 0.06 };
            let valuation = assert_holds(&put.clone().by(method).within(share * value), value, 5e-4 * value);
            assert!(valuation.warnings[0].contains("estimated bias"), "{valuation:?}");
        }
    }
}

#[test]
fn each_model_has_the_lognormal_one_as_its_limit() {
    let flat = Surface { times: vec![0.0, 2.0], spots: vec![50.0, 150.0], values: vec![vec![0.2; 2]; 2] };
    for volatility in [
        cev(0.2, 1.0),
        Volatility::Local(flat.into()),
        heston(0.04, 2.0, 0.04, 0.0, -0.7),
        heston(0.04, 2.0, 0.04, 1e-4, -0.7),
    ] {
        let mut request = put(Exercise::Count(50)).by(Method::Ls).within(0.025);
        request.market.assets[0].volatility = volatility;
        assert_holds(&request, 6.88202, 1e-4);
    }
}

/// 2κθ/ξ² is 0.04. The value is the Fourier integral's, as in case I of Andersen (2008).
#[test]
fn heston_holds_far_past_the_feller_condition() {
    let stock = following(100.0, heston(0.04, 0.5, 0.04, 1.0, -0.9));
    assert_holds(
        &single(Call, 100.0, 10.0, Exercise::European, 0.0, stock).by(Method::Ls).within(0.3),
        13.0847,
        1e-4,
    );
}

/// The price often falls to zero. Twelve steps miss the value by many standard errors, and the interval knows.
#[test]
fn the_interval_includes_the_bias_of_long_steps() {
    let request = single(Put, 70.0, 2.0, Exercise::Count(2), 0.03, following(100.0, cev(0.25, -0.5)));
    let value = price(&request.clone().by(Method::Pde)).price;
    let settings = Settings { time_steps: Some(12), test_paths: Some(400_000), ..Settings::default() };
    let valuation = price(&request.by(Method::Ls).within(1.0).with(settings));
    let (Interval { low, high, .. }, noise) = (valuation.interval, valuation.lower_bound.unwrap().std_error);
    assert!(low < value && value < high && high - low < 0.1 * value, "{value} against {valuation:?}");
    assert!(high - low > 2.0 * 3.9 * noise + 0.02, "{valuation:?}");
}

/// On few steps, halving them shows none of their bias: in a short burst of skewed volatility, and where the price
/// often falls to zero.
#[test]
fn steps_are_short_enough_for_their_bias_to_show() {
    let values = vec![vec![1.5, 0.8, 0.4], vec![1.5, 0.8, 0.4], vec![0.15; 3]];
    let burst = Surface { times: vec![0.0, 0.02, 0.03], spots: vec![70.0, 100.0, 130.0], values };
    for (volatility, strike, maturity, share) in
        [(Volatility::Local(burst.into()), 90.0, 2.0, 0.04), (cev(0.6, -0.5), 100.0, 3.0, 0.025)]
    {
        let put = single(Put, strike, maturity, Exercise::European, 0.01, following(100.0, volatility));
        let value = price(&put.clone().by(Method::Pde)).price;
        assert_holds(&put.clone().by(Method::Ls).within(share * value), value, 0.0);
        let coarse =
            price(&put.with(Settings { time_steps: Some(12), test_paths: Some(64), ..Settings::default() }));
        assert!(coarse.warnings.iter().any(|warning| warning.contains("may not hold")), "{coarse:?}");
        assert!(!coarse.converged);
    }
}

/// A payoff of at most 70 has a standard error under 0.4 on these paths with no hedge at all.
#[test]
fn the_hedge_stays_sane_where_paths_near_zero_are_wild() {
    let put = single(Put, 70.0, 3.0, Exercise::European, 0.05, following(100.0, cev(0.35, -2.0)));
    let (training_paths, test_paths, time_steps) = (Some(4096), Some(8192), Some(2000));
    let found = price(&put.with(Settings { training_paths, test_paths, time_steps, ..Settings::default() }));
    let lower = found.lower_bound.unwrap();
    assert!(lower.std_error < 2.0 && (lower.value - 11.0717).abs() < 4.0 * lower.std_error, "{found:?}");
}

#[test]
fn dividends_a_rounding_apart_need_no_more_steps() {
    let steps = |later: f64| {
        let paying =
            |time: f64| amend!(following(100.0, cev(0.25, 0.5)), dividends = vec![Dividend::cash(time, 2.0)]);
        let (on, assets) = (Underlying::Basket(vec![0.5; 2]), vec![paying(0.3), paying(later)]);
        price(&request(Put, on, 100.0, 1.0, Exercise::Count(4), 0.05, assets).within(0.1))
            .settings
            .time_steps
            .unwrap()
    };
    assert!(steps(0.1 * 3.0) < 3 * steps(0.3));
}

#[test]
fn the_simulator_takes_short_steps_where_they_are_not_exact() {
    let put = single(
        Put,
        100.0,
        3.0,
        Exercise::European,
        0.0,
        following(100.0, heston(0.01, 2.0, 0.16, 0.5, -0.7)),
    );
    let value = price(&put.clone().within(0.1)).price;
    let simulator = simulator::Simulator::new(&Job::new(put, MEMORY).unwrap(), std::num::NonZeroUsize::MIN);
    let mut random = <rand::rngs::StdRng as rand::SeedableRng>::seed_from_u64(0);
    let mean = (0..2000).flat_map(|_| simulator.final_payoffs(&mut random)).sum::<f64>() / 128_000.0;
    assert!((mean - value).abs() < 0.35, "{mean} against {value}");
}

/// The same function on few knots or many, within them and outside, gives the same paths but for rounding.
#[test]
fn a_surface_does_not_depend_on_its_knots() {
    let [few, some, many] = [2, 41, 401].map(|count| {
        let spots: Vec<f64> = (0..count).map(|i| 85.0 + 40.0 * f64::from(i) / f64::from(count - 1)).collect();
        let values = vec![spots.iter().map(|spot| 0.8 - spot / 200.0).collect()];
        let stock = following(100.0, Volatility::Local(Surface { times: vec![0.0], spots, values }.into()));
        let settings = Settings { time_steps: Some(20), test_paths: Some(4096), ..Settings::default() };
        price(&single(Put, 100.0, 1.0, Exercise::European, 0.03, stock).with(settings)).price
    });
    assert!((some - few).abs() < 1e-3 && (many - few).abs() < 1e-3, "{few} {some} {many}");
}

/// Assets that move as one make a one-asset option, which `pde` prices.
#[test]
fn baskets_take_cev_and_surfaces() {
    let values = vec![vec![0.4, 0.25, 0.2], vec![0.3, 0.22, 0.2]];
    let surface = Surface { times: vec![0.0, 1.0], spots: vec![70.0, 100.0, 130.0], values };
    for volatility in [cev(0.3, 0.3), Volatility::Local(surface.into())] {
        let one = single(Put, 100.0, 1.0, Exercise::Count(6), 0.06, following(100.0, volatility));
        let value = price(&one.clone().by(Method::Pde)).price;
        for (on, method) in [(Underlying::Basket(vec![0.3, 0.7]), Method::Ls), (Underlying::Min, Method::Wsm)]
        {
            let mut two = one.clone().correlated(1.0).by(method).within(0.015 * value);
            (two.contract.on, two.market.assets) = (on, vec![one.market.assets[0].clone(); 2]);
            assert_holds(&two, value, 1e-3);
        }
    }
}

/// `d ln S = κ(ln 110 − ln S) dt + σ dW`
#[derive(Debug)]
struct Reverting;

impl Diffusion for Reverting {
    fn drift(&self, _: f64, spot: f64, _: f64) -> f64 {
        (1.5 * (110.0 / spot).ln() + 0.3 * 0.3 / 2.0) * spot
    }

    fn diffusion(&self, _: f64, spot: f64) -> f64 {
        0.3 * spot
    }
}

/// An explicit difference scheme in the log price, for the American option on [`Reverting`].
fn reverting_value(sign: f64) -> f64 {
    let (dx, steps) = (0.01, 2500);
    let dt = 1.0 / f64::from(steps);
    let logs: Vec<f64> = (-150..=150).map(|i| 100f64.ln() + f64::from(i) * dx).collect();
    let payoffs: Vec<f64> = logs.iter().map(|x| (sign * (x.exp() - 100.0)).max(0.0)).collect();
    let mut values = payoffs.clone();
    for _ in 0..steps {
        let later = values.clone();
        for i in 1..logs.len() - 1 {
            let slope = 1.5 * (110f64.ln() - logs[i]) * (later[i + 1] - later[i - 1]) / (2.0 * dx);
            let curve = 0.045 * (later[i + 1] - 2.0 * later[i] + later[i - 1]) / (dx * dx);
            values[i] = payoffs[i].max(later[i] + dt * (slope + curve - 0.05 * later[i]));
        }
    }
    values[150]
}

#[test]
fn a_callers_own_diffusion_works_with_every_method() {
    for (right, sign) in [(Put, -1.0), (Call, 1.0)] {
        let stock = following(100.0, Volatility::Custom(Arc::new(Reverting)));
        let (request, value) =
            (single(right, 100.0, 1.0, Exercise::ANY_TIME, 0.05, stock), reverting_value(sign));
        for method in METHODS {
            let share = if method == Method::Ls { 0.03 } else { 0.08 };
            assert_holds(&request.clone().by(method).within(share * value), value, 0.005);
        }
    }
}

#[test]
fn the_series_density_gives_a_rule_whose_interval_holds() {
    let mut stock = following(90.0, cev(0.3, 0.0));
    stock.dividends = vec![Dividend::cash(0.7, 2.0)];
    let put = single(Put, 100.0, 3.0, Exercise::Count(6), 0.08, stock);
    let value = price(&put.clone().by(Method::Pde)).price;
    for rule in [Rule::Kernel, Rule::NearestNeighbour] {
        let (mesh, rule) = (Some(Mesh::Plain), Some(rule));
        let settings = Settings { mesh, rule, density_order: Some(3), ..Settings::default() };
        let valuation =
            assert_holds(&put.clone().by(Method::Wsm).with(settings).within(0.04 * value), value, 1e-3);
        assert_eq!(valuation.settings.density_order, Some(3));
    }
}

/// The standard error of the mesh's own estimate is about 0.2.
#[test]
fn the_mesh_on_the_series_takes_long_steps_that_eulers_cannot() {
    let stock = following(70.0, Volatility::Custom(Arc::new(Reverting)));
    let call =
        single(Call, 0.0, 1.0, Exercise::Times(vec![0.25, 0.5, 0.75, 1.0]), 0.0, stock).by(Method::Wsm);
    let estimate = |density_order: Option<usize>, time_steps: usize| {
        let (mesh, time_steps, upper_bound) = (Some(Mesh::Plain), Some(time_steps), Some(false));
        let settings = Settings { training_paths: Some(8192), test_paths: Some(64), ..Settings::default() };
        let settings = Settings { mesh, density_order, time_steps, upper_bound, ..settings };
        price(&call.clone().with(settings)).in_sample_estimate.unwrap()
    };
    let value = price(&call.clone().by(Method::Ls).within(0.2)).price;
    assert!((estimate(Some(6), 4) - value).abs() < 0.8);
    assert!((estimate(None, 4) - value).abs() > 2.0);
}

#[test]
fn hestons_rule_holds_longer_where_the_variance_is_high() {
    let stock = following(100.0, heston(0.04, 1.15, 0.04, 0.39, -0.64));
    let job = Job::new(single(Put, 100.0, 1.0, Exercise::Count(10), 0.06, stock), MEMORY).unwrap();
    let states = [0.01, 0.16].map(|variance| State::new(0.5, vec![84.0]).with_variance(variance));
    let decisions = job.fit_rule(&Watch::default()).unwrap().decide(&states, &Watch::default()).unwrap();
    assert!(decisions[0].exercise && !decisions[1].exercise, "{decisions:?}");
}
