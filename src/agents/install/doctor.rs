//! Whether an install works: its files, the program that they call, and how the last calls went.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::scripts;
use super::settings_hook::{self, Ours};
use crate::agents::hooks::status::{Note, Outcome};
use crate::agents::{Agent, homes};
use crate::fs;
use crate::text::one_line;

/// As long as the scripts wait.
const PATIENCE: Duration = Duration::from_secs(5);
const MOST_CHARACTERS: usize = 400;
const POLL: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(crate) struct Health {
    /// The programs that the agent calls. With none, and no fault, we are not installed.
    pub programs: Vec<PathBuf>,
    /// What keeps it from working, and what to do.
    pub faults: Vec<String>,
    /// What does not, but should be mended.
    pub remarks: Vec<String>,
    pub ran: Option<Note>,
    pub failed: Option<Note>,
}

/// `own` is this program.
pub(crate) fn examine(agent: Agent, own: Option<&Path>) -> Health {
    let mut health = Health::default();
    let Some(home) = homes::of(agent) else { return health };
    let again = format!("run tcompact install {}", agent.name());
    let mut missing = Vec::new();
    let mut is_outdated = false;
    let mut has_script = false;
    for script in scripts::of(agent) {
        let path = home.join(script.name);
        let Some(text) = fs::read_text(&path).ok().filter(|text| scripts::is_ours(text)) else {
            missing.push(path);
            continue;
        };
        has_script = true;
        let program = scripts::program_in(&text);
        let binary = program.as_deref().and_then(Path::to_str).unwrap_or_default();
        is_outdated |= text != script.text(agent, binary);
        health.programs.extend(program);
    }
    if has_script {
        let gone = missing.iter().map(|path| format!("{} is missing; {again}", path.display()));
        health.faults.extend(gone);
    }
    if let Some(path) = settings_hook::file_name(agent).map(|name| home.join(name)) {
        let text = fs::read_text(&path).unwrap_or_default();
        match (Ours { agent, program: own }).program_in(&text) {
            Ok(Some(program)) => {
                // The first releases had only the hook, and it did not outlast a move.
                is_outdated |= !has_script && !missing.is_empty();
                is_outdated |= cfg!(unix) && !settings_hook::looks_on_path(&text);
                health.programs.push(program);
            }
            Ok(None) => is_outdated |= has_script,
            Err(cause) if has_script || text.contains("tcompact") => {
                health.faults.push(format!("{}: {cause}", path.display()));
            }
            Err(_) => {}
        }
        let settings: Value = serde_json::from_str(&text).unwrap_or_default();
        if settings["disableAllHooks"] == true && !health.programs.is_empty() {
            health.faults.push(format!("{}: disableAllHooks turns it off", path.display()));
        }
    }
    if is_outdated {
        health.remarks.push(format!("it is not what this version installs; {again}"));
    }

    health.programs.dedup();
    for program in &health.programs {
        let name = program.display();
        let is_gone = program.is_absolute() && !program.exists();
        let fault = match probe(agent, if is_gone { Path::new("tcompact") } else { program }) {
            Ok(()) if !is_gone => continue,
            Ok(()) if !is_outdated => {
                health
                    .remarks
                    .push(format!("{name} is gone, and the one on the PATH runs instead"));
                continue;
            }
            Ok(()) => format!("{name} is gone; {again}"),
            Err(_) if is_gone => {
                format!("{name} is gone, and no tcompact on the PATH runs; {again}")
            }
            Err(cause) => format!("{name} {cause}"),
        };
        health.faults.push(fault);
    }
    Health { ran: Outcome::Ran.last(agent), failed: Outcome::Failed.last(agent), ..health }
}

/// Runs `program` as a script first does. The error says what it did.
fn probe(agent: Agent, program: &Path) -> Result<(), String> {
    let unrun = |error: std::io::Error| format!("does not run: {error}");
    let mut complaint = tempfile::tempfile().map_err(unrun)?;
    let mut child = Command::new(program)
        .args(["hook", agent.name(), "--probe"])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(complaint.try_clone().map_err(unrun)?)
        .spawn()
        .map_err(unrun)?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().map_err(unrun)? {
            break status;
        }
        if started.elapsed() > PATIENCE {
            let _ = child.kill().and_then(|()| child.wait());
            return Err(format!("did not answer in {} s", PATIENCE.as_secs()));
        }
        std::thread::sleep(POLL);
    };
    if status.success() {
        return Ok(());
    }
    let mut cause = String::new();
    let _ = complaint.rewind().and_then(|()| complaint.read_to_string(&mut cause));
    Err(match one_line(&cause, MOST_CHARACTERS).trim_start_matches("tcompact: ") {
        "" => format!("fails ({status})"),
        cause => format!("fails: {cause}"),
    })
}
