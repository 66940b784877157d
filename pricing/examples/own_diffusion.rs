//! Prices an American call on a commodity whose price reverts to a level, by every sampled method.
//!
//! `cargo run --release -p snell-pricing --example own_diffusion`

use std::sync::Arc;

use snell_pricing::*;

/// Schwartz's model: `dS = speed · ln(level/S) · S dt + volatility · S dW`.
#[derive(Debug)]
struct Reverting {
    speed: f64,
    level: f64,
    volatility: f64,
}

impl Diffusion for Reverting {
    fn drift(&self, _time: f64, spot: f64, _carry: f64) -> f64 {
        self.speed * (self.level / spot).ln() * spot
    }

    fn diffusion(&self, _time: f64, spot: f64) -> f64 {
        self.volatility * spot
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = Reverting { speed: 1.5, level: 80.0, volatility: 0.3 };
    let oil = Asset::new(70.0, Volatility::Custom(Arc::new(model)));
    let market = Market { rate: Rate::Flat(0.05), assets: vec![oil], correlation: None };
    let call = Contract::new(Right::Call, Underlying::Single, 75.0, 1.0, Exercise::ANY_TIME);

    for method in Method::SAMPLED {
        let mut request = Request::new(call.clone(), market.clone());
        request.method = method;
        request.accuracy.width = Some(0.4);
        let Interval { low, high, .. } = Job::new(request, 1 << 30)?.price(&Watch::default())?.interval;
        println!("{:>3}: [{low:.3}, {high:.3}]", method.name());
    }
    Ok(())
}

#[test]
fn it_runs() {
    main().unwrap();
}
