//! A shell command as a model. The prompt goes to its standard input, never into its arguments.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use subprocess::{Exec, ExitStatus, Job, Process, Redirection};

use super::MOST_REPLY_BYTES;
use crate::llm::{ModelClient, ModelError, ModelErrorKind, ModelReply, ModelRequest, lock};

/// How a shell says that it cannot run a program, or cannot find it.
const NOT_RUN: [u32; 2] = [126, 127];
const SCRIPT_ENDINGS: [&str; 9] = ["py", "sh", "js", "mjs", "ts", "rb", "pl", "ps1", "bat"];

/// The shells that are running; none once the run is ending. Each has a process group of its own,
/// which Ctrl-C does not reach.
static RUNNING: Mutex<Option<Vec<Process>>> = Mutex::new(Some(Vec::new()));

/// Ends every command that is running, and lets no other start.
pub(crate) fn end_commands() {
    lock(&RUNNING).take().iter().flatten().for_each(kill);
}

pub(super) struct Command {
    pub model: String,
    /// It may hold a key, so no message repeats it.
    pub line: String,
    pub timeout: Duration,
}

impl Command {
    fn start(&self, request: &ModelRequest<'_>) -> io::Result<Job> {
        let shell = Exec::shell(&self.line).stdin(Redirection::Pipe).stdout(Redirection::Pipe);
        let shell = shell.env("TCOMPACT_MAX_TOKENS", request.max_tokens.to_string());
        // With a group of its own, a time-out also ends whatever the shell has started.
        #[cfg(unix)]
        let shell = subprocess::ExecExt::setpgid(shell);
        let mut running = lock(&RUNNING);
        let running = running.as_mut().ok_or(io::ErrorKind::Interrupted)?;
        let mut job = shell.start()?;
        running.extend(job.processes.iter().cloned());
        // A command may exit without reading, which `communicate` would report as a time-out.
        let stdin = job.stdin.take();
        let prompt = format!("{}\n\n{}\n", request.system, request.user);
        std::thread::Builder::new()
            .spawn(move || stdin.map(|mut pipe| pipe.write_all(prompt.as_bytes())))?;
        Ok(job)
    }

    fn finish(&self, job: &mut Job) -> io::Result<(Vec<u8>, ExitStatus)> {
        let started = Instant::now();
        let mut pipes = job.communicate()?.limit_time(self.timeout).limit_size(MOST_REPLY_BYTES);
        let (output, _) = pipes.read()?;
        if output.len() >= MOST_REPLY_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let status = job.wait_timeout(self.timeout.saturating_sub(started.elapsed()))?;
        Ok((output, status.ok_or(io::ErrorKind::TimedOut)?))
    }
}

impl ModelClient for Command {
    fn name(&self) -> &str {
        &self.model
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        use ModelErrorKind::{Failed, Fatal, Transient};
        let mut job = self.start(request).map_err(|error| {
            ModelError::new(Fatal, format!("cannot start a shell for --llm-command: {error}"))
        })?;
        let finished = self.finish(&mut job).inspect_err(|_| job.processes.iter().for_each(kill));
        if let Some(running) = lock(&RUNNING).as_mut() {
            running.retain(|other| job.processes.iter().all(|own| own.pid() != other.pid()));
        }
        let (output, status) = finished.map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => {
                let cause = format!("no reply within {:?} (--llm-timeout)", self.timeout);
                ModelError::new(Transient, cause)
            }
            kind => ModelError::new(Failed, format!("cannot read the command's reply: {kind}")),
        })?;
        match status.code() {
            Some(0) => String::from_utf8(output)
                .map(|text| ModelReply::new(as_displayed(&text)))
                .map_err(|_| ModelError::new(Failed, "the command's reply is not UTF-8")),
            Some(code) if NOT_RUN.contains(&code) => Err(ModelError::new(
                Fatal,
                format!("the shell cannot run --llm-command (exit {code}); check it, and PATH"),
            )),
            Some(code) => Err(ModelError::new(Transient, format!("the command exited {code}"))),
            None => Err(ModelError::new(Transient, "the command was ended by a signal")),
        }
    }
}

/// `output` as a terminal would show it. Even into a pipe, `ollama run` colours its text, and wraps
/// a line by erasing the start of a word.
fn as_displayed(output: &str) -> String {
    let mut pieces = output.split("\u{1b}[");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some(end) = piece.find(|letter| ('@'..='~').contains(&letter)) else { continue };
        if piece[end..].starts_with('D') {
            let line = shown.rsplit('\n').next().unwrap_or_default();
            let erased = line.chars().rev().take(piece[..end].parse().unwrap_or(1));
            shown.truncate(shown.len() - erased.map(char::len_utf8).sum::<usize>());
        }
        shown.push_str(&piece[end + 1..]);
    }
    shown
}

/// A hash of the scripts that the command `line` names, if it names any. They change its replies
/// while its text stays the same.
pub(super) fn hash_of_scripts(line: &str) -> Option<String> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut hasher = blake3::Hasher::new();
    for word in shlex::split(line)? {
        let in_home = || Some(etcetera::home_dir().ok()?.join(word.strip_prefix("~/")?));
        let on_path = std::env::split_paths(&folders).map(|folder| folder.join(&word));
        let mut places = [PathBuf::from(&word)].into_iter().chain(in_home()).chain(on_path);
        if let Some(file) = places.find(|path| path.is_file()).filter(|path| is_script(path)) {
            hasher.update(&std::fs::read(file).unwrap_or_default());
        }
    }
    (hasher.count() > 0).then(|| hasher.finalize().to_string())
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    let has_interpreter = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!";
    has_interpreter
        || SCRIPT_ENDINGS.iter().any(|&ending| path.extension() == Some(ending.as_ref()))
}

fn kill(shell: &Process) {
    #[cfg(unix)]
    {
        const SIGKILL: i32 = 9;
        let _ = subprocess::unix::ProcessExt::send_signal_group(shell, SIGKILL);
    }
    // Ending cmd.exe alone would leave the command that it started running.
    #[cfg(windows)]
    let _ = std::process::Command::new("taskkill")
        .args(["/T", "/F", "/PID", &shell.pid().to_string()])
        .output();
    let _ = shell.kill();
}
