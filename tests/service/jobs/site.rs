//! A store, with the services and workers that use it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{env, iter};

use tempfile::TempDir;

use crate::harness::{Service, eventually};

pub struct Site {
    pub folder: TempDir,
    pub nats: Option<Nats>,
}

pub struct Nats {
    program: PathBuf,
    folder: PathBuf,
    process: Option<Killed>,
    pub port: i32,
}

/// A process that gets SIGKILL when this is dropped.
pub struct Killed(pub Child);

impl Site {
    pub fn sqlite() -> Self {
        Self { folder: TempDir::new().unwrap(), nats: None }
    }

    /// With a server of its own. `None` without nats-server, unless `SNELL_TEST_NATS` insists on it.
    pub fn nats() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let mut programs =
            env::split_paths(&path).chain(["/usr/sbin".into()]).map(|bin| bin.join("nats-server"));
        let Some(program) = programs.find(|program| program.is_file()) else {
            assert!(env::var_os("SNELL_TEST_NATS").is_none(), "nats-server is not installed");
            skip("nats-server");
            return None;
        };
        let folder = TempDir::new().unwrap();
        let mut nats = Nats { program, folder: folder.path().into(), process: None, port: -1 };
        nats.start("");
        Some(Self { folder, nats: Some(nats) })
    }

    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Whether any file of the store has this text.
    pub fn holds(&self, text: &str) -> bool {
        Command::new("grep").args(["-rqFe", text]).arg(self.data()).status().unwrap().success()
    }

    pub fn flag(&self) -> String {
        match &self.nats {
            Some(nats) => format!("--nats=nats://127.0.0.1:{}", nats.port),
            None => format!("--data={}", self.data().display()),
        }
    }

    pub fn serve(&self, flags: &[&str]) -> Service {
        Service::start(&[&[&*self.flag(), "--threads=1"], flags].concat())
    }

    pub fn server(&mut self) -> &mut Nats {
        self.nats.as_mut().unwrap()
    }

    /// Replaces the store by a frozen one.
    pub fn restore(&mut self, frozen: &str) {
        let (data, kind) = (self.data(), if self.nats.is_some() { "nats" } else { "sqlite" });
        self.nats.iter_mut().for_each(Nats::kill);
        fs::remove_dir_all(&data).unwrap_or_default();
        let copy = Command::new("cp").arg("-R").arg(Path::new(frozen).join(kind)).arg(data).status();
        assert!(copy.unwrap().success());
        self.nats.iter_mut().for_each(|nats| nats.start(""));
    }
}

impl Nats {
    /// On the same port and files as before. `settings` are lines of its configuration.
    pub fn start(&mut self, settings: &str) {
        self.kill();
        let [configuration, log, data] = ["nats.conf", "nats.log", "data"].map(|name| self.folder.join(name));
        fs::write(&configuration, format!("host: 127.0.0.1\nport: {}\n{settings}\n", self.port)).unwrap();
        let mut command = Command::new(&self.program);
        command
            .arg("-js")
            .arg("-sd")
            .arg(data)
            .arg("-c")
            .arg(configuration)
            .stderr(File::create(&log).unwrap());
        self.process = Some(Killed(command.spawn().unwrap()));

        let text = || fs::read_to_string(&log).unwrap();
        eventually("nats-server", || text().contains("Server is ready"));
        let port =
            text().lines().find_map(|line| line.split_once("connections on 127.0.0.1:")?.1.parse().ok());
        self.port = port.unwrap();
    }

    pub fn kill(&mut self) {
        self.process = None;
    }
}

impl Drop for Killed {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Unlike `eprintln`, this shows for a test that passes.
pub fn skip(for_want_of: &str) {
    let notice = format!("SKIPPED for want of {for_want_of}: {}\n", std::thread::current().name().unwrap());
    io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// Seeded waits of up to this many milliseconds.
pub fn random_waits(most_ms: u64) -> impl Iterator<Item = std::time::Duration> {
    let states = iter::successors(Some(1_u64), |state| Some(state * 48_271 % 0x7fff_ffff));
    states.skip(1).map(move |state| std::time::Duration::from_millis(state % most_ms))
}
