//! Compacting a Codex rollout by appending: a `compacted` record with the whole new history; the
//! records of what that history has told the model, without which Codex would tell it all again; and
//! a token count without which Codex would take the window for as full as before.

use std::io::{self, Write};

use super::item;
use super::read::Session;
use crate::format::session::shared::time_json;
use crate::transcript::Draft;

pub(super) fn write(session: &Session<'_>, draft: &Draft, out: &mut dyn Write) -> io::Result<()> {
    let Session { log, replay, slots } = session;
    let fates = slots.under(draft);
    log.write_whole(out)?;

    open_record(session, 1, "compacted", out)?;
    out.write_all(br#"{"message":"","replacement_history":["#)?;
    let mut comma = "";
    for item in &replay.items {
        if let Some(text) = fates.inserted_before(item.slot) {
            write!(out, "{}{}", std::mem::replace(&mut comma, ","), item::user_message(text))?;
        }
        if !fates.removes(item.slot) {
            out.write_all(std::mem::replace(&mut comma, ",").as_bytes())?;
            item.write(fates, out)?;
        }
    }
    out.write_all(b"]}}")?;
    log.end_line(out)?;

    let mut number = 2;
    for &entry in replay.world_states.iter().chain(&replay.turn_context) {
        let fields = log.fields(entry);
        open_record(session, number, fields.kind(), out)?;
        write!(out, "{}}}", fields.get("payload").map_or("{}", |payload| payload.0))?;
        log.end_line(out)?;
        number += 1;
    }

    let Some((_, info)) = &replay.token_count else { return Ok(()) };
    let total = replay.sound_count.as_ref().and_then(|info| info.get("total_token_usage"));
    open_record(session, number, "event_msg", out)?;
    write!(
        out,
        r#"{{"type":"token_count","info":{{"total_token_usage":{},"last_token_usage":{},"model_context_window":{}}},"rate_limits":null}}}}"#,
        total.map_or(usage(0), |total| total.0.to_owned()),
        usage(draft.tokens),
        info.json("model_context_window"),
    )?;
    log.end_line(out)
}

/// Writes the `number`th new record, up to where its payload goes.
fn open_record(
    session: &Session<'_>,
    number: u32,
    kind: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, r#"{{"timestamp":{},"#, time_json(session.log.time_after(number.into())))?;
    if let Some(last) = session.replay.last_ordinal {
        write!(out, r#""ordinal":{},"#, last.saturating_add(number as usize))?;
    }
    write!(out, r#""type":"{kind}","payload":"#)
}

/// An estimate, which Codex too writes as a total with no input.
fn usage(tokens: usize) -> String {
    format!(
        r#"{{"input_tokens":0,"cached_input_tokens":0,"output_tokens":0,"reasoning_output_tokens":0,"total_tokens":{tokens}}}"#
    )
}
