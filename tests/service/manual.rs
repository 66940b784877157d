//! The examples in the README and the manual, run as they are printed.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::harness::{Service, eventually};
use crate::requests::{max_call, with};

const ADDRESS: &str = "127.0.0.1:8080";
/// What the examples take for granted.
const PRELUDE: &str = r#"
    snell() { "$PROGRAM" "$@"; }
    curl() { command curl --disable --noproxy '*' --silent --show-error --fail "$@"; }"#;
/// Printed figures are rounded, and sampled ones differ between kinds of CPU.
const TOLERANCE: f64 = 0.005;
/// Fields of a reply that differ by more than that, from run to run or from CPU to CPU.
const UNSTEADY: [&str; 7] = ["id", "cost", "settings", "std_error", "bias", "version", "warnings"];

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
}

fn pages() -> impl Iterator<Item = PathBuf> {
    files("docs").chain(["README.md".into(), "CHANGELOG.md".into()])
}

fn manual() -> String {
    pages().map(|page| fs::read_to_string(page).unwrap()).collect()
}

/// A fenced block of a page.
struct Block<'a> {
    /// The prose since the block before.
    lead_in: &'a str,
    language: &'a str,
    body: &'a str,
}

fn blocks(page: &str) -> Vec<Block<'_>> {
    let pieces: Vec<&str> = page.split("```").collect();
    let blocks = pieces.chunks_exact(2).map(|pair| {
        let (language, body) = pair[1].split_once('\n').unwrap();
        Block { lead_in: pair[0], language, body }
    });
    blocks.collect()
}

/// A block's JSON, in which `…` stands for further fields.
fn shown_json(block: &Block) -> Value {
    let words: Vec<&str> = block.body.split_whitespace().collect();
    words.join(" ").replace(", …", "").parse().expect(block.body)
}

/// A reader's terminal: a folder with the examples, a running service, and the last job's id in `$ID`.
struct Terminal {
    service: Service,
    folder: TempDir,
    job: String,
}

impl Terminal {
    fn new() -> Self {
        let folder = tempdir().unwrap();
        symlink(Path::new("examples").canonicalize().unwrap(), folder.path().join("examples")).unwrap();
        Self { service: Service::start(&[]), folder, job: String::new() }
    }

    /// All that the command prints. It must succeed, and any job that it submits must finish.
    fn run(&mut self, command: &str) -> String {
        let script = format!("{PRELUDE}\n{}", command.replace(ADDRESS, &self.service.address));
        let mut shell = Command::new("bash");
        shell.args(["-c", &script]).env("PROGRAM", env!("CARGO_BIN_EXE_snell")).env("ID", &self.job);
        let output = shell.current_dir(&self.folder).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && !printed.contains(r#""error":"#), "{command}: {printed}");
        if let Ok(Value::String(id)) = printed.parse().map(|mut reply: Value| reply["id"].take()) {
            eventually("the job", || self.service.get(&format!("/v1/jobs/{id}")).ok()["status"] == "done");
            self.job = id;
        }
        printed
    }
}

/// Those that call the service or price an example, in a block or within a line.
fn commands(manual: &str) -> Vec<&str> {
    let is_example = |piece: &&str| match piece.split_once(' ') {
        Some(("curl", rest)) => rest.contains(ADDRESS),
        Some(("snell", rest)) => rest.contains("examples/"),
        _ => false,
    };
    manual.split(['\n', '`']).filter(is_example).collect()
}

/// Whether the reply has all that is shown of it.
fn agrees(shown: &Value, reply: &Value) -> bool {
    match (shown, reply) {
        (Value::Object(shown), Value::Object(reply)) => shown.iter().all(|(name, shown)| {
            reply.get(name).is_some_and(|reply| UNSTEADY.contains(&name.as_str()) || agrees(shown, reply))
        }),
        (Value::Array(shown), Value::Array(reply)) => {
            shown.len() == reply.len() && shown.iter().zip(reply).all(|(shown, reply)| agrees(shown, reply))
        }
        _ => match (shown.as_f64(), reply.as_f64()) {
            (Some(shown), Some(reply)) => (shown - reply).abs() <= TOLERANCE * shown.abs(),
            _ => shown == reply,
        },
    }
}

/// A summary as a list of its words and numbers.
fn words(text: &str) -> Value {
    let word = |word: &str| word.trim_end_matches(',').parse().unwrap_or_else(|_| json!(word));
    text.split_whitespace().map(word).collect()
}

#[test]
fn every_command_succeeds_and_every_example_file_is_in_one() {
    let (mut terminal, manual) = (Terminal::new(), manual());
    let commands = commands(&manual);
    for command in &commands {
        terminal.run(command);
    }
    for file in files("examples") {
        assert!(commands.concat().contains(file.to_str().unwrap()), "no command shows {file:?}");
    }
}

#[test]
fn the_guide_shows_what_its_commands_print() {
    let (mut terminal, guide) = (Terminal::new(), fs::read_to_string("docs/guide.md").unwrap());
    let blocks = blocks(&guide);
    let is_output = |pair: &&[Block]| pair[0].language == "sh" && pair[1].lead_in.trim().is_empty();
    let pairs: Vec<&[Block]> = blocks.windows(2).filter(is_output).collect();
    assert!(pairs.len() > 10);
    for pair in pairs {
        let (command, output) = (pair[0].body, &pair[1]);
        let printed = terminal.run(command);
        let (shown, found) = match output.language {
            "json" => (shown_json(output), printed.parse().expect(&printed)),
            _ => (words(output.body), words(&printed)),
        };
        assert!(agrees(&shown, &found), "{command}prints\n{printed}\nbut the guide shows\n{}", output.body);
    }
}

#[test]
fn the_guide_quotes_the_example_files_as_they_are() {
    let guide = fs::read_to_string("docs/guide.md").unwrap();
    let mut quoted = 0;
    for block in blocks(&guide).iter().filter(|block| matches!(block.language, "json" | "csv")) {
        if let Some((_, link)) = block.lead_in.rsplit_once("](../examples/") {
            let file = Path::new("examples").join(link.split_once(')').unwrap().0);
            assert!(fs::read_to_string(&file).unwrap().starts_with(block.body), "{file:?}");
            quoted += 1;
        }
    }
    assert!(quoted > 5);
}

#[test]
fn every_request_in_a_block_is_priced_and_the_problem_is_exact() {
    let (service, manual) = (Service::start(&[]), manual());
    let blocks: Vec<Value> =
        blocks(&manual).iter().filter(|block| block.language == "json").map(shown_json).collect();
    for request in blocks.iter().filter(|block| block.get("contract").is_some()) {
        service.post("/v1/price", request).ok();
    }
    let faulty = with(max_call("ls"), "/market/assets/1", json!({"volatility": 0.2}));
    let problem = service.post("/v1/price", &faulty).problem(422, "invalid_request");
    assert!(blocks.contains(&problem), "{problem}");
}

/// The anchor that GitHub gives each heading of a page.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.chars().filter(|&c| c.is_alphanumeric() || c == '-' || c == '_').collect()
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = vec![];
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let has_heading = || anchors(&fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !(target.exists() && (anchor.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
