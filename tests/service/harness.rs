//! Starts the binary and talks to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;
use ureq::http::{HeaderMap, Request};

/// Only ends a failing test, before endless work would end by itself.
const GIVE_UP: Duration = Duration::from_secs(30);

/// The binary, with none of the tester's own `SNELL_*` variables.
pub fn snell(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_snell"));
    command.args(arguments).env_clear().stdin(Stdio::null());
    command
}

/// The binary, in a shell that has first run this.
pub fn snell_after(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-c", &format!(r#"{script}; exec "$@""#), "-", env!("CARGO_BIN_EXE_snell")]).env_clear();
    command
}

/// What a command says as it fails.
pub fn refusal_to_start(arguments: &[&str]) -> String {
    let output = snell(arguments).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

pub struct Service {
    pub address: String,
    process: Child,
    log: Option<JoinHandle<String>>,
    /// Where jobs go by default.
    state: Option<TempDir>,
}

pub struct Reply {
    pub status: u16,
    pub text: String,
    pub bytes: Vec<u8>,
    headers: HeaderMap,
}

impl Service {
    pub fn start(flags: &[&str]) -> Self {
        Self::start_with(flags, &[])
    }

    pub fn start_with(flags: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::launch(snell(&[]), flags, variables)
    }

    /// `command` runs the binary with the arguments that are added to it.
    pub fn launch(mut command: Command, flags: &[&str], variables: &[(&str, &str)]) -> Self {
        let state = TempDir::new().unwrap();
        command.args(["serve", "--bind", "127.0.0.1:0"]).env("XDG_STATE_HOME", state.path());
        command.args(flags).envs(variables.to_vec());
        let mut service = Self::spawn(command);
        service.state = Some(state);
        service
    }

    /// Any command whose first log line has a URL.
    pub fn spawn(mut command: Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut stderr = BufReader::new(process.stderr.take().unwrap());
        let mut log = String::new();
        stderr.read_line(&mut log).unwrap();
        let first: Value = serde_json::from_str(&log).expect(&log);
        let address = first["url"].as_str().unwrap().trim_start_matches("http://").to_owned();
        let log = thread::spawn(move || stderr.read_to_string(&mut log).map(|_| log).unwrap());
        Self { address, process, log: Some(log), state: None }
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let request = Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().new_agent();
        let (parts, mut body) = agent.run(request.body(body).unwrap()).unwrap().into_parts();
        let bytes = body.with_config().read_to_vec().unwrap();
        Reply {
            status: parts.status.as_u16(),
            text: String::from_utf8_lossy(&bytes).into(),
            bytes,
            headers: parts.headers,
        }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, &[], b"")
    }

    pub fn post(&self, path: &str, body: &(impl ToString + ?Sized)) -> Reply {
        self.send("POST", path, &[], body.to_string().as_bytes())
    }

    /// Posts to `/v1/price` without waiting for the reply. Dropping the stream hangs up.
    pub fn post_raw(&self, announced_length: usize, body: &str) -> TcpStream {
        self.request_raw("POST /v1/price", announced_length, body)
    }

    pub fn request_raw(&self, method_and_path: &str, announced_length: usize, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(GIVE_UP)).unwrap();
        let head =
            format!("{method_and_path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {announced_length}");
        write!(stream, "{head}\r\nConnection: close\r\n\r\n{body}").unwrap();
        stream
    }

    /// The value of one series, such as `snell_queue_depth{lane="heavy"}`.
    pub fn metric(&self, series: &str) -> f64 {
        let text = self.get("/metrics").text;
        text.lines()
            .find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
            .expect(series)
    }

    pub fn await_metric(&self, series: &str, value: f64) {
        eventually(series, || self.metric(series) == value);
    }

    pub fn terminate(&self) {
        self.signal(Signal::SIGTERM);
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid()), signal).unwrap();
    }

    pub fn pid(&self) -> i32 {
        self.process.id() as i32
    }

    /// Waits for the process to end. Returns its status and its log.
    pub fn wait(mut self) -> (ExitStatus, Vec<Value>) {
        let status = self.process.wait().unwrap();
        let log = self.log.take().unwrap().join().unwrap();
        (status, log.lines().map(|line| serde_json::from_str(line).expect(line)).collect())
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn problem(&self, status: u16, code: &str) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.header("content-type"), "application/problem+json");
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        assert_eq!((&problem["status"], &problem["code"]), (&status.into(), &code.into()), "{problem}");
        problem
    }
}

pub fn eventually(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < GIVE_UP, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(5));
    }
}
