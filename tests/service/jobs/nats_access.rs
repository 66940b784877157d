//! Passwords, TLS and credentials files for NATS.

use std::fs;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::client::{batch, quick};
use super::site::Site;
use crate::harness::{Service, refusal_to_start, snell};

#[test]
fn a_password_opens_the_server_and_reaches_no_log_or_reply() {
    let Some(mut site) = Site::nats() else { return };
    site.server().start(r#"authorization { user: desk, password: "hunter2/@" }"#);
    let port = site.server().port;
    let url = |password| format!("nats://desk:{password}@127.0.0.1:{port}");

    let mut said = vec![];
    for (password, cause) in [("hunter2", "refused the credentials"), ("1/hunter2", "percent-encoded")] {
        said.push(refusal_to_start(&["worker", "--nats", &url(password)]));
        assert!(said.last().unwrap().contains(cause), "{said:?}");
    }
    let right = url("hunter2%2F%40");
    said.push(refusal_to_start(&["serve", "--nats", &right, "--data=unused"]));
    let help = snell(&["worker", "--help"]).env("SNELL_NATS", &right).output().unwrap();
    said.push(String::from_utf8(help.stdout).unwrap());

    let service = Service::start_with(&["--log-level=trace"], &[("SNELL_NATS", &right)]);
    service.submit(&batch(quick(1))).await_status("done");
    site.server().kill();
    said.push(service.await_ready(503).text);
    service.terminate();
    said.push(serde_json::to_string(&service.wait().1).unwrap());
    assert!(!said.concat().contains("hunter2"), "{said:?}");
}

#[test]
fn tls_takes_an_authority_and_a_client_certificate_and_names_what_is_wrong() {
    let Some(mut site) = Site::nats() else { return };
    let folder = site.folder.path().display().to_string();
    let signed =
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, signer) in [("ca", ""), ("other", ""), ("server", signed), ("client", signed)] {
        let arguments = format!(
            "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -out {name}.pem -keyout {name}.key {signer}"
        );
        let made =
            Command::new("openssl").args(arguments.split_whitespace()).current_dir(&folder).output().unwrap();
        assert!(made.status.success(), "{made:?}");
    }
    site.server().start(&format!(
        r#"tls {{ cert_file: "{folder}/server.pem", key_file: "{folder}/server.key", ca_file: "{folder}/ca.pem", verify: true }}"#
    ));
    let flag = |name: &str, file: &str| format!("--nats-{name}={folder}/{file}");
    let (trusted, url) = (flag("ca", "ca.pem"), site.flag());
    for (flags, cause) in [
        (vec![flag("ca", "other.pem")], "TLS with NATS failed: invalid peer certificate: UnknownIssuer"),
        (vec![trusted.clone()], "TLS with NATS failed: received fatal alert"),
        (vec![trusted.clone(), flag("cert", "client.pem"), flag("key", "client.pem")], "private key"),
        (vec![flag("ca", "absent.pem")], "absent.pem"),
    ] {
        let said =
            refusal_to_start(&[vec!["worker", &url], flags.iter().map(String::as_str).collect()].concat());
        assert!(said.contains(cause), "{said}");
    }
    let service = site.serve(&[&trusted, &flag("cert", "client.pem"), &flag("key", "client.key")]);
    service.submit(&batch(quick(1))).await_status("done");
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str, mut claims: Value) -> String {
    (claims["type"], claims["version"]) = (kind.into(), 2.into());
    let header = json!({"typ": "JWT", "alg": "ed25519-nkey"});
    let body = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let signed = [header, body].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_credentials_file_opens_a_server_that_has_an_operator() {
    let Some(mut site) = Site::nats() else { return };
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let [system, desk] = [(); 2].map(|()| KeyPair::new_account());
    let limits = json!({"limits": {"conn": -1, "subs": -1, "data": -1, "payload": -1, "disk_storage": -1, "streams": -1}});
    site.server().start(&format!(
        "operator: {}\nsystem_account: {system_key}\nresolver: MEMORY\nresolver_preload {{ {system_key}: {}, {}: {} }}",
        jwt(&operator, &operator, "operator", json!({})),
        jwt(&operator, &system, "account", json!({})),
        desk.public_key(),
        jwt(&operator, &desk, "account", limits),
        system_key = system.public_key(),
    ));
    let path = site.folder.path().join("desk.creds");
    let flag = format!("--nats-credentials={}", path.display());
    assert!(refusal_to_start(&["worker", &site.flag()]).contains("refused the credentials"));
    fs::write(&path, "hunter2").unwrap();
    let said = refusal_to_start(&["worker", &site.flag(), &flag]);
    assert!(said.contains("credentials file") && !said.contains("hunter2"), "{said}");

    let block = |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
    let token = jwt(&desk, &user, "user", json!({"subs": -1, "data": -1, "payload": -1}));
    fs::write(&path, block("NATS USER JWT", token) + &block("USER NKEY SEED", user.seed().unwrap())).unwrap();
    site.serve(&[&flag]).submit(&batch(quick(1))).await_status("done");
}
