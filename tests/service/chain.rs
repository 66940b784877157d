//! `/v1/chain` and `snell chain`.

use std::collections::HashMap;
use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::harness::{Service, snell};
use crate::requests::{changed, example, number, with};

#[test]
fn a_quotes_volatility_gives_its_price_and_the_fitted_asset_its_spread() {
    let (service, request) = (Service::start(&[]), example("chain"));
    let reply = service.post("/v1/chain", &request).ok();
    for (index, quote) in request["quotes"].as_array().unwrap()[..4].iter().enumerate() {
        let price = |asset: &Value| {
            let contract = json!({"right": quote["right"], "strike": quote["strike"], "expiry": quote["expiry"], "exercise": "american"});
            let market = with(request["market"].clone(), "/assets/0", asset.clone());
            number(
                &service.post("/v1/price", &json!({"contract": contract, "market": market})).ok(),
                "/price",
            )
        };
        let found = &reply["quotes"][index];
        assert_eq!((&found["id"], &found["status"]), (&quote["id"], &json!("ok")));
        assert!((number(quote, "/bid")..number(quote, "/ask")).contains(&price(&reply["asset"])), "{reply}");
        for side in ["bid", "ask"] {
            let flat =
                json!({"/volatility_surface": null, "/volatility": found[format!("{side}_volatility")]});
            let miss = price(&changed(reply["asset"].clone(), &flat)) - quote[side].as_f64().unwrap();
            assert!(miss.abs() < 1e-4 * number(found, "/vega"), "{side} of {found}: {miss}");
        }
    }
    assert_eq!(reply["quotes"][4], json!({"id": "P250", "status": "below_floor", "exercise": true}));
    assert_eq!(
        (&reply["asset"]["name"], &reply["asset"]["volatility_surface"][0]["date"]),
        (&json!("ACME"), &json!("2027-06-18"))
    );
}

#[test]
fn a_faulty_quote_fails_alone_and_a_faulty_market_fails_all() {
    let (service, request) = (Service::start(&[]), with(example("chain"), "/fit", json!(null)));
    for (changes, status, error) in [
        (json!({"/quotes/0/ask": 2}), "invalid", "ask: is 2, below the bid"),
        (json!({"/quotes/0/price": 2}), "invalid", "price: contradicts bid"),
        (json!({"/quotes/0/bid": null}), "invalid", "bid: is required"),
        (json!({"/quotes/0/strike": "high"}), "invalid", "strike: "),
        (json!({"/quotes/0/expiry": "2026-06-18"}), "expired", ""),
    ] {
        let reply = service.post("/v1/chain", &changed(request.clone(), &changes)).ok();
        let (first, second) = (&reply["quotes"][0], &reply["quotes"][1]);
        assert_eq!([&first["id"], &first["status"], &second["status"]], ["P90", status, "ok"]);
        assert!(
            first["error"].as_str().unwrap_or_default().starts_with(error) && reply.get("asset").is_none(),
            "{reply}"
        );
    }
    for (changes, field) in [
        (json!({"/market/assets/0/volatility": 0.2}), "market.assets[0].volatility"),
        (json!({"/market/assets/0/spot": -1}), "market.assets[0].spot"),
        (json!({"/market/assets": [{"spot": 1}, {"spot": 2}]}), "market.assets"),
        (
            json!({"/market/assets/0/dividends": null, "/market/valuation_date": null}),
            "market.valuation_date",
        ),
        (json!({"/market/assets/0": {"spot": 100, "future": true}, "/fit": ["yield_curve"]}), "fit"),
        (json!({"/fit": ["skew"]}), "fit[0]"),
        (json!({"/exercise": "bermudan"}), "exercise"),
        (json!({"/quotes": []}), "quotes"),
    ] {
        let problem =
            service.post("/v1/chain", &changed(request.clone(), &changes)).problem(422, "invalid_request");
        assert_eq!(problem["errors"][0]["field"], field);
    }
}

#[test]
fn friday_is_the_last_chance_before_a_monday_ex_date() {
    let service = Service::start(&[]);
    for (today, exercise) in [("2027-01-07", false), ("2027-01-08", true), ("2027-01-08T11:00", true)] {
        let asset = json!({"spot": 100, "dividends": [{"date": "2027-01-11", "amount": 2}]});
        let quotes = json!([{"right": "call", "strike": 80, "expiry": "2027-02-19", "bid": 19.9, "ask": 20.2},
                            {"right": "put", "strike": 80, "expiry": "2027-02-19", "price": 0.05}]);
        let market = json!({"valuation_date": today, "rate": 0.04, "assets": [asset]});
        let reply = service.post("/v1/chain", &json!({"market": market, "quotes": quotes})).ok();
        assert_eq!(reply["quotes"][0]["exercise"], exercise, "{today}: {reply}");
    }
}

/// The exit status, the rows, and standard error.
fn run(quotes: &str, flags: &[&str]) -> (i32, Vec<HashMap<String, String>>, String) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("quotes.csv");
    fs::write(&path, quotes).unwrap();
    let arguments = ["chain", path.to_str().unwrap(), "--market=examples/quoted-market.json"];
    let output = snell(&[&arguments, flags].concat()).output().unwrap();
    let rows = csv::Reader::from_reader(&*output.stdout).deserialize().map(Result::unwrap).collect();
    (output.status.code().unwrap(), rows, String::from_utf8(output.stderr).unwrap())
}

const PLAIN: &str = "id,right,strike,expiry,bid,ask
ACME270618C00095000,call,95,2027-06-18,9.1,9.3
ACME270618P00095000,put,95,2027-06-18,3.9,4.1
";

#[test]
fn the_exports_of_exchanges_and_brokers_give_the_plain_result() {
    let (status, plain, _) = run(PLAIN, &[]);
    assert_eq!((status, plain.len(), &*plain[1]["status"]), (0, 2, "ok"));
    let cboe = "\nAcme Inc,Last: 100.00,Change:  0.25\n\"Date: January 4, 2027 at 4:00 PM EST\",Bid: 99.99,Ask: 100.01,Size: 1*1\n\
        Expiration Date,Calls,Last Sale,Net,Bid,Ask,Volume,IV,Strike,Puts,Last Sale,Net,Bid,Ask,Volume,IV\n\
        Fri Jun 18 2027,ACME270618C00095000,9.25,0.1,9.1,9.3,12,0.25,95.00,ACME270618P00095000,4,-0.1,3.9,4.1,7,0.25\n";
    let yahoo = ",contractSymbol,lastTradeDate,strike,lastPrice,bid,ask,volume,impliedVolatility,inTheMoney\n\
        0,ACME270618C00095000,2027-01-04 20:59:00+00:00,95.0,9.25,9.1,9.3,,0.25,True\n\
        0,ACME270618P00095000,2027-01-04 20:31:00+00:00,95.0,4.0,3.9,4.1,7.0,0.25,False\n";
    let broker = "Ref;C/P;Basis;Verfall;Geld;Brief\nACME270618C00095000;C;95;18.06.2027;9,1;9,3\n\
        ACME270618P00095000;P;95;Jun 18, 2027;3,9;4,1";
    let names = ["Ref=id", "C/P=right", "Basis=strike", "Verfall=expiry", "Geld=bid", "Brief=ask"]
        .map(|name| format!("--column={name}"));
    for (text, flags) in [(cboe, &[][..]), (yahoo, &[]), (broker, &names.each_ref().map(String::as_str))] {
        let (status, rows, stderr) = run(text, flags);
        assert_eq!((status, &rows), (0, &plain), "{stderr}");
    }
    assert!(run(yahoo, &[]).2.contains("passed over: lastTradeDate, lastPrice"));
    assert!(run(broker, &[]).2.contains("line 1: has no column strike; --column"));
}

#[test]
fn a_bad_cell_is_placed_and_the_other_quotes_are_answered() {
    let (status, rows, stderr) =
        run("maturity,put bid,put ask,strike,call bid,call ask\n0.5,4.2,4.1,95,9.1,x\n0.5,,,100,6,6.2", &[]);
    assert_eq!(
        (status, rows.len(), &*rows[2]["right"], &*rows[2]["status"]),
        (1, 3, "call", "ok"),
        "{stderr}"
    );
    assert_eq!(rows[0]["error"], "line 2, column 6 (call ask): `x` is not a number");
    assert_eq!(rows[1]["error"], "line 2, column 3 (put ask): is 4.1, below the bid of 4.2");
    assert!(run("maturity,call bid,call ask,strike,put bid\n1,5,6,100,4", &[]).2.contains("is the only ask"));
    assert!(run(&PLAIN.replacen("id,", "bid,", 1), &[]).2.contains("repeats column 1"));
}

#[test]
fn the_example_quotes_give_back_the_borrow_that_made_them() {
    let folder = tempdir().unwrap();
    let fitted = folder.path().join("fitted.json");
    let (status, _, stderr) =
        run(&fs::read_to_string("examples/quotes.csv").unwrap(), &["--market-out", fitted.to_str().unwrap()]);
    assert_eq!(status, 0, "{stderr}");
    let market: Value = serde_json::from_slice(&fs::read(&fitted).unwrap()).unwrap();
    assert_eq!(market["assets"][0]["yield_curve"][0]["date"], "2027-02-19");
    assert!((number(&market, "/assets/0/yield_curve/2/zero_rate") - 0.01).abs() < 1e-3, "{market}");

    let output = snell(&["price", "examples/american-put.json", "--market", fitted.to_str().unwrap()])
        .output()
        .unwrap();
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(reply["warnings"].to_string().contains("volatility_surface ends before the maturity"), "{reply}");
}
