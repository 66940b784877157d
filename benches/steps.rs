//! Times a bare path step of each model on one thread, and prints a table. `benches/run diffusions` calls it.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Instant;

use rand::SeedableRng;
use rand::rngs::StdRng;
use snell_pricing::simd::BLOCK;
use snell_pricing::simulator::Simulator;
use snell_pricing::*;

const STEPS: usize = 250;
const BLOCKS: usize = 400;

fn simulator(volatility: Volatility) -> Simulator {
    let (right, on, exercise) = (Right::Put, Underlying::Single, Exercise::Count(STEPS));
    let assets = vec![Asset::new(100.0, volatility)];
    let request = Request::new(
        Contract::new(right, on, 100.0, 1.0, exercise),
        Market { rate: Rate::Flat(0.05), assets, correlation: None },
    );
    Simulator::new(&Job::new(request, 1 << 30).expect("a valid put"), NonZeroUsize::MIN)
}

fn nanoseconds(simulator: &Simulator) -> f64 {
    let (mut random, start) = (StdRng::seed_from_u64(0), Instant::now());
    for _ in 0..BLOCKS {
        black_box(simulator.final_payoffs(&mut random));
    }
    1e9 * start.elapsed().as_secs_f64() / (STEPS * BLOCKS * BLOCK) as f64
}

fn surface(spots: u32) -> Volatility {
    let spots: Vec<f64> = (0..spots).map(|i| 50.0 + 100.0 * f64::from(i) / f64::from(spots - 1)).collect();
    let row: Vec<f64> = spots.iter().map(|spot| 0.2 * (100.0 / spot).sqrt()).collect();
    Volatility::Local(Surface { times: vec![0.0, 1.0], spots, values: vec![row; 2] }.into())
}

fn heston(vol_of_vol: f64) -> Volatility {
    let (variance, long_variance) = (0.04, 0.04);
    Volatility::Heston(Heston { variance, mean_reversion: 1.5, long_variance, vol_of_vol, correlation: -0.7 })
}

fn main() {
    let mut models = [
        ("Lognormal", Volatility::Flat(0.2)),
        ("CEV", Volatility::Cev { volatility: 0.2, beta: 0.5 }),
        ("Local volatility, 7 spots", surface(7)),
        ("Local volatility, 50 spots", surface(50)),
        ("Heston", heston(0.3)),
        ("Heston, past the Feller condition", heston(1.0)),
    ]
    .map(|(name, volatility)| (name, simulator(volatility), f64::MAX));
    // Each takes its best round, and they take turns, so that a slow spell of the machine favours none.
    for _ in 0..100 {
        models.iter_mut().for_each(|(_, simulator, best)| *best = best.min(nanoseconds(simulator)));
    }
    println!("\n| Model | ns a path step | Times lognormal |\n|---|---|---|");
    for (name, _, time) in &models {
        println!("| {name} | {time:.2} | {:.1} |", time / models[0].2);
    }
}
