//! `snell book`.

use std::collections::HashMap;
use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::harness::{Service, snell};
use crate::requests::{example, number};

/// Each trade expires today or has a formula, so that a run takes no time.
const CLEAN: &str = "\
id,quantity,assets,right,strike,expiry,exercise,on,weights
Müller,1500,ACME,put,1107.5,2027-03-15,european,,
b,-2,BOLT,call,90,2027-01-04,american,,
c,10,BOLT ACME,call,20,2027-01-04,american,basket,0.2 0.8
";

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn rows(&self) -> Vec<HashMap<String, String>> {
        csv::Reader::from_reader(self.stdout.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    fn column(&self, name: &str) -> Vec<String> {
        self.rows().into_iter().map(|row| row[name].clone()).collect()
    }

    /// The numbers on the summary's line that starts with `label`.
    fn summary(&self, label: &str) -> Vec<f64> {
        numbers_after(&self.stderr, label)
    }
}

fn numbers_after(text: &str, label: &str) -> Vec<f64> {
    let line = text.lines().find_map(|line| line.strip_prefix(label)).expect(text);
    line.split([' ', ',']).filter_map(|word| word.parse().ok()).collect()
}

fn folder(book: impl AsRef<[u8]>, market: &Value) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("book.csv"), book).unwrap();
    fs::write(folder.path().join("market.json"), market.to_string()).unwrap();
    folder
}

fn run_in(folder: &TempDir, arguments: &[&str]) -> Run {
    let output = snell(arguments).current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run { status: output.status.code().unwrap(), stdout, stderr }
}

const BOOK: [&str; 4] = ["book", "book.csv", "--market", "market.json"];

fn run(book: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    run_in(&folder(book, &example("market")), &[&BOOK, flags].concat())
}

#[test]
fn a_trade_gets_the_price_of_its_request_and_the_totals_add_up() {
    let book = run(fs::read("examples/book.csv").unwrap(), &["--greeks"]);
    assert_eq!(book.status, 0, "{}", book.stderr);
    let (rows, cell) =
        (book.rows(), |row: &HashMap<String, String>, name: &str| row[name].parse::<f64>().unwrap());

    let dates = ["2027-06-18", "2027-12-17"];
    let items = json!([
        {"id": 3, "assets": ["BOLT"], "greeks": true,
         "contract": {"right": "put", "strike": 92.5, "expiry": "2027-03-19", "exercise": "american"}},
        {"id": 5, "assets": ["ACME", "DYNA"], "greeks": true,
         "contract": {"right": "call", "on": "max", "strike": 105, "expiry": dates[1], "exercise": "bermudan", "exercise_dates": dates}},
    ]);
    let reply =
        Service::start(&[]).post("/v1/batch", &json!({"market": example("market"), "items": items})).ok();
    for item in reply["results"].as_array().unwrap() {
        let row = &rows[number(item, "/id") as usize];
        for (column, field) in [("price", "price"), ("low", "interval/low"), ("high", "interval/high")] {
            assert_eq!(cell(row, column), number(item, &format!("/result/{field}")), "{column}");
        }
    }
    assert_eq!(cell(&rows[3], "rho"), number(&reply, "/results/0/result/greeks/rho/value"));

    assert!(rows.iter().all(|row| cell(row, "value") == cell(row, "quantity") * cell(row, "price")));
    let total: f64 = rows.iter().map(|row| cell(row, "value")).sum();
    assert!((book.summary("total value")[0] - total).abs() < 0.01);
    let delta: f64 = rows[2..4].iter().map(|row| cell(row, "quantity") * cell(row, "delta")).sum();
    assert!((book.summary("BOLT")[0] - delta).abs() < 0.01);
}

#[test]
fn a_trade_without_its_greeks_fails_and_leaves_no_total() {
    let slow = "d,1,ACME BOLT CORE DYNA,call,100,2057-01-04,american,max,";
    let book = run(format!("{CLEAN}{slow}"), &["--greeks", "--time-limit-ms=1"]);
    assert!(book.status == 1 && book.column("error")[3].contains("before the Greeks"), "{}", book.stdout);
    assert!(!book.stderr.contains("total"), "{}", book.stderr);
    assert_eq!(book.summary("partial rho"), run(CLEAN, &["--greeks"]).summary("total rho"));
}

#[test]
fn a_book_as_a_spreadsheet_saves_it_gives_the_clean_result() {
    let clean = run(CLEAN, &[]);
    assert_eq!((clean.status, &clean.column("value")[1..]), (0, &["-13.0".to_owned(), "793.0".into()][..]));

    let german = "Positionen; Stand 04.01.2027\r\n;;\r\n\
        ID;Quantity;Assets;Right;Strike;Expiry;Exercise;On;Weights;;\r\n\
        Müller;1.500;acme;PUT;1.107,50 €;15.03.2027;European;;;;\r\n;;;;;;;;;;\r\n\r\n\
        b;-2;BOLT; Call ;90;04.01.2027;American\r\n\
        c;10;\"BOLT;ACME\";call;20;04.01.2027;american;Basket;\"20%;80,0%\";;\r\n";
    let american = CLEAN
        .replace("1500", "\"1,500\"")
        .replace("2027-03-15", "3/15/2027")
        .replace("2027-01-04", "1/4/2027")
        .replace("-2,", "(2),");
    let own_columns = "id,quantity,BOLT,ACME,CORE,right,strike,maturity,exercise,on\n\
        Müller,1500,,x,,put,1107.5,2027-03-15,european,\nb,-2,1,0,0,call,90,2027-01-04,american,\n\
        c,10,0.2,0.8,,call,20,2027-01-04,american,basket\n";
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("semicolons", german.into()),
        ("sep line", format!("\u{feff}sep=;\n{}", CLEAN.replace(',', ";")).into_bytes()),
        ("tabs", utf16(&CLEAN.replace(',', "\t"))),
        ("old line ends", CLEAN.replace('\n', "\r").into_bytes()),
        ("month first", american.into_bytes()),
        ("a column an asset", own_columns.into()),
        ("Windows-1252", encoding_rs::WINDOWS_1252.encode(german).0.into()),
        ("workbook", include_bytes!("../files/book.xlsx").into()),
        (
            "letters and weekdays",
            CLEAN.replace("put", "P").replace("call", "c").replace("2027-03-15", "Mon Mar 15 2027").into(),
        ),
        (
            "pandas",
            (0..)
                .zip(CLEAN.lines())
                .map(|(i, line)| format!("{},{line}\n", &"7"[..i.min(1)]))
                .collect::<String>()
                .into(),
        ),
        ("a total", format!("{CLEAN}Total,\"1,508\",,,,,,,\n").into()),
    ] {
        let saved = run(bytes, &[]);
        assert_eq!((saved.status, &saved.stdout), (0, &clean.stdout), "{name}: {}", saved.stderr);
    }
}

#[test]
fn a_book_of_several_parts_keeps_its_order_and_is_read_as_a_whole() {
    // The first row needs the decimal comma that only the last shows, and the last repeats the first's id.
    let row = |id: usize, quantity: &str| format!("{id};{quantity};ACME;call;90;0;european\n");
    let middle: String = (1..17_000).map(|id| row(id, "1")).collect();
    let book =
        ["id;quantity;asset;right;strike;maturity;exercise\n", &row(0, "1,500"), &middle, &row(0, "2,5")];
    let [alone, together] = ["--threads=1", "--threads=3"].map(|threads| run(book.concat(), &[threads]));

    assert!(alone.stdout == together.stdout && alone.stderr == together.stderr);
    assert!(
        alone
            .stdout
            .lines()
            .skip(1)
            .zip((0..17_000).chain([0]))
            .all(|(line, id)| line.starts_with(&format!("{id},")))
    );
    assert!(
        alone.stderr.contains("line 17002, column 1 (id): `0` is the id of line 2 too"),
        "{}",
        alone.stderr
    );
    assert_eq!(alone.summary("partial value")[0], 10.0 * (1.5 + 16_999.0));
}

#[test]
fn a_market_of_one_asset_needs_no_names() {
    let market = json!({"rate": 0, "assets": [{"spot": 100, "volatility": 0.2}]});
    let book = "id,quantity,right,strike,maturity,exercise\na,2,put,100.125,0,american";
    assert_eq!(run_in(&folder(book, &market), &BOOK).column("value"), ["0.25"]);
}

#[test]
fn an_ambiguous_cell_is_refused_until_a_flag_settles_it() {
    let book = |quantity, expiry| {
        format!("id;quantity;asset;right;strike;expiry;exercise\na;{quantity};ACME;put;90;{expiry};european")
    };
    for (doubtful, flags, plain) in [
        (book("1,234", "2027-04-03"), ["--decimal", "point"], book("1234", "2027-04-03")),
        (book("1.234", "2027-04-03"), ["--decimal", "comma"], book("1234", "2027-04-03")),
        (book("1", "03/04/2027"), ["--date-order", "dmy"], book("1", "2027-04-03")),
        (book("1", "03/04/2027"), ["--date-order", "mdy"], book("1", "2027-03-04")),
    ] {
        let refused = run(&doubtful, &[]);
        assert!(refused.status == 1 && refused.stderr.contains("is ambiguous"), "{}", refused.stderr);
        assert!(refused.stderr.contains(&flags.join(" ")), "{}", refused.stderr);
        assert_eq!(run(&doubtful, &flags).stdout, run(plain, &[]).stdout);
    }

    for (contrary, flag) in
        [(book("1.5", "2027-04-03"), "--decimal=comma"), (book("1", "03/15/2027"), "--date-order=dmy")]
    {
        assert!(
            run(contrary, &[flag]).column("error")[0]
                .contains(&format!("not fit {}", flag.replace('=', " ")))
        );
    }
    let both_orders = book("1", "03/04/2027")
        + "\nb;1;ACME;put;90;15/03/2027;european\nc;1;ACME;put;90;03/15/2027;european";
    assert!(run(both_orders, &[]).column("error")[0].contains("is ambiguous"));
}

#[test]
fn a_bad_row_is_placed_and_the_rest_are_priced() {
    let rows = [
        ("d,1,ACME,put,abc,2027-03-15,european", "column 5 (strike): `abc` is not a number"),
        ("e,1,ACME,put,-5,2027-03-15,european", "column 5 (strike): must be between"),
        ("f,,ACME,put,90,2027-03-15,european", "column 2 (quantity): is required"),
        ("g,1,ACNE,put,90,2027-03-15,european", "column 3 (assets): `ACNE` is not the name"),
        ("h,1,,put,90,2027-03-15,european", "column 3 (assets): is required"),
        ("i,1,ACME,straddle,90,2027-03-15,european", "column 4 (right): `straddle` is not `call` or `put`"),
        ("j,1,ACME,put,90,2026-03-15,european", "column 6 (expiry): is 2026-03-15, in the past"),
        ("k,1,ACME,put,90,,european", "column 6 (expiry): is required"),
        ("l,1,ACME,put,90,46461,european", "column 6 (expiry): `46461` looks like a spreadsheet's serial"),
        ("m,1,ACME,put,90%,2027-03-15,european", "column 5 (strike): `90%` is ambiguous"),
        ("n,1,ACME,put,90,2027-03-15,bermudan", "column exercise_count: is required"),
        (
            "o,1,ACME BOLT,put,90,2027-03-15,european,basket,1",
            "column 9 (weights): has 1 weights for 2 assets",
        ),
        ("p,1,ACME,put,90,2027-03-15,european,,,7", "column 10: `7` has no heading"),
        (
            "q,1,ACME,put,1,234,2027-03-15,european,,",
            "column 6 (expiry): `234` is not a date that exists and shows its order; write it like 2027-03-15; the row has more cells",
        ),
        ("b,1,ACME,put,90,2027-03-15,european", "column 1 (id): `b` is the id of line 4 too"),
    ];
    let bad: String = rows.iter().map(|(row, _)| format!("\n{row}\n")).collect();
    let book = run(format!("A title\n{CLEAN}{bad}").replace('\n', "\r\n"), &[]);

    assert_eq!((book.status, book.summary("partial value")), (1, run(CLEAN, &[]).summary("total value")));
    let errors = book.column("error");
    assert_eq!(errors.len(), 3 + rows.len());
    for (i, (_, fault)) in rows.iter().enumerate() {
        let message = format!("line {}, {fault}", 7 + 2 * i);
        assert!(
            book.stderr.contains(&message) && errors[3 + i].starts_with(&message),
            "{message}\n{}",
            book.stderr
        );
    }
}

#[test]
fn a_book_that_cannot_be_understood_is_refused_whole() {
    for (book, cause) in [
        (CLEAN.replace(",on,", ",desk,"), "line 1, column 8 (desk): is not the name of an asset"),
        (CLEAN.replace(",on,", ",Strike,"), "line 1, column 8 (Strike): repeats column 5"),
        (CLEAN.replace("quantity", ""), "has no column quantity"),
        (CLEAN.replace("\nb,", "\n\"b,"), "line 3: a quote is never closed"),
        (CLEAN.replace("Müller", "\"Müller").replace("\nb,", "\n\"b\","), "line 2: a quote is never closed"),
        (String::new(), "has no header"),
    ] {
        let run = run(book, &[]);
        assert!(run.status == 1 && run.stdout.is_empty() && run.stderr.contains(cause), "{}", run.stderr);
    }
    let noted = CLEAN.replace("weights", "weights,Desk Note").replace("european,,", "european,,,hedge");
    assert_eq!(run(noted, &["--ignore", "desk note"]).stdout, run(CLEAN, &[]).stdout);
}

#[test]
fn users_text_stays_text() {
    let ids = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "a;=1+1", "\u{1b}[2J", "T-1"];
    let rows: String = ids.map(|id| format!("{id},1,\u{1b}x;=1,put,90,0,american\n")).concat();
    let book = run(format!("id,quantity,asset,right,strike,maturity,exercise\n{rows}"), &[]);
    assert_eq!(
        book.column("id"),
        ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "'=1", "a;'=1+1", "\u{fffd}[2J", "T-1"]
    );
    assert!(!(book.stdout + &book.stderr).contains('\u{1b}'));
}

#[test]
fn the_output_file_is_whole_and_is_never_an_input() {
    let folder = folder(CLEAN, &example("market"));
    let to = |out| run_in(&folder, &[&BOOK[..], &["--out", out]].concat());
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::hard_link(folder.path().join("book.csv"), folder.path().join("link.csv")).unwrap();

    for input in ["./book.csv", "link.csv", "market.json"] {
        assert!(to(input).stderr.contains("is an input"));
    }
    assert!(to("nowhere/out.csv").stderr.contains("cannot write nowhere/out.csv"));
    assert_eq!((to("out.csv").status, read("book.csv")), (0, CLEAN.into()));
    let written = read("out.csv");
    assert_eq!(written, format!("\u{feff}{}", run(CLEAN, &[]).stdout), "Excel needs the mark for the ü");

    fs::write(folder.path().join("market.json"), "{}").unwrap();
    assert_eq!((to("out.csv").status, read("out.csv")), (1, written));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4, "no draft is left");
}

#[test]
fn a_trade_may_expire_at_a_time_of_day() {
    let market = json!({"valuation_date": "2027-01-08T10:00:00", "rate": 0.05, "assets": [{"spot": 450, "volatility": 0.15}]});
    let price = |expiry| {
        let book = format!("id,quantity,right,strike,expiry,exercise\na,1,call,450,{expiry},european");
        run_in(&folder(book, &market), &BOOK).column("price")[0].parse::<f64>().unwrap()
    };
    // By the formula of Black and Scholes, for six hours and for three.
    for (expiry, value) in
        [("2027-01-08", 0.712473), ("2027-01-08 00:00:00", 0.712473), ("8 Jan 2027 1:00 PM", 0.502194)]
    {
        assert!((price(expiry) - value).abs() < 1e-6, "{expiry}: {}", price(expiry));
    }
}

#[test]
fn a_brokers_own_headings_and_symbols_are_read() {
    let plain = "id,quantity,asset,right,strike,expiry,exercise\nACME  270618P00107500,3,ACME,put,107.5,2027-06-18,european";
    let brokers = "Ticker,Lots,Style\nACME  270618P00107500,3,European";
    let flags = ["--column=ticker=symbol", "--column=Lots=quantity", "--column=Style=exercise"];
    let (clean, read) = (run(plain, &[]), run(brokers, &flags));
    assert_eq!((clean.status, &read.stdout), (0, &clean.stdout), "{}", read.stderr);

    for (flags, cause) in [
        (&flags[..0], "line 1, column 1 (Ticker): is not the name of an asset"),
        (&["--column=Size=quantity"], "has no column Size, which --column names"),
        (&["--column=Lots=size"], "--column Lots=size: size is not"),
    ] {
        assert!(run(brokers, flags).stderr.contains(cause), "{cause}");
    }
    let contrary = run(plain.replace("id,", "symbol,").replace("107.5", "105"), &[]);
    assert!(contrary.stderr.contains("column 5 (strike): contradicts the symbol"), "{}", contrary.stderr);
}

#[test]
fn a_trade_may_have_its_own_volatility() {
    let assets = json!([{"name": "A", "spot": 100, "volatility": 0.4}, {"name": "B", "spot": 100}]);
    let rows =
        ["a,A,20%", "b,B,0.2", "c,A,", "d,B,", "e,A,20"].map(|row| format!("{row},1,call,100,1,european\n"));
    let book = format!("id,asset,volatility,quantity,right,strike,maturity,exercise\n{}", rows.concat());
    let run = run_in(&folder(book, &json!({"rate": 0.05, "assets": assets})), &BOOK);
    // By the formula of Black and Scholes.
    for (price, value) in run.column("price").iter().zip([10.450_584, 10.450_584, 18.022_951]) {
        assert!((price.parse::<f64>().unwrap() - value).abs() < 1e-6, "{}", run.stdout);
    }
    assert!(run.column("error")[3].contains("column 3 (volatility): is required"), "{}", run.stdout);
    assert!(run.column("error")[4].contains("column 3 (volatility): must be between"), "{}", run.stdout);
}

#[test]
fn an_interrupted_run_leaves_no_draft() {
    let slow = "d,1,ACME BOLT CORE DYNA,call,100,2037-01-04,american,max,";
    let folder = folder(format!("{CLEAN}{slow}"), &example("market"));
    let mut child = snell(&[&BOOK[..], &["--out=out.csv", "--width=1e-4", "--threads=1"]].concat())
        .current_dir(&folder)
        .spawn()
        .unwrap();
    let sizes = || fs::read_dir(&folder).unwrap().filter_map(|file| Some(file.ok()?.metadata().ok()?.len()));
    while sizes().filter(|size| *size > 0).count() < 3 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!((child.wait().unwrap().code(), sizes().count()), (Some(130), 2));
}

#[test]
fn a_note_in_a_book_gets_the_price_of_its_request() {
    let book = run(
        "id,quantity,assets,on,initial_fixings,strike,notional,expiry,Barrier Kind,Barrier Level,observation_count,payment_count,coupon,issuer_call\n\
         n,1,ACME BOLT,min,110 90,100%,1000,2027-12-17,down and in,65%,12,4,2.5%,yes\n",
        &[],
    );
    let barrier = json!({"kind": "down_and_in", "level": 0.65, "observation_count": 12});
    let contract = json!({"on": "min", "initial_fixings": [110, 90], "strike": 1, "notional": 1000, "expiry": "2027-12-17",
        "barrier": barrier, "note": {"payment_count": 4, "coupon": 0.025, "issuer_call": true}});
    let batch = json!({"market": example("market"), "items": [{"id": "n", "assets": ["ACME", "BOLT"], "contract": contract}]});
    let reply = Service::start(&[]).post("/v1/batch", &batch).ok();
    assert_eq!(
        book.column("price")[0].parse(),
        Ok(number(&reply, "/results/0/result/price")),
        "{}",
        book.stderr
    );
}

fn run_under(scenarios: impl AsRef<[u8]>, flags: &[&str]) -> Run {
    let folder = folder(CLEAN, &example("market"));
    fs::write(folder.path().join("moves.csv"), scenarios).unwrap();
    run_in(&folder, &[&BOOK[..], &["--scenarios", "moves.csv"], flags].concat())
}

const MOVES: &str =
    "date,BOLT,BOLT volatility,spot_shift\n=up,0.1,0.01,\ndown,-0.05,,\nall,,,0.02\nflat,0,0,0\n";

#[test]
fn scenarios_give_each_trades_profit_and_the_books_tail() {
    let book = run_under(MOVES, &["--confidence", "0.75"]);
    // Trade b is short two calls at 90 that expire now, on a spot of 96.5.
    for (column, wanted) in [("pnl =up", -19.3), ("pnl down", 9.65), ("pnl all", -3.86), ("pnl flat", 0.0)] {
        assert!((book.column(column)[1].parse::<f64>().unwrap() - wanted).abs() < 1e-9, "{}", book.stdout);
    }
    let total =
        |column: &str| book.column(column).iter().map(|cell| cell.parse::<f64>().unwrap()).sum::<f64>();
    let mut losses = ["pnl =up", "pnl down", "pnl all", "pnl flat"].map(|column| -total(column));
    losses.sort_by(f64::total_cmp);
    assert!(
        (book.summary("VaR")[0] - losses[2]).abs() < 0.01 && (book.summary("ES")[0] - losses[3]).abs() < 0.01,
        "{}",
        book.stderr
    );

    let saved = "\u{feff}Scenario;bolt Spot;BOLT.vol;Spot\r\n=up;10%;0,01;\r\n\r\ndown;-5 %;;\r\nall;;;0,02\r\nflat;0;0;0\r\n";
    assert_eq!((run_under(saved, &[]).stdout, book.status), (book.stdout, 0));
}

#[test]
fn a_fault_in_the_scenarios_names_its_cell() {
    for (scenarios, message) in [
        (MOVES.replace("-0.05", "-5"), "moves.csv: line 3, column 2 (BOLT): must be"),
        (MOVES.replace("0.01", "x"), "moves.csv: line 2, column 3 (BOLT volatility)"),
        (MOVES.replace("0.02", "7"), "moves.csv: line 4, column 4 (spot_shift): must be"),
        (format!("{MOVES}checked\n"), "moves.csv: line 6: has no shift"),
        (MOVES.replace("BOLT,", "BOLD,"), "column 2 (BOLD): is not the name of an asset"),
    ] {
        let book = run_under(scenarios, &[]);
        assert!(
            book.status != 0 && book.stdout.is_empty() && book.stderr.contains(message),
            "{}",
            book.stderr
        );
    }
    let book = run_under(MOVES.replace("0.01", "-0.5"), &[]);
    assert!(book.status == 1 && book.stderr.contains("partial VaR"), "{}", book.stderr);
    assert!(
        book.column("pnl =up")[1].is_empty() && book.column("error")[1].contains("volatility"),
        "{}",
        book.stdout
    );
}
