//! The same request gives the same bits on any number of threads, and so do its resolved settings.

use snell_pricing::*;

use crate::support::*;

fn on_threads(threads: usize, request: &Request) -> Valuation {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    amend!(pool.install(|| price(request)), timings = Timings::default())
}

fn requests() -> Vec<Request> {
    let contracts =
        [max_call(3).within(0.2), put(Exercise::ANY_TIME).within(0.15), put(Exercise::European).within(0.05)];
    let mut requests: Vec<Request> =
        METHODS.iter().flat_map(|&method| contracts.clone().map(|request| request.by(method))).collect();
    for (mesh, rule) in
        [(Mesh::Plain, Rule::NearestNeighbour), (Mesh::Plain, Rule::Kernel), (Mesh::Controlled, Rule::Kernel)]
    {
        requests.push(max_call(2).by(Method::Wsm).with(Settings {
            mesh: Some(mesh),
            rule: Some(rule),
            ..quick(700)
        }));
    }
    requests.push(max_call(2).by(Method::Ls).with(Settings { degree: Some(3), ..quick(5000) }));
    requests.push(max_call(2).within(0.1).with(Settings { upper_bound: Some(false), ..Settings::default() }));
    requests
}

#[test]
fn threads_and_resolved_settings_do_not_change_a_bit() {
    for request in requests() {
        let first = on_threads(1, &request);
        assert_eq!(first, on_threads(2, &request));
        assert_eq!(first, on_threads(3, &request));
        let again = on_threads(3, &request.by(first.method).with(first.settings));
        assert_eq!(amend!(again, warnings = first.warnings.clone()), first);
    }
}

#[test]
fn another_seed_gives_other_paths() {
    let request = max_call(2).with(quick(1024));
    assert_ne!(price(&request).price, price(&amend!(request, seed = 1)).price);
}
