//! Running the binary in a scratch folder, which is also its home.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Scratch(TempDir);

/// A finished run.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        // On macOS the temporary folder is behind a link, and the binary prints resolved paths.
        let mut folder = std::env::temp_dir();
        if cfg!(unix) {
            folder = folder.canonicalize().unwrap();
        }
        Self(tempfile::tempdir_in(folder).unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json_lines(&self, name: &str) -> Vec<Value> {
        self.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The binary, with nothing of the real environment: no config, no key, no agent folder.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tcompact"));
        command.args(args).current_dir(self.0.path()).env_clear().env("HOME", self.path("home"));
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        if cfg!(windows) {
            // Without these two, Windows would give the developer's own folders.
            command.env("USERPROFILE", self.path("home")).env("APPDATA", self.path("home/.config"));
            // Sockets, cmd.exe and temporary files need these.
            for name in ["SystemRoot", "ComSpec", "PATHEXT", "TEMP", "TMP"] {
                command.env(name, std::env::var_os(name).unwrap_or_default());
            }
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args), b"")
    }
}

impl Run {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.stderr);
        self
    }
}

pub fn fixture(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name).to_str().unwrap().to_owned()
}

/// A folder or file of the corpus. Tests that use it are ignored unless asked for.
pub fn corpus(name: &str) -> String {
    let root = std::env::var("TCOMPACT_CORPUS").expect("set TCOMPACT_CORPUS to the corpus folder");
    std::fs::canonicalize(Path::new(&root).join(name)).unwrap().to_str().unwrap().to_owned()
}

/// Every seventh of a slow test's `cases` from `offset`, or all with `TCOMPACT_EVERY_CASE` set.
pub fn sample<T>(cases: impl IntoIterator<Item = T>, offset: usize) -> impl Iterator<Item = T> {
    let step = if std::env::var_os("TCOMPACT_EVERY_CASE").is_some() { 1 } else { 7 };
    cases.into_iter().skip(offset % step).step_by(step)
}
