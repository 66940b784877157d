//! How fast this machine is, against the nominal one.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::Pilot;
use crate::bounds::{Sample, Size};
use crate::contract::Trade;
use crate::math::{Purpose, Streams};
use crate::watch::Clock;
use crate::{Asset, Contract, Correlation, Exercise, Market, Phase, Rate, Right, Underlying, Watch};

/// The share of a sampled method's work that more threads do not speed up.
const SERIAL_SHARE: f64 = 0.08;

/// Seconds that one thread here takes for a nominal second.
static SLOWNESS: LazyLock<f64> = LazyLock::new(|| {
    // A pool of its own: the caller's may be busy, or be waiting for this very value.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can be started");
    std::thread::scope(|scope| scope.spawn(|| pool.install(measure)).join())
        .expect("calibration does not panic")
});

/// Times this machine for forecasts, which takes a few milliseconds. The first forecast does it otherwise.
pub fn calibrate() {
    LazyLock::force(&SLOWNESS);
}

/// Seconds here, on so many threads, for nominal seconds of paths and of `scalar` work. The calibration times paths,
/// which gain most from wide vectors.
pub fn seconds_here(paths: f64, scalar: f64, threads: usize) -> f64 {
    let alone = paths * *SLOWNESS + scalar * SLOWNESS.sqrt().max(*SLOWNESS);
    alone * (SERIAL_SHARE + (1.0 - SERIAL_SHARE) / threads.max(1) as f64)
}

/// The quickest of a few blocks of test paths of a small max-call.
fn measure() -> f64 {
    let contract = Contract::new(Right::Call, Underlying::Max, 1.0, 1.0, Exercise::Count(6));
    let (assets, correlation) = (vec![Asset::lognormal(1.0, 0.2, 0.1); 4], Some(Correlation::Uniform(0.0)));
    let trade = Trade::new(&contract, &Market { rate: Rate::Flat(0.05), assets, correlation })
        .expect("the market is valid");
    let (pilot, watch) = (Pilot::run(&trade), Watch::default());
    let nominal = pilot.costs().path_step;
    let trials = (0..4).map(|_| {
        let (mut sample, start) = (Sample::default(), Instant::now());
        let size = Size { paths: 1024, planned: 1024, phase: Phase::Pilot };
        let clock = Clock::new(&watch, Duration::from_secs(86_400));
        pilot
            .sampler
            .sample_payoffs(&mut sample, size, Streams::new(0, Purpose::Pilot), clock)
            .expect("nothing stops it");
        start.elapsed().as_secs_f64() / (nominal * sample.work as f64)
    });
    trials.fold(f64::MAX, f64::min)
}
