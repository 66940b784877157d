//! Runs the program in a scratch folder and reads what it wrote.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use polars::prelude::{CsvReader, DataFrame, ParquetReader, SerReader};
use tempfile::TempDir;

pub const CRATE: &str = env!("CARGO_MANIFEST_DIR");
/// Installs Gymnasium when it is first used.
pub const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/gymnasium-python");

pub struct Program(TempDir);

impl Program {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// `line` is split at spaces. `$EXAMPLES` stands for the folder of examples.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_snell-research"));
        let expand = |word: &str| word.replace("$EXAMPLES", &format!("{CRATE}/../examples/research"));
        command.env("SNELL_PYTHON", PYTHON).current_dir(&self.0).args(line.split_whitespace().map(expand));
        command
    }

    /// Everything printed by a command that must end with this exit code.
    fn printed(&self, line: &str, code: i32) -> String {
        let output = self.command(line).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{line}\n{text}");
        text
    }

    pub fn succeeds(&self, line: &str) -> String {
        self.printed(line, 0)
    }

    pub fn refuses(&self, line: &str, message: &str) {
        let text = self.printed(line, 1);
        assert!(text.contains(message), "{line}\nprinted: {text}\nwanted: {message}");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Copies a folder of `tests/stored`.
    pub fn copy_stored(&self, name: &str, folder: &str) {
        let (source, target) = (PathBuf::from(format!("{CRATE}/tests/stored/{name}")), self.path(folder));
        fs::create_dir_all(target.join("runs")).unwrap();
        let runs = fs::read_dir(source.join("runs"))
            .unwrap()
            .map(|entry| PathBuf::from("runs").join(entry.unwrap().file_name()));
        for file in runs.chain(["manifest.json".into()]) {
            fs::copy(source.join(&file), target.join(&file)).unwrap();
        }
    }

    /// The content of a stored JSON file.
    pub fn record(&self, name: &str) -> serde_json::Value {
        serde_json::from_str::<serde_json::Value>(&self.read(name)).unwrap()["content"].take()
    }

    pub fn table(&self, name: &str) -> DataFrame {
        let file = File::open(self.path(name)).unwrap();
        if name.ends_with(".csv") { CsvReader::new(file).finish() } else { ParquetReader::new(file).finish() }
            .unwrap()
    }

    pub fn summary(&self, folder: &str) -> DataFrame {
        self.table(&format!("{folder}/summary.csv"))
    }

    pub fn curves(&self, folder: &str) -> DataFrame {
        self.table(&format!("{folder}/curves.parquet"))
    }

    /// Every record and policy under `runs/`, without timings. A checkpoint holds some, and is left out.
    pub fn runs(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let read = |name: String| {
            let path = format!("{folder}/runs/{name}");
            if !name.ends_with(".json") {
                return (name, fs::read(self.path(&path)).unwrap());
            }
            let mut record = self.record(&path);
            record.as_object_mut().unwrap().retain(|key, _| !key.ends_with("cpu_seconds"));
            (name, record.to_string().into())
        };
        let names = fs::read_dir(self.path(folder).join("runs")).unwrap();
        let names = names.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| !name.ends_with(".checkpoint")).map(read).collect()
    }

    /// Apart from timings.
    pub fn assert_same_results(&self, left: &str, right: &str) {
        assert!(self.runs(left) == self.runs(right), "the runs differ");
        let same_text = |name| self.read(&format!("{left}/{name}")) == self.read(&format!("{right}/{name}"));
        assert!(same_text("config.toml"));
        if self.read(&format!("{left}/runs/0-0.json")).contains("cpu_seconds") {
            return;
        }
        assert!(same_text("summary.csv") && same_text("report.html"));
        for name in ["runs.parquet", "curves.parquet"] {
            assert!(
                self.table(&format!("{left}/{name}")).equals_missing(&self.table(&format!("{right}/{name}")))
            );
        }
    }
}

/// A column's numbers, without its nulls.
pub fn numbers(frame: &DataFrame, column: &str) -> Vec<f64> {
    frame.column(column).unwrap().f64().unwrap().iter().flatten().collect()
}
