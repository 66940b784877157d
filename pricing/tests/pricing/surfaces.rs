//! Yield curves, and implied surfaces against Black's formula and a model whose local volatility is known.

use snell_pricing::Right::{Call, Put};
use snell_pricing::*;

use crate::support::*;

const RATE: f64 = 0.04;
const TIMES: [f64; 7] = [0.02, 0.08, 0.25, 0.5, 0.75, 1.0, 2.0];

/// Gatheral and Jacquier's SSVI, with a steep skew, at `ln(strike / forward)`.
fn skewed(time: f64, log_strike: f64) -> f64 {
    let (variance, rho) = (0.22 * 0.22 * time, -0.7);
    let x = 1.1 * log_strike / (variance * (1.0 + variance)).sqrt();
    (variance / 2.0 * (1.0 + rho * x + ((x + rho).powi(2) + 1.0 - rho * rho).sqrt()) / time).sqrt()
}

fn forward(asset: &Asset, time: f64) -> f64 {
    let growth = |years: f64| ((RATE - asset.dividend_yield) * years).exp();
    let paid = asset.dividends.iter().filter(|dividend| dividend.time <= time);
    growth(time) * paid.fold(asset.spot, |left, d| left * (1.0 - d.fraction) - d.amount / growth(d.time))
}

/// Strikes from four standard deviations under the forward to two and a half above it.
fn slices(asset: &Asset, strikes: u32, volatility: impl Fn(f64, f64) -> f64) -> Vec<Slice> {
    let slice = |time: f64| {
        let logs =
            (0..strikes).map(|k| 0.22 * time.sqrt() * (6.5 * f64::from(k) / f64::from(strikes - 1) - 4.0));
        let (strikes, volatilities) =
            logs.map(|log| (forward(asset, time) * log.exp(), volatility(time, log))).unzip();
        Slice { time, strikes, volatilities }
    };
    TIMES.map(slice).into()
}

fn quoted(asset: &Asset, slices: Vec<Slice>) -> Asset {
    amend!(
        asset.clone(),
        volatility = Volatility::Implied(ImpliedSurface::new(slices, asset, &Rate::Flat(RATE)))
    )
}

/// The option that is out of the money.
fn european(asset: &Asset, strike: f64, time: f64) -> Request {
    let right = if strike < forward(asset, time) { Put } else { Call };
    single(right, strike, time, Exercise::European, RATE, asset.clone())
}

/// By Black's formula on the asset's forward.
fn black(asset: &Asset, strike: f64, time: f64, volatility: f64) -> f64 {
    price(&european(&Asset::lognormal(forward(asset, time), volatility, RATE), strike, time)).price
}

fn paying() -> Asset {
    let cash = (0..8).map(|quarter| Dividend::cash(0.125 + 0.25 * f64::from(quarter), 1.0));
    amend!(asset(100.0, 0.0, 0.01), dividends = cash.chain([Dividend::proportional(1.9, 0.02)]).collect())
}

#[test]
fn europeans_give_back_the_quotes_within_a_twentieth_of_a_point() {
    for plain in [asset(100.0, 0.0, 0.01), paying()] {
        let slices = slices(&plain, 15, skewed);
        let asset = quoted(&plain, slices.clone());
        for Slice { time, strikes, volatilities } in slices {
            for (strike, volatility) in strikes.into_iter().zip(volatilities).step_by(2) {
                let valuation = price(&european(&asset, strike, time));
                let [low, high] = [-5e-4, 5e-4].map(|miss| black(&plain, strike, time, volatility + miss));
                assert!(
                    (low..high).contains(&valuation.price),
                    "{time} {strike}: {low} {high} {valuation:?}"
                );
                assert_eq!((valuation.method, valuation.warnings), (Method::Pde, vec![]));
            }
        }
    }
}

#[test]
fn a_sampled_european_holds_the_quote() {
    let (plain, strike) = (paying(), 90.0);
    let value = black(&plain, strike, 1.0, skewed(1.0, (strike / forward(&plain, 1.0)).ln()));
    let request = european(&quoted(&plain, slices(&plain, 15, skewed)), strike, 1.0);
    assert_holds(&request.by(Method::Ls).within(0.02 * value), value, 0.0);
}

#[test]
fn the_europeans_of_a_model_give_back_its_american() {
    let cev = amend!(asset(100.0, 0.0, 0.01), volatility = Volatility::Cev { volatility: 0.22, beta: -0.5 });
    let implied = |time: f64, log: f64| {
        let (strike, plain) = (forward(&cev, time) * log.exp(), asset(100.0, 0.0, 0.01));
        let value = price(&european(&cev, strike, time)).price;
        let query = ImpliedVolatility::new(european(&plain, strike, time), value).unwrap();
        query.solve(&Watch::default()).unwrap().unwrap().volatility
    };
    let american = |asset| price(&single(Put, 105.0, 1.5, Exercise::ANY_TIME, RATE, asset)).price;
    let (fitted, exact) = (american(quoted(&cev, slices(&cev, 9, implied))), american(cev.clone()));
    assert!((fitted - exact).abs() < 0.005, "{fitted} against {exact}");
}

#[test]
fn vega_and_scenarios_move_the_quotes() {
    let plain = asset(100.0, 0.0, 0.01);
    let slices = slices(&plain, 15, skewed);
    let (strike, volatility) = (slices[5].strikes[6], slices[5].volatilities[6]);
    let (asset, at) = (quoted(&plain, slices), |shift: f64| black(&plain, strike, 1.0, volatility + shift));
    let scenarios = vec![Scenario::new(0.0, 0.123), Scenario::new(0.0, -0.03)];
    let valuation = price(&amend!(european(&asset, strike, 1.0), greeks = true, scenarios = scenarios));
    let vega = (at(1e-4) - at(-1e-4)) / 2e-4;
    assert!(
        (valuation.greeks.as_ref().unwrap().vega[0].value / vega - 1.0).abs() < 0.003,
        "{vega} {valuation:?}"
    );
    for (change, shift) in changes(&valuation).iter().zip([0.123, -0.03]) {
        assert!((change.value / (at(shift) - at(0.0)) - 1.0).abs() < 0.003, "{shift}: {change:?}");
    }

    // A European depends on the slice of its own maturity alone.
    let Volatility::Implied(surface) = &asset.volatility else { unreachable!() };
    for (slice, share) in [(4, 0.0), (5, 1.0), (6, 0.0)] {
        let [down, up] = [-1e-3, 1e-3].map(|shift| {
            let moved = amend!(
                plain.clone(),
                volatility = Volatility::Implied(surface.with_slice_shift(slice, shift))
            );
            price(&european(&moved, strike, 1.0).within(1e-5)).price
        });
        assert!(((up - down) / 2e-3 / vega - share).abs() < 0.01, "{slice}: {down} {up}");
    }
}

#[test]
fn noise_is_fitted_through_and_reported_and_a_gross_arbitrage_is_named() {
    let plain = asset(100.0, 0.0, 0.01);
    let noisy = slices(&plain, 41, |time, log| skewed(time, log) + 0.004 * (1e4 * (log + time)).sin());
    let valuation = price(&european(&quoted(&plain, noisy), 90.0, 1.0));
    let clean = skewed(1.0, (90.0 / forward(&plain, 1.0)).ln());
    let [low, high] = [-0.002, 0.002].map(|miss| black(&plain, 90.0, 1.0, clean + miss));
    assert!((low..high).contains(&valuation.price), "{low} {high} {valuation:?}");
    assert!(valuation.warnings[0].contains("the largest miss is 0."), "{valuation:?}");

    let refusal = |change: fn(&mut [Slice])| {
        let mut slices = slices(&plain, 15, skewed);
        change(&mut slices);
        Job::new(european(&quoted(&plain, slices), 90.0, 1.0), MEMORY).err().unwrap().to_string()
    };
    let mistyped = refusal(|slices| slices[3].volatilities[8] += 0.1);
    assert!(
        mistyped.contains("volatility_surface[3].volatilities[8]") && mistyped.contains("butterfly"),
        "{mistyped}"
    );
    let falling = refusal(|slices| slices[5].volatilities.iter_mut().for_each(|quote| *quote *= 0.6));
    assert!(falling.contains("volatility_surface[5]") && falling.contains("calendar"), "{falling}");
    assert!(refusal(|slices| slices[1].strikes.reverse()).contains("[1].strikes[1]: must be above"));
    assert!(refusal(|slices| slices[1].volatilities.clear()).contains("has 0 entries for 15 strikes"));
    assert!(refusal(|slices| slices[1].volatilities[0] = 25.0).contains("not percent"));
}

#[test]
fn one_quote_is_a_flat_volatility() {
    for (volatility, time) in [(0.002, 1.0), (0.3, 1e-4), (0.3, 30.0), (3.0, 0.5)] {
        let (flat, slice) = (
            asset(100.0, volatility, RATE),
            Slice { time, strikes: vec![100.0], volatilities: vec![volatility] },
        );
        let [fitted, exact] = [quoted(&flat, vec![slice]), flat]
            .map(|asset| price(&single(Put, 100.0, time, Exercise::ANY_TIME, RATE, asset)).price);
        assert!((fitted / exact - 1.0).abs() < 1e-3, "{volatility} {time}: {fitted} against {exact}");
    }
}

/// The value is from QuantLib's finite differences.
#[test]
fn every_method_takes_a_yield_curve() {
    let curve = vec![Point { time: 0.4, value: 0.1 }, Point { time: 1.0, value: 0.05 }];
    let call = single(
        Call,
        100.0,
        1.0,
        Exercise::ANY_TIME,
        RATE,
        amend!(asset(100.0, 0.25, 0.0), yield_curve = curve),
    );
    assert_holds(&call, 9.0408, 5e-4);
    for method in METHODS {
        assert_holds(&call.clone().by(method).within(0.3), 9.0408, 5e-4);
    }
}
