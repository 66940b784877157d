//! Times the library's public calls for `vanilla.py`. Each line of standard input is an American put on strike 100:
//! spot, maturity, rate, yield and volatility. Each line of output is one call's best seconds a contract, and then
//! what it gave for each.

use std::time::Instant;

use snell_pricing::*;

fn request(line: &str) -> Request {
    let numbers: Vec<f64> = line.split_whitespace().map(|word| word.parse().expect("a number")).collect();
    let [spot, maturity, rate, dividend_yield, volatility] = numbers[..] else {
        panic!("five numbers a line")
    };
    let contract = Contract::new(Right::Put, Underlying::Single, 100.0, maturity, Exercise::ANY_TIME);
    let assets = vec![Asset::lognormal(spot, volatility, dividend_yield)];
    Request::new(contract, Market { rate: Rate::Flat(rate), assets, correlation: None })
}

fn price(request: Request) -> f64 {
    Job::new(request, 1 << 30)
        .expect("a valid put")
        .price(&Watch::default())
        .expect("nothing cancels it")
        .price
}

/// Each contract counts with its quickest round, which leaves out the machine's interruptions.
fn time(requests: &[Request], call: impl Fn(usize, Request) -> f64) -> Vec<f64> {
    let (mut seconds, mut results) = (vec![f64::MAX; requests.len()], vec![0.0; requests.len()]);
    for (i, request) in (0..5).flat_map(|_| requests.iter().enumerate()) {
        let start = Instant::now();
        results[i] = call(i, request.clone());
        seconds[i] = seconds[i].min(start.elapsed().as_secs_f64());
    }
    let words: Vec<String> = results.iter().map(f64::to_string).collect();
    println!("{} {}", seconds.iter().sum::<f64>() / requests.len() as f64, words.join(" "));
    results
}

fn main() {
    let requests: Vec<Request> = std::io::stdin().lines().map(|line| request(&line.expect("text"))).collect();
    let prices = time(&requests, |_, request| price(request));
    time(&requests, |_, mut request| {
        request.greeks = true;
        price(request)
    });
    time(&requests, |i, request| {
        let found = ImpliedVolatility::new(request, prices[i]).expect("a valid put").solve(&Watch::default());
        found.expect("nothing stops it").map_or(f64::NAN, |implied| implied.volatility)
    });
}
