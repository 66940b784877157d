//! Times the library alone for `interfaces.py`, on one thread. Standard input is the JSON of a batch or of a chain, which
//! is turned into the library's requests before the clock starts. The output is the processor seconds of answering them.

use std::io::{read_to_string, stdin};
use std::time::Duration;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use snell_api::wire::json::read_part;
use snell_api::wire::request::{BatchRequest, ChainRequest, Item, SharedRequest};
use snell_pricing::{Chain, Job, Watch};

fn processor_seconds() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_SELF).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}

/// Read afresh each time, since the copies of a surface would share its fit.
fn work(body: &str) -> Box<dyn FnOnce(&Watch)> {
    if let Ok(chain) = read_part::<ChainRequest>(body) {
        let request = chain.resolve().unwrap().request;
        let hour = Duration::from_secs(3600);
        return Box::new(move |watch| {
            drop(Chain::new(request).unwrap().solve(hour, watch).unwrap().unwrap())
        });
    }
    let (shared, items) = read_part::<BatchRequest>(body).unwrap().split().unwrap();
    let (market, scenarios) = read_part::<SharedRequest>(&shared).unwrap().resolve().unwrap();
    let resolve = |item: &str| read_part::<Item>(item)?.resolve(market.as_ref(), &scenarios);
    let requests: Vec<_> = items.iter().map(|item| resolve(item).unwrap().1.request).collect();
    Box::new(move |watch| {
        for request in requests {
            Job::new(request, 1 << 30).unwrap().price(&watch.renewed()).unwrap();
        }
    })
}

/// The quickest of the rounds that fit in half a second, and of at least two. A round lasts long enough for the clock.
fn main() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    let body = read_to_string(stdin()).unwrap();
    let (mut copies, mut rounds) = (1, vec![]);
    while rounds.len() < 2 || processor_seconds() < 0.5 {
        let (works, watch): (Vec<_>, _) = ((0..copies).map(|_| work(&body)).collect(), Watch::default());
        let started = processor_seconds();
        works.into_iter().for_each(|work| work(&watch));
        match processor_seconds() - started {
            ..1e-3 => copies *= 2,
            seconds => rounds.push(seconds / f64::from(copies)),
        }
    }
    println!("{}", rounds.into_iter().fold(f64::MAX, f64::min));
}
