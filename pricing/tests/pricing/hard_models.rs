//! Sampled intervals where steps and tails are hardest.

use snell_pricing::*;

use crate::support::*;

fn heston_call(strike: f64, maturity: f64, rate: f64, parameters: [f64; 4]) -> Request {
    let [variance, mean_reversion, vol_of_vol, correlation] = parameters;
    let heston = Heston { variance, mean_reversion, long_variance: variance, vol_of_vol, correlation };
    let asset = Asset::new(100.0, Volatility::Heston(heston));
    single(Right::Call, strike, maturity, Exercise::European, rate, asset).by(Method::Ls)
}

#[test]
fn steps_follow_a_steep_wing_far_from_the_spot() {
    let surface =
        Surface { times: vec![0.0], spots: vec![60.0, 74.0, 76.0], values: vec![vec![1.5, 1.2, 0.15]] };
    let asset = Asset::new(100.0, Volatility::Local(surface.into()));
    let put = single(Right::Put, 60.0, 0.5, Exercise::European, 0.02, asset).by(Method::Ls);
    // By finite differences. On a dozen steps the price is 40% to 90% higher.
    assert_holds(&put.within(0.005), 0.007_123_3, 3.3e-5);
}

#[test]
fn steps_follow_a_strong_heston_skew() {
    // By the Fourier integral, as is the next.
    assert_holds(&heston_call(115.0, 1.0, 0.03, [0.04, 1.5, 0.6, -0.99]).within(0.02), 0.753_686_8, 1e-6);
}

#[test]
fn an_interval_allows_for_moments_that_explode() {
    let call = heston_call(100.0, 5.0, 0.02, [0.09, 0.5, 1.2, 0.7]);
    for seed in 0..4 {
        let settings = Settings { test_paths: Some(16_384), ..Settings::default() };
        let Valuation { interval, converged, warnings, .. } =
            price(&amend!(call.clone().with(settings), seed = seed));
        assert!(
            interval.low < 23.580_56 && 23.580_56 < interval.high && interval.high < 100.001,
            "{interval:?}"
        );
        assert!(!converged && warnings.iter().any(|warning| warning.contains("too rare")), "{warnings:?}");
    }
}
