//! Problems of every shape, for unit tests.

use std::sync::Arc;

use super::Problem;
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::model::Start;
use crate::simd::Column;
use crate::{
    Asset, Barrier, BarrierKind, Contract, Correlation, Diffusion, Dividend, Exercise, Heston, Market, Note,
    Point, Rate, Right, Surface, Underlying, Volatility,
};

/// A caller's own diffusion, whose drift is not the carry.
#[derive(Debug)]
struct Reverting;

impl Diffusion for Reverting {
    fn drift(&self, _: f64, spot: f64, _: f64) -> f64 {
        0.5 * (4.6 - spot.ln()) * spot
    }

    fn diffusion(&self, time: f64, spot: f64) -> f64 {
        (2.0 + time) * spot.sqrt()
    }
}

fn assets() -> Vec<Asset> {
    vec![
        Asset::lognormal(100.0, 0.3, 0.08),
        Asset::lognormal(104.0, 0.3, -0.01),
        Asset::lognormal(95.0, 0.15, 0.03),
    ]
}

fn matrix(a: f64, b: f64, c: f64) -> Correlation {
    Correlation::Matrix(vec![vec![1.0, a, b], vec![a, 1.0, c], vec![b, c, 1.0]])
}

/// American calls and puts on four steps, on each underlying that the market's assets allow.
fn on(rate: Rate, assets: Vec<Asset>, correlation: Option<Correlation>) -> Vec<Problem> {
    let underlyings = match assets.len() {
        1 => vec![Underlying::Single],
        _ => vec![Underlying::Max, Underlying::Min, Underlying::Basket(vec![0.9, -0.4, 0.5])],
    };
    let market = Market { rate, assets, correlation };
    let problems = underlyings.iter().flat_map(|on| {
        [Right::Call, Right::Put].map(|right| {
            let contract = Contract::new(right, on.clone(), 100.0, 1.0, Exercise::ANY_TIME);
            let trade = Trade::new(&contract, &market).unwrap();
            let mut timeline = trade.calendar().timeline(4, 1);
            timeline.waits[1..].fill(0.25);
            Problem::new(&trade, timeline, &Start::TODAY)
        })
    });
    problems.collect()
}

/// Flat markets: one asset, and three with unequal, uniform and singular correlations.
pub fn problems() -> Vec<Problem> {
    let correlations = [matrix(0.6, -0.3, 0.1), Correlation::Uniform(-0.2), matrix(1.0, 0.5, 0.5)];
    let several =
        correlations.into_iter().flat_map(|correlation| on(Rate::Flat(0.05), assets(), Some(correlation)));
    on(Rate::Flat(0.05), assets()[..1].to_vec(), None).into_iter().chain(several).collect()
}

/// A rate that changes within the third step, three assets with a curve, CEV and a surface, Heston assets on
/// both sides of the Feller condition, and three assets with a cash dividend and a diffusion of the caller's own.
pub fn rich_problems() -> Vec<Problem> {
    let curve = |points: [(f64, f64); 2]| points.map(|(time, value)| Point { time, value }).to_vec();
    let (rate, mut assets) = (Rate::Curve(curve([(0.6, 0.1), (1.0, 0.05)])), assets());
    let values = vec![vec![0.4, 0.2, 0.25], vec![0.3, 0.2, 0.1]];
    assets[0].volatility = Volatility::Curve(curve([(0.55, 0.2), (1.0, 0.35)]));
    assets[1].volatility = Volatility::Cev { volatility: 0.3, beta: 0.3 };
    assets[2].volatility =
        Volatility::Local(Surface { times: vec![0.0, 0.7], spots: vec![70.0, 100.0, 130.0], values }.into());
    let stochastic = [0.3, 0.9].into_iter().flat_map(|vol_of_vol| {
        let heston = Heston {
            variance: 0.05,
            mean_reversion: 1.5,
            long_variance: 0.04,
            vol_of_vol,
            correlation: -0.7,
        };
        on(rate.clone(), vec![Asset { volatility: Volatility::Heston(heston), ..assets[0].clone() }], None)
    });
    // A cash dividend's two dates fall on the second and third.
    let paying = Asset { dividends: vec![Dividend::cash(0.5, 4.0)], ..assets[1].clone() };
    let own = Asset::new(100.0, Volatility::Custom(Arc::new(Reverting)));
    let mixed = on(Rate::Flat(0.05), vec![paying, own, assets[2].clone()], Some(matrix(0.6, -0.3, 0.1)));
    stochastic.chain(on(rate.clone(), assets.clone(), Some(matrix(0.6, -0.3, 0.1)))).chain(mixed).collect()
}

/// Notes with a barrier, a trigger and an autocall on every rich problem's market, with an observation that ends the third step.
pub fn notes() -> Vec<Problem> {
    let notes = rich_problems().into_iter().step_by(2).map(|Problem { trade, .. }| {
        let mut note = Note::new(vec![0.5, 0.75, 1.0], 0.02);
        (note.coupon_trigger, note.memory, note.autocall_level) = (Some(90.0), true, Some(110.0));
        let barrier = Barrier::new(BarrierKind::DownAndIn, 80.0, vec![0.25, 0.75, 1.0]);
        let trade = trade.with_terms(|terms| (terms.note, terms.barrier) = (Some(note), Some(barrier)));
        Problem::new(&trade, trade.calendar().timeline(1, 1), &Start::TODAY)
    });
    notes.collect()
}

/// A block of states from the law at `date`.
pub fn states_at(problem: &Problem, date: usize, seed: u64) -> Vec<Column> {
    let (mut normals, mut transition) =
        (Streams::new(seed, Purpose::Training).normals(0), problem.process.transition());
    let mut states: Vec<Column> = problem.states_today();
    for step in 0..date {
        problem.walk(step, &mut normals, &mut states, &mut transition);
    }
    states
}
