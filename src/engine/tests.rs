//! What no honest task does: panic, or run far longer than predicted.

use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use serde_json::json;
use snell_api::tasks::{PriceTask, Task};
use snell_api::wire::{ApiError, Code};
use snell_pricing::Watch;
use tokio::sync::mpsc;

use super::scripted::Scripted;
use super::{Call, Capacity, Engine};

const HEAVY: Duration = Duration::from_secs(1);

/// One slot a lane, so that a slot which is never given back shows.
fn engine() -> Engine {
    Engine::new(Capacity { threads: 1, memory_bytes: 2 << 30, heavy_slots: 1, queue_limit: 4 }).unwrap()
}

async fn run(
    engine: &Engine,
    predicted: Duration,
    work: impl Fn(&Watch) -> Result<(), ApiError> + Send + Sync + 'static,
) -> Result<(), ApiError> {
    let (call, task) =
        Call::open(engine, engine.empty_body(), move |_| Ok(Scripted { predicted, work })).await?;
    call.run(task).await
}

#[actix_web::test]
async fn a_panic_fails_one_request_and_frees_its_slot() {
    let engine = engine();
    for predicted in [Duration::ZERO, HEAVY] {
        let work = |_: &Watch| (0..8).into_par_iter().try_for_each(|_| panic!("secret"));
        let problem = run(&engine, predicted, work).await.unwrap_err();

        assert_eq!((problem.code, problem.cause.as_deref()), (Code::Internal, Some("panic: secret")));
        assert!(!serde_json::to_string(&problem).unwrap().contains("secret"));
        run(&engine, predicted, |_| Ok(())).await.unwrap();
    }
}

#[actix_web::test]
async fn a_panic_while_reading_a_small_or_large_body_fails_one_request() {
    let engine = engine();
    for length in [10, 100_000] {
        let mut body = engine.empty_body();
        body.append(&vec![b' '; length]).unwrap();
        let opened = Call::open::<()>(&engine, body, |_| panic!("unreadable")).await;
        assert_eq!(opened.err().unwrap().code, Code::Internal);
    }
}

#[actix_web::test]
async fn a_task_that_was_wrongly_called_cheap_makes_way() {
    let engine = engine();
    let request = json!({
        "contract": {"right": "put", "strike": 100, "maturity": 3, "exercise": "bermudan", "exercise_count": 50},
        "market": {"rate": 0.08, "assets": [{"spot": 100, "volatility": 0.2}]},
        "method": "ls", "accuracy": {"time_limit_ms": 60_000}, "settings": {"test_paths": 1e10},
    });
    let endless =
        Arc::new(PriceTask::read(request.to_string().as_bytes(), engine.capacity.limits()).unwrap());
    let (sender, mut lanes) = mpsc::unbounded_channel();
    let understated = run(&engine, Duration::ZERO, move |watch| {
        sender.send(std::thread::current().name().unwrap().to_owned()).unwrap();
        endless.run(watch).map(drop)
    });

    let observer = async {
        assert_eq!(lanes.recv().await.unwrap(), "snell-cheap");
        run(&engine, Duration::ZERO, |_| Ok(())).await.unwrap();
        assert_eq!(lanes.recv().await.unwrap(), "snell-heavy");
    };
    tokio::select! {
        _ = understated => panic!("the long task ended before the cheap one"),
        () = observer => {}
    }
}
