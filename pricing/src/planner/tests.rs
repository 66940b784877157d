use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::watch::Clock;
use crate::{Asset, Contract, Correlation, Exercise, Market, Rate, Right, Underlying, Watch};

/// Limits are in nominal seconds of counted work, so the clock plays no part.
#[test]
fn a_narrower_width_or_a_longer_limit_never_gives_much_less() {
    let mut rng = StdRng::seed_from_u64(14);
    let underlyings = [Underlying::Max, Underlying::Min, Underlying::Basket(vec![0.7, 0.6, -0.3])];
    let styles = [Exercise::ANY_TIME, Exercise::Count(12)];
    let methods =
        [SampledMethod::Ls, SampledMethod::Vf, SampledMethod::Ls, SampledMethod::Wsm, SampledMethod::Qtm];
    for case in 0..8 {
        let right = if rng.random() { Right::Call } else { Right::Put };
        let contract =
            Contract::new(right, underlyings[case % 3].clone(), 100.0, 1.0, styles[case % 2].clone());
        let mut asset =
            |_| Asset::lognormal(rng.random_range(90.0..110.0), rng.random_range(0.15..0.4), 0.06);
        let (assets, correlation) =
            (std::array::from_fn::<_, 3, _>(&mut asset).to_vec(), Some(Correlation::Uniform(0.3)));
        let mut request = Request::new(contract, Market { rate: Rate::Flat(0.05), assets, correlation });
        let (trade, watch) = (Trade::new(&request.contract, &request.market).unwrap(), Watch::default());
        let pilot = Pilot::run(&trade);
        // Each asks for more than the one before.
        let widths =
            [(0.3, 0.05), (0.03, 0.05), (0.03, 0.3), (1e-4, 0.3), (1e-4, 1.0)].map(|(width, limit)| {
                request.accuracy.width = Some(width);
                let planner = Planner::new(&request, &trade, methods[case % 5], usize::MAX);
                let clock = Clock::new(&watch, Duration::from_secs(600));
                let (bounded, _) = planner.search(&pilot, 1 << 28, clock, Some(limit)).unwrap().best.unwrap();
                assert!(bounded.samples.gaps.count() > 0, "{request:?} has no upper bound");
                bounded.width(&planner.limits, planner.goal.z)
            });
        for (later, width) in widths.iter().enumerate() {
            assert!(
                widths[..later].iter().all(|earlier| *width <= 1.5 * earlier),
                "{widths:?} for {request:?}"
            );
        }
        assert!(widths[4] < 0.7 * widths[0], "{widths:?} for {request:?}");
    }
}
