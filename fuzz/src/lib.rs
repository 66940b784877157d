//! What the targets share. A target fails by a panic, a hang, too much memory, or an `internal` error.

use std::io::sink;
use std::sync::{LazyLock, Once};
use std::time::Duration;

use snell_api::book::{Book, Choices, read_scenarios};
use snell_api::chain::{Implied, Quotes};
use snell_api::table::{Hints, Source, Writer};
use snell_api::tasks::Limits;
use snell_api::wire::request::{ChainExercise, ChainMarket, Market, ResolvedMarket};
use snell_api::wire::{ApiError, Code, json};
use snell_pricing::{Accuracy, Method, Watch};

/// As on the command line.
pub const LIMITS: Limits = Limits { time: Duration::MAX, bytes: 1 << 30 };

/// An input may be refused, but never as Snell's own failure.
pub fn accepted<T>(outcome: Result<T, ApiError>) -> Option<T> {
    outcome.inspect_err(|error| assert_ne!(error.code, Code::Internal, "{error}")).ok()
}

/// Coverage is counted best, and quickest, on the fuzzer's own thread.
pub fn stay_on_this_thread() {
    static POOL: Once = Once::new();
    POOL.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap()
    });
}

/// Reads a file as a book, as scenarios and as a chain, and writes what becomes of each row.
pub fn read_table(file: &[u8]) {
    static MARKET: LazyLock<ResolvedMarket> = LazyLock::new(|| {
        json::read::<Market>(include_bytes!("../../examples/market.json")).unwrap().of_book().unwrap()
    });
    stay_on_this_thread();
    let (source, hints, watch) = (Source::File(file), Hints::default(), Watch::default());

    if let Ok(book) = Book::read(source, &MARKET, &hints) {
        let choices = Choices {
            method: Method::Auto,
            accuracy: Accuracy::default(),
            greeks: false,
            seed: 0,
            scenarios: Default::default(),
            confidence: 0.99,
        };
        // With no time allowed, each row is read into a request and then refused, so nothing is priced.
        let limits = Limits { time: Duration::ZERO, ..LIMITS };
        let mut rows = Writer::new(sink(), &choices.header()).unwrap();
        book.revalue(&choices, limits, &watch, || (), |outcome| Ok(outcome.write(&mut rows)?)).unwrap();
    }

    let _ = read_scenarios(source, &MARKET, &hints);

    if let Ok(quotes) = Quotes::read(source, &hints) {
        // Without dividends, a formula answers each quote.
        let market = r#"{"valuation_date": "2027-01-04", "rate": 0.04, "assets": [{"spot": 100}]}"#;
        let market = ChainMarket::read(serde_json::from_str(market).unwrap()).unwrap();
        if let Some(implied) = accepted(quotes.solve(market, ChainExercise::European, &[], LIMITS, &watch)) {
            implied.write(&mut Writer::new(sink(), &Implied::header()).unwrap()).unwrap();
        }
    }
}
