//! A shell command as a model. The prompt goes to its standard input, never into its arguments.

use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use subprocess::{Exec, ExitStatus, Job, Process, Redirection};

use crate::llm::{
    MOST_REPLY_BYTES, ModelClient, ModelError, ModelErrorKind, ModelReply, ModelRequest, lock,
};

/// How a shell says that it cannot run a program, or cannot find it.
const NOT_RUN: [u32; 2] = [126, 127];

/// The shells that are running; none once the run is ending. Each has a process group of its own,
/// which Ctrl-C does not reach.
static RUNNING: Mutex<Option<Vec<Process>>> = Mutex::new(Some(Vec::new()));

/// Ends every command that is running, and lets no other start.
#[cfg(feature = "cli")]
pub(crate) fn end_commands() {
    lock(&RUNNING).take().iter().flatten().for_each(kill);
}

pub(in crate::llm) struct Command {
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
        let (stdin, prompt) =
            (job.stdin.take(), format!("{}\n\n{}\n", request.system, request.user));
        std::thread::Builder::new()
            .spawn(move || stdin.map(|mut it| it.write_all(prompt.as_bytes())))?;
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
            running.retain(|it| job.processes.iter().all(|own| own.pid() != it.pid()));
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
                .map(ModelReply::new)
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

fn kill(shell: &Process) {
    #[cfg(unix)]
    {
        const SIGKILL: i32 = 9;
        let _ = subprocess::unix::ProcessExt::send_signal_group(shell, SIGKILL);
    }
    let _ = shell.kill();
}
