//! Requests that the tests share.

use serde_json::{Value, json};

/// Andersen and Broadie (2004), table 2: two assets, spot 100, nine dates.
pub const MAX_CALL_VALUE: f64 = 13.902;

pub fn example(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(format!("examples/{name}.json")).unwrap()).unwrap()
}

/// Sets the field at a path such as `/market/assets/1/spot`.
pub fn with(mut request: Value, path: &str, value: Value) -> Value {
    let field = path.split('/').skip(1).fold(&mut request, |parent, step| match step.parse::<usize>() {
        Ok(index) => &mut parent[index],
        Err(_) => &mut parent[step],
    });
    *field = value;
    request
}

/// Sets each field of `changes`, whose keys are paths.
pub fn changed(request: Value, changes: &Value) -> Value {
    let changes = changes.as_object().unwrap();
    changes.iter().fold(request, |request, (path, value)| with(request, path, value.clone()))
}

/// The two-asset max-call, with time to spare on a busy machine.
pub fn max_call(method: &str) -> Value {
    let request = with(example("max-call"), "/accuracy", json!({"width": 0.3, "time_limit_ms": 60_000}));
    with(request, "/method", json!(method))
}

/// Runs until its time limit of a minute.
pub fn endless() -> Value {
    with(max_call("ls"), "/settings/test_paths", json!(1e10))
}

/// Has an answer without sampling, so it is cheap on any machine.
pub fn cheap() -> Value {
    with(example("american-put"), "/contract/maturity", json!(0))
}

pub fn without_cost(mut reply: Value) -> Value {
    reply.as_object_mut().unwrap().remove("cost").unwrap();
    reply
}

pub fn number(reply: &Value, path: &str) -> f64 {
    reply.pointer(path).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {path} in {reply}"))
}

/// Asserts that the interval, stretched from 95% to 99.9%, holds the value. Returns its width.
#[track_caller]
pub fn assert_holds(reply: &Value, value: f64) -> f64 {
    let (low, high) = (number(reply, "/interval/low"), number(reply, "/interval/high"));
    assert!((low..=high).contains(&number(reply, "/price")), "{reply}");
    assert!(((low + high) / 2.0 - value).abs() <= 1.7 * (high - low) / 2.0, "{reply}");
    high - low
}
