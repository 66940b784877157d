//! What must hold of any contract, on seeded random ones.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use snell_pricing::*;

use crate::support::*;

/// Spot, volatility, yield, loading on the common factor, and weight.
type Leg = (f64, f64, f64, f64, f64);

/// Bermudan contracts on one to four assets with a one-factor correlation, for any method.
fn requests() -> impl Strategy<Value = Request> {
    let leg = (80.0..120.0, 0.1..0.45, -0.02..0.1, -0.9..0.9, 0.2..1.0);
    let choices = (select(&[Right::Call, Right::Put]), 0..5, select(&METHODS), 0..MAX_SEED);
    (prop::collection::vec(leg, 1..=4), 0.2..2.0, 2..=8usize, -0.02..0.08, choices).prop_map(
        |(legs, maturity, dates, rate, (right, kind, method, seed)): (Vec<Leg>, _, _, _, _)| {
            let total: f64 = legs.iter().map(|leg| leg.4).sum();
            let weights = |first: f64| {
                legs.iter()
                    .enumerate()
                    .map(|(i, leg)| leg.4 / total * if i == 0 { first } else { 1.0 })
                    .collect()
            };
            let (on, strike) = match kind {
                0 => (Underlying::Max, 100.0),
                1 => (Underlying::Min, 100.0),
                2 => (Underlying::Geometric, 100.0),
                3 => (Underlying::Basket(weights(1.0)), 100.0),
                _ => (Underlying::Basket(weights(-1.0)), 10.0),
            };
            let assets = legs.iter().map(|leg| asset(leg.0, leg.1, leg.2)).collect();
            let mut request = request(right, on, strike, maturity, Exercise::Count(dates), rate, assets);
            let row = |i: usize| {
                (0..legs.len()).map(|j| if i == j { 1.0 } else { legs[i].3 * legs[j].3 }).collect()
            };
            request.market.correlation = Some(Correlation::Matrix((0..legs.len()).map(row).collect()));
            amend!(request.within(0.25), method = method, seed = seed)
        },
    )
}

/// Two intervals that reached their width, and can hold one value.
#[track_caller]
fn assert_agree(a: &Valuation, b: &Valuation, scale_of_b: f64) {
    assert!(a.converged && b.converged, "{a:?}\n{b:?}");
    assert!(
        a.interval.low <= b.interval.high / scale_of_b && b.interval.low / scale_of_b <= a.interval.high,
        "{a:?}\n{b:?}"
    );
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn each_rule_earns_no_more_than_the_dual_of_another_allows(request in requests()) {
        let (one, other) = (price(&request), price(&amend!(request.by(Method::Ls).within(0.08), seed = 1)));
        for (lower, upper) in [(one.lower_bound, other.upper_bound), (other.lower_bound, one.upper_bound)] {
            if let (Some(lower), Some(upper)) = (lower, upper) {
                prop_assert!(lower.value - upper.value <= 4.0 * lower.std_error.hypot(upper.std_error));
            }
        }
        assert_agree(&one, &other, 1.0);
    }

    #[test]
    fn the_price_scales_with_spots_and_strike(request in requests(), scale in select(&[1e-8, 0.37, 1e6])) {
        let scaled = |scale: f64| {
            let mut scaled = request.clone().within(0.25 * scale);
            scaled.contract.strike *= scale;
            scaled.market.assets.iter_mut().for_each(|asset| asset.spot *= scale);
            price(&scaled)
        };
        let valuation = price(&request);
        assert_agree(&valuation, &scaled(scale), scale);
        // Scaling by a power of two rounds nothing, so every path takes the same decisions.
        let exactly = scale.log2().round().exp2();
        prop_assert_eq!(scaled(exactly).price / exactly, valuation.price);

    }

    #[test]
    fn the_order_of_the_assets_does_not_matter(request in requests()) {
        let mut reversed = request.clone();
        reversed.market.assets.reverse();
        if let Underlying::Basket(weights) = &mut reversed.contract.on {
            weights.reverse();
        }
        if let Some(Correlation::Matrix(rows)) = &mut reversed.market.correlation {
            rows.reverse();
            rows.iter_mut().for_each(|row| row.reverse());
        }
        assert_agree(&price(&request), &price(&reversed), 1.0);
    }

    #[test]
    fn more_chances_to_exercise_are_worth_more(request in requests()) {
        let styled = |exercise, exercise_steps| {
            let contract = amend!(request.contract.clone(), exercise = exercise);
            let settings = Settings { exercise_steps, training_paths: Some(4096), ..Settings::default() };
            price(&amend!(request.clone(), contract = contract, settings = settings))
        };
        let (european, bermudan, american) = (styled(Exercise::European, None), price(&request), styled(Exercise::ANY_TIME, Some(24)));
        prop_assert!(european.converged && european.interval.low <= bermudan.interval.high);
        prop_assert!(bermudan.converged && bermudan.interval.low <= american.interval.high);
        // A wide American interval would pass that trivially, so its rule must earn as much, too.
        prop_assert!(bermudan.interval.low - 0.25 <= american.interval.low.max(american.price - 0.25));
    }
}
