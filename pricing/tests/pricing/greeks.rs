//! Sampled Greeks and scenarios, against `pde` on one asset and a lattice on two.

use snell_pricing::*;

use crate::oracle;
use crate::support::*;

fn greeks(request: &Request) -> Greeks {
    price(&amend!(request.clone(), greeks = true)).greeks.unwrap()
}

/// Within 3.5 standard errors and the bias. That whole band must be under 3.5 times this share of the value.
#[track_caller]
fn assert_agrees(estimate: Greek, value: f64, most_error: f64) {
    let band = 3.5 * estimate.std_error + estimate.bias;
    assert!((estimate.value - value).abs() < band, "{estimate:?} against {value}");
    assert!(band < 3.5 * most_error * value.abs(), "{estimate:?} is too noisy");
}

#[test]
fn every_method_agrees_with_pde() {
    let mut rich = single(Right::Put, 100.0, 1.0, Exercise::ANY_TIME, 0.06, asset(100.0, 0.0, 0.0));
    rich.market.assets[0].volatility = Volatility::Cev { volatility: 0.3, beta: 0.5 };
    rich.market.assets[0].dividends = vec![Dividend::cash(0.4, 2.0)];
    let call = single(Right::Call, 100.0, 2.0, Exercise::Count(8), 0.03, asset(100.0, 0.25, 0.07));
    for request in [call, rich] {
        let wanted = greeks(&request.clone().by(Method::Pde));
        for method in METHODS {
            let (found, slack) = (
                greeks(&request.clone().by(method).within(0.15)),
                if method == Method::Ls { 1.0 } else { 2.0 },
            );
            assert_agrees(found.delta[0], wanted.delta[0].value, 0.008 * slack);
            assert_agrees(found.gamma[0], wanted.gamma[0].value, 0.05 * slack);
            assert_agrees(found.vega[0], wanted.vega[0].value, 0.02 * slack);
            assert_agrees(found.rho, wanted.rho.value, 0.04 * slack);
            assert_agrees(found.theta, wanted.theta.value, 0.1 * slack);
        }
    }
}

/// Delta, gamma, vega, rho and theta of the first asset.
fn usual(request: &Request) -> [Greek; 5] {
    let Greeks { delta, gamma, vega, rho, theta, .. } = greeks(request);
    [delta[0], gamma[0], vega[0], rho, theta]
}

#[track_caller]
fn assert_usual_agree(sampled: &Request, solved: &Request, most_errors: [f64; 5]) {
    for ((found, wanted), most_error) in usual(sampled).into_iter().zip(usual(solved)).zip(most_errors) {
        assert_agrees(found, wanted.value, most_error);
    }
}

/// The European's references are Fourier integrals, and the Bermudan's are from a grid.
#[test]
fn greeks_under_heston_agree_with_the_solvers() {
    let heston = Heston {
        variance: 0.05,
        mean_reversion: 1.5,
        long_variance: 0.04,
        vol_of_vol: 0.5,
        correlation: -0.7,
    };
    let asset = amend!(asset(100.0, 0.0, 0.01), volatility = Volatility::Heston(heston));
    for exercise in [Exercise::European, Exercise::Count(6)] {
        let put = single(Right::Put, 102.0, 1.0, exercise, 0.04, asset.clone());
        let found = usual(&put.clone().by(Method::Ls).within(0.1));
        for ((found, wanted), most_error) in
            found.into_iter().zip(usual(&put)).zip([0.01, 0.01, 0.01, 0.01, 0.05])
        {
            // The stated bias is that of the steepest skew on so few steps, and would hide a fault.
            assert_agrees(Greek { bias: 0.005 * found.value.abs(), ..found }, wanted.value, most_error);
        }
    }
}

/// A European struck at a quote has Black's vega at that quote, and all of it in the slice of its maturity.
#[test]
fn greeks_under_an_implied_surface_agree_with_black_and_pde() {
    let (plain, strikes) = (asset(100.0, 0.0, 0.01), [55.0, 70.0, 85.0, 100.0, 115.0, 130.0, 160.0]);
    let smile = |strike: f64| 0.22 - 0.15 * (strike / 100.0).ln() + 0.1 * (strike / 100.0).ln().powi(2);
    let slice = |time| Slice { time, strikes: strikes.into(), volatilities: strikes.map(smile).into() };
    let surface = ImpliedSurface::new([0.5, 1.0].map(slice).into(), &plain, &Rate::Flat(0.04));
    let put = |exercise, asset| single(Right::Put, 100.0, 1.0, exercise, 0.04, asset);
    let quoted = amend!(plain, volatility = Volatility::Implied(surface));

    let vega = greeks(&put(Exercise::European, asset(100.0, 0.22, 0.01))).vega[0].value;
    let european = put(Exercise::European, quoted.clone()).by(Method::Ls).within(0.1);
    let found = greeks(&amend!(european, risk = vec![Risk::VegaBuckets]));
    assert_agrees(found.vega[0], vega, 0.015);
    assert_all_agree(&found.vega_buckets.unwrap()[0], &[0.0, vega], 0.04);

    let american = put(Exercise::ANY_TIME, quoted);
    assert_usual_agree(
        &american.clone().by(Method::Ls).within(0.1),
        &american,
        [0.015, 0.03, 0.015, 0.02, 0.03],
    );
}

/// What dates lose of this put's value, over its life, is a quarter of its theta.
#[test]
fn a_long_american_has_the_greeks_of_exercise_at_any_time() {
    let put = single(Right::Put, 100.0, 15.0, Exercise::ANY_TIME, 0.06, asset(95.0, 0.22, 0.02));
    assert_usual_agree(&put.clone().by(Method::Ls).within(0.3), &put, [0.015, 0.025, 0.015, 0.03, 0.08]);
}

/// Paths near zero would give the weight of a window over the whole life no useful variance.
#[test]
fn gamma_is_sharp_where_cev_may_ruin_the_asset() {
    let asset = amend!(asset(87.0, 0.0, 0.03), volatility = Volatility::Cev { volatility: 0.25, beta: 0.3 });
    let put = single(Right::Put, 100.0, 8.0, Exercise::European, 0.03, asset);
    assert_agrees(usual(&put.clone().by(Method::Ls).within(0.5))[1], usual(&put)[1].value, 0.03);
}

/// The option to exchange is a put on one factor, in units of the first asset.
#[test]
fn pde_states_the_errors_of_its_greeks_on_two_factors() {
    for (maturity, rho) in [(12.0, 0.999f64), (1.0, 0.3)] {
        let (assets, on) =
            (vec![asset(100.0, 0.4, 0.06), asset(90.0, 0.2, 0.02)], Underlying::Basket(vec![1.0, -1.0]));
        let exchange =
            request(Right::Call, on, 0.0, maturity, Exercise::ANY_TIME, 0.03, assets).correlated(rho);
        let volatility = (0.2 - 0.16 * rho).sqrt();
        let [_, gamma, vega, _, theta] = usual(&single(
            Right::Put,
            100.0,
            maturity,
            Exercise::ANY_TIME,
            0.06,
            asset(90.0, volatility, 0.02),
        ));
        let found = greeks(&exchange);
        for (found, wanted) in [
            (found.gamma[1], gamma.value),
            (found.vega[0], vega.value * (0.4 - 0.2 * rho) / volatility),
            (found.theta, theta.value),
        ] {
            let miss = (found.value - wanted).abs();
            assert!(miss < found.bias + 1e-4 * wanted.abs(), "{found:?} against {wanted}");
            assert!(0.0 < found.bias && found.bias < 0.02 * wanted.abs(), "{found:?}");
        }
    }
}

#[test]
fn the_forecast_of_a_note_counts_its_greeks() {
    let note = crate::notes::callable();
    let seconds = |request: Request| Job::new(request, MEMORY).unwrap().forecast(1).time.as_secs_f64();
    // At a wide width the price takes next to no paths, and the Greeks take as many as ever.
    let [alone, with_greeks] =
        [false, true].map(|greeks| seconds(amend!(note.clone().within(5.0), greeks = greeks)));
    assert!(5.0 * alone < with_greeks, "{alone} and {with_greeks}");
}

#[test]
fn two_assets_agree_with_a_lattice() {
    let mut request = max_call(2).by(Method::Ls).correlated(0.3);
    request.market.assets[1] = asset(95.0, 0.3, 0.06);
    for on in [Underlying::Max, Underlying::Basket(vec![0.7, 0.4])] {
        request.contract.on = on;
        let found = greeks(&request.clone().within(0.05));
        // Lattices of three sizes, so that their wobble does not rule the differences.
        let value = |index: usize, spot: f64, volatility: f64| {
            let (mut moved, [_, own_spot, own_volatility, _]) =
                (request.clone(), oracle::flat(&request, index));
            moved.market.assets[index].spot = own_spot + spot;
            moved.market.assets[index].volatility = Volatility::Flat(own_volatility + volatility);
            [135, 144, 153].map(|steps| oracle::two_assets(&moved, 0.3, steps)).iter().sum::<f64>() / 3.0
        };
        for i in 0..2 {
            let [far_down, down, middle, up, far_up] =
                [-8.0, -4.0, 0.0, 4.0, 8.0].map(|shift| value(i, shift, 0.0));
            assert_agrees(found.delta[i], (8.0 * (up - down) - (far_up - far_down)) / 48.0, 0.01);
            assert_agrees(found.gamma[i], (far_up - 2.0 * middle + far_down) / 64.0, 0.07);
            assert_agrees(found.vega[i], (value(i, 0.0, 0.02) - value(i, 0.0, -0.02)) / 0.04, 0.025);
        }
    }
}

/// Just outside and just inside the exercise region, where dates that stand in for all times bend the value wrongly.
#[test]
fn errors_widen_near_the_boundary() {
    for spot in [81.3, 82.0, 84.0] {
        let put = single(Right::Put, 100.0, 1.0, Exercise::ANY_TIME, 0.05, asset(spot, 0.2, 0.0));
        let [found, wanted] =
            [put.clone().by(Method::Ls).within(0.25), put.by(Method::Pde)].map(|put| greeks(&put));
        assert_agrees(found.delta[0], wanted.delta[0].value, 0.1);
        assert_agrees(found.gamma[0], wanted.gamma[0].value, 1.5);
        assert_agrees(found.vega[0], wanted.vega[0].value, 4.0);
    }
}

#[test]
fn a_small_spot_scenario_agrees_with_delta_under_cev() {
    let mut put = put(Exercise::ANY_TIME);
    put.market.assets[0].volatility = Volatility::Cev { volatility: 0.3, beta: 0.2 };
    put.scenarios = vec![Scenario::new(1e-3, 0.0)];
    let delta = greeks(&put).delta[0].value;
    assert!((changes(&price(&put.clone().within(1e-5)))[0].value / 0.1 - delta).abs() < 2e-3);
    assert_agrees(changes(&price(&put.by(Method::Ls).within(0.3)))[0], 0.1 * delta, 0.2);
}

#[test]
fn a_geometric_mean_gives_the_greeks_of_each_asset() {
    let mut request = max_call(2).by(Method::Ls).correlated(0.3);
    (request.contract.on, request.market.assets[1]) = (Underlying::Geometric, asset(95.0, 0.3, 0.06));
    let found = greeks(&request.clone().by(Method::Ls).within(0.05));
    let value = |spot: f64, volatility: f64| {
        let mut moved = request.clone().by(Method::Pde).within(1e-5);
        moved.market.assets[1] = asset(95.0 + spot, 0.3 + volatility, 0.06);
        price(&moved).price
    };
    assert_agrees(found.delta[1], (value(2.0, 0.0) - value(-2.0, 0.0)) / 4.0, 0.01);
    assert_agrees(found.gamma[1], (value(2.0, 0.0) - 2.0 * value(0.0, 0.0) + value(-2.0, 0.0)) / 4.0, 0.1);
    assert_agrees(found.vega[1], (value(0.0, 0.01) - value(0.0, -0.01)) / 0.02, 0.06);
}

#[test]
fn where_exercise_now_is_best_the_greeks_are_the_payoffs() {
    let assets = vec![asset(40.0, 0.2, 0.0), asset(30.0, 0.2, 0.0)];
    let on = Underlying::Basket(vec![0.5, 0.25]);
    let found = greeks(&request(Right::Put, on, 100.0, 1.0, Exercise::ANY_TIME, 0.08, assets));
    assert_eq!(found.delta.iter().map(|delta| delta.value).collect::<Vec<_>>(), [-0.5, -0.25]);
    assert_eq!([found.gamma[0].value, found.vega[1].value, found.rho.value, found.theta.value], [0.0; 4]);
}

/// Stopping is proven wrong above the spot `K·r/q`, which a small move of a low rate carries far.
#[test]
fn rho_is_right_where_the_rate_decides_whether_stopping_can_pay() {
    for (right, rate, dividend_yield) in
        [(Right::Put, 0.009, 0.02), (Right::Put, 0.0, 0.0), (Right::Call, 0.02, 0.009)]
    {
        let request =
            single(right, 100.0, 0.85, Exercise::Count(40), rate, asset(100.0, 0.35, dividend_yield));
        let wanted = greeks(&request).rho.value;
        assert_agrees(greeks(&request.by(Method::Ls).within(0.03)).rho, wanted, 0.05);
    }
}

#[test]
fn greeks_are_right_at_the_edges_of_the_numbers() {
    // Until a window that opens at once, the put is worth its discounted strike less the spot.
    let soon = single(Right::Put, 32.0, 1.0, Exercise::American { from: 1e-300 }, 0.5, asset(2.0, 0.2, 0.0));
    let found = greeks(&soon.by(Method::Ls).within(0.1));
    assert!((found.theta.value - 0.5 * 32.0).abs() < 0.1, "{found:?}");
    assert!((found.delta[0].value + 1.0).abs() < 1e-3, "{found:?}");

    let free = single(Right::Call, -0.0, 1.0, Exercise::European, 0.05, asset(100.0, 0.2, 0.0));
    assert_eq!(greeks(&free).delta[0].value, 1.0);

    let worthless = single(Right::Put, 1e-300, 25.0, Exercise::ANY_TIME, 1e-15, asset(1e15, 1e-15, 0.0));
    let found = greeks(&worthless.by(Method::Integral));
    assert!(
        [found.delta[0], found.gamma[0], found.vega[0], found.theta].iter().all(|g| g.value.abs() < 1e-30)
    );
}

#[test]
fn asking_for_more_leaves_the_price_alone_and_settings_repeat_it_all() {
    let mut request = max_call(3).within(0.3);
    request.market.assets[0].volatility = Volatility::Cev { volatility: 0.2, beta: 0.5 };
    let alone = price(&request);
    (request.greeks, request.scenarios) = (true, vec![Scenario::new(0.05, 0.0)]);
    let first = price(&request);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    let again = pool.install(|| price(&request.clone().by(first.method).with(first.settings)));
    assert_eq!((alone.price, alone.interval), (first.price, first.interval));
    assert_eq!(
        (first.interval, first.greeks, first.scenarios),
        (again.interval, again.greeks, again.scenarios)
    );
}

#[test]
fn scenarios_agree_with_pde_and_small_moves_have_small_errors() {
    let mut request = put(Exercise::Count(12));
    let moves = [(0.0, 0.0), (0.002, 0.0), (-0.25, 0.0), (0.1, 0.1), (0.0, -0.2)];
    request.scenarios =
        moves.map(|(spot_shift, volatility_shift)| Scenario::new(spot_shift, volatility_shift)).to_vec();
    let [found, wanted] = [request.clone().by(Method::Ls).within(0.03), request.by(Method::Pde)]
        .map(|request| changes(&price(&request)));
    assert_eq!(found[0], Greek::default());
    assert!(found[1].std_error < 0.3 * found[3].std_error, "{found:?}");
    for (found, wanted) in found.into_iter().zip(wanted).skip(1) {
        assert_agrees(found, wanted.value, 0.03);
    }
}

fn points(quotes: [(f64, f64); 3]) -> Vec<Point> {
    quotes.map(|(time, value)| Point { time, value }).to_vec()
}

/// A Bermudan put on curves, or on a surface with a skew, that pays a dividend.
fn on_curves(has_skew: bool) -> Request {
    let mut request = single(Right::Put, 100.0, 1.5, Exercise::Count(6), 0.0, asset(97.0, 0.0, 0.01));
    request.market.rate = Rate::Curve(points([(0.4, 0.03), (1.0, 0.05), (2.0, 0.055)]));
    let values = vec![vec![0.36, 0.28, 0.24], vec![0.3, 0.25, 0.22], vec![0.28, 0.24, 0.22]];
    request.market.assets[0].volatility = match has_skew {
        true => Volatility::Local(
            Surface { times: vec![0.0, 0.7, 1.5], spots: vec![50.0, 110.0, 200.0], values }.into(),
        ),
        false => Volatility::Curve(points([(0.3, 0.3), (0.9, 0.26), (2.0, 0.24)])),
    };
    request.market.assets[0].dividends = vec![Dividend::cash(0.1, 2.0)];
    amend!(request, risk = vec![Risk::VegaBuckets, Risk::RhoBuckets, Risk::Yield])
}

fn values(greeks: &[Greek]) -> Vec<f64> {
    greeks.iter().map(|greek| greek.value).collect()
}

/// Within their errors of the references, with errors that are under this share of the largest.
#[track_caller]
fn assert_all_agree(found: &[Greek], wanted: &[f64], most_error: f64) {
    let size = wanted.iter().fold(0.0, |size: f64, value| size.max(value.abs()));
    assert_eq!(found.len(), wanted.len());
    for (greek, value) in found.iter().zip(wanted) {
        assert!(
            (greek.value - value).abs() <= 3.5 * greek.std_error + greek.bias + 1e-3 * size,
            "{found:?} against {wanted:?}"
        );
        assert!(greek.std_error + greek.bias <= most_error * size, "{found:?} is too noisy");
    }
}

#[test]
fn buckets_without_sampling_are_the_slopes_of_the_price() {
    let mut european = on_curves(false);
    (european.contract.exercise, european.market.assets[0].dividends) = (Exercise::European, vec![]);
    for request in [european, on_curves(false)] {
        let slope = |change: &dyn Fn(&mut Market, f64)| {
            let [down, up] = [-1e-3, 1e-3].map(|shift| {
                let mut moved = amend!(request.clone().within(1e-6), risk = vec![]);
                change(&mut moved.market, shift);
                price(&moved).price
            });
            (up - down) / 2e-3
        };
        let by_rate = [0, 1, 2].map(|k| {
            slope(&|market, shift| {
                if let Rate::Curve(points) = &mut market.rate {
                    points[k].value += shift
                }
            })
        });
        let by_volatility = [0, 1, 2].map(|k| {
            slope(&|market, shift| {
                if let Volatility::Curve(points) = &mut market.assets[0].volatility {
                    points[k].value += shift
                }
            })
        });
        let found = greeks(&request);
        assert_all_agree(&found.rho_buckets.unwrap(), &by_rate, 3e-3);
        assert_all_agree(&found.vega_buckets.unwrap()[0], &by_volatility, 3e-3);
        assert_all_agree(
            &found.dividend_yield.unwrap(),
            &[slope(&|market, shift| market.assets[0].dividend_yield += shift)],
            3e-3,
        );
    }
}

#[test]
fn sampled_buckets_agree_with_pde_and_sum_to_the_parallel_greek() {
    for request in [on_curves(false), on_curves(true)] {
        let [found, wanted] =
            [request.clone().by(Method::Ls).within(0.05), request].map(|request| greeks(&request));
        let lists = |greeks: &Greeks| {
            let Greeks { vega_buckets, rho_buckets, dividend_yield, delta, gamma, theta, .. } =
                greeks.clone();
            [
                vega_buckets.unwrap().remove(0),
                rho_buckets.unwrap(),
                dividend_yield.unwrap(),
                delta,
                gamma,
                vec![theta],
            ]
        };
        for (found, wanted) in lists(&found).iter().zip(lists(&wanted)) {
            assert_all_agree(found, &values(&wanted), 0.08);
        }
        for greeks in [found, wanted] {
            for (buckets, parallel) in lists(&greeks).iter().zip([greeks.vega[0], greeks.rho]) {
                assert!(
                    (values(buckets).iter().sum::<f64>() / parallel.value - 1.0).abs() < 1e-3,
                    "{greeks:?}"
                );
            }
        }
    }
}

/// The references are from a tensor grid.
#[test]
fn the_matrices_of_three_assets_agree_with_a_grid() {
    let assets = vec![asset(111.1, 0.35, 0.012), asset(102.0, 0.29, 0.004), asset(93.0, 0.18, 0.0)];
    let mut request =
        request(Right::Put, Underlying::Min, 100.0, 1.0, Exercise::Count(12), 0.053, assets).within(0.05);
    let rows = [[1.0, 0.382, 0.383], [0.382, 1.0, 0.364], [0.383, 0.364, 1.0]];
    request.market.correlation = Some(Correlation::Matrix(rows.map(Vec::from).to_vec()));
    let found = price(&amend!(request, risk = vec![Risk::CrossGamma, Risk::Correlation])).greeks.unwrap();
    let (cross_gamma, correlation) = (found.cross_gamma.unwrap(), found.correlation.unwrap());
    let wanted = [
        [0.0067124, -0.0021798, -0.0036451],
        [-0.0021798, 0.010471, -0.0052341],
        [-0.0036451, -0.0052341, 0.0207],
    ];
    assert_all_agree(&cross_gamma.concat(), wanted.as_flattened(), 0.025);
    assert_all_agree(&correlation[0][..2], &[0.0, -2.3446], 0.025);
    assert_all_agree(&found.vega, &[22.308, 23.134, 19.671], 0.015);
    assert_eq!((cross_gamma[2][2], correlation[1][2]), (found.gamma[2], correlation[2][1]));
}

/// The option to exchange is one on the ratio, whose volatility is here about that by which either asset's differs.
#[test]
fn an_exchange_option_is_right_up_to_a_perfect_correlation() {
    for rho in [0.99f64, 1.0] {
        let assets = vec![asset(80.0, 0.3, 0.05), asset(80.0, 0.25, 0.05)];
        let spread = request(
            Right::Call,
            Underlying::Basket(vec![1.0, -1.0]),
            0.0,
            0.5,
            Exercise::Count(10),
            0.05,
            assets,
        );
        let volatility = (0.1525 - 0.15 * rho).sqrt();
        let wanted =
            greeks(&single(Right::Call, 80.0, 0.5, Exercise::Count(10), 0.05, asset(80.0, volatility, 0.05)));
        let (spread, vega) =
            (spread.correlated(rho).by(Method::Ls).within(0.005), wanted.vega[0].value / volatility);
        let found = greeks(&spread);
        assert_all_agree(&found.vega, &[vega * (0.3 - 0.25 * rho), vega * (0.25 - 0.3 * rho)], 0.03);
        assert_all_agree(&found.gamma, &[wanted.gamma[0].value; 2], 0.08);
        let refusal = Job::new(amend!(spread, risk = vec![Risk::Correlation]), MEMORY).err();
        assert_eq!(
            refusal.map(|refusal| refusal.errors[0].field.to_string()),
            (rho == 1.0).then(|| "risk".into())
        );
    }
}

#[test]
fn the_matrices_of_a_geometric_mean_are_the_slopes_of_its_greeks() {
    let mut request = amend!(max_call(2), risk = vec![Risk::CrossGamma, Risk::Correlation]);
    (request.contract.on, request.contract.exercise) = (Underlying::Geometric, Exercise::European);
    let at = |spot: f64, rho: f64| {
        let mut moved = request.clone().correlated(rho);
        moved.market.assets[1] = asset(spot, 0.3, 0.06);
        price(&moved)
    };
    let (found, delta) = (at(95.0, 0.3).greeks.unwrap(), |spot| at(spot, 0.3).greeks.unwrap().delta[0].value);
    assert_all_agree(&found.cross_gamma.unwrap()[0][1..], &[(delta(95.1) - delta(94.9)) / 0.2], 0.0);
    assert_all_agree(
        &found.correlation.unwrap()[0][1..],
        &[(at(95.0, 0.31).price - at(95.0, 0.29).price) / 0.02],
        0.0,
    );
}

/// The references are from a tensor grid.
#[test]
fn pde_gives_all_the_risk_of_two_assets() {
    let assets = vec![asset(98.1, 0.22, 0.038), asset(88.9, 0.25, 0.031)];
    let request = request(Right::Put, Underlying::Min, 100.0, 1.0, Exercise::Count(12), 0.055, assets)
        .correlated(0.492);
    let request = amend!(request, risk = vec![Risk::CrossGamma, Risk::Correlation, Risk::Yield]);
    let [found, sampled] = [request.clone().by(Method::Pde), request.by(Method::Ls).within(0.05)]
        .map(|request| greeks(&request));
    assert!((found.cross_gamma.unwrap()[1][0].value / -0.010032 - 1.0).abs() < 3e-3);
    assert!((found.correlation.unwrap()[0][1].value / -4.1343 - 1.0).abs() < 3e-3);
    assert_all_agree(&sampled.dividend_yield.unwrap(), &values(&found.dividend_yield.unwrap()), 0.02);
}
