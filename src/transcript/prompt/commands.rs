//! Slash commands. Most are a person's request; some only set up the harness.

/// The commands that a harness answers itself.
const LOCAL: [&str; 22] = [
    "add-dir",
    "agents",
    "clear",
    "compact",
    "config",
    "context",
    "cost",
    "doctor",
    "effort",
    "exit",
    "export",
    "help",
    "hooks",
    "login",
    "logout",
    "mcp",
    "memory",
    "model",
    "permissions",
    "resume",
    "status",
    "usage",
];

/// How a harness opens its own answer to a command.
pub(super) const LOCAL_ANSWER: &str = "<local-command-std";

/// The command in `text` as the person typed it, if it is one that asks the model for something.
pub(super) fn request_in(text: &str) -> Option<String> {
    if !text.trim_start().starts_with("<command-") || text.contains(LOCAL_ANSWER) {
        return None;
    }
    let name = between(text, "<command-name>", "</command-name>")?.trim_start_matches('/');
    let arguments = between(text, "<command-args>", "</command-args>").unwrap_or("");
    (!LOCAL.contains(&name)).then(|| format!("/{name} {arguments}").trim_end().to_owned())
}

fn between<'t>(text: &'t str, open: &str, close: &str) -> Option<&'t str> {
    Some(text.split_once(open)?.1.rsplit_once(close)?.0.trim())
}
