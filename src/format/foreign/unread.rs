//! The last guard against a misreading. Whatever a dialect took a transcript for, it was wrong if
//! most of what is said in it is in no message that was read.

use rustc_hash::FxHashSet;

use crate::format::ParsedRow;
use crate::format::container::records;
use crate::format::json::{Json, Object};
use crate::text::shorten::gaps;
use crate::transcript::{Conversation, Text};

const SPEAKER_KEYS: [&str; 4] = ["role", "from", "sender", "speaker"];
const SPEAKER_TYPES: [&str; 6] = ["user", "assistant", "human", "ai", "tool", "tool_result"];
/// The keys under which a message keeps what it says.
const SAID_KEYS: [&str; 6] = ["content", "text", "message", "parts", "value", "output"];
const DEEPEST: usize = 8;

/// Strings as the file spells them. A copy of one that was read counts as read.
#[derive(Default)]
struct Strings<'t> {
    read: FxHashSet<&'t str>,
    unread: FxHashSet<&'t str>,
}

/// Whether `row` says more outside `conversation` than in it. Bookkeeping of any size says nothing.
pub(crate) fn is_mostly_unread(row: &ParsedRow<'_>, conversation: &Conversation<'_>) -> bool {
    let answers = conversation.answers.iter().flat_map(|(_, answer)| answer);
    let messages = conversation.system.iter().chain(&conversation.messages).chain(answers);
    let texts = messages.flat_map(|message| &message.parts).map(|part| &part.text);
    let mut read_bytes = 0;
    for text in texts.clone() {
        each_stored(text, &mut |stored| read_bytes += stored.len());
    }
    // Most rows have too few other bytes for it, and need no search.
    if 2 * read_bytes >= row.source.len() || 2 * read_bytes + framing(row) >= row.source.len() {
        return false;
    }

    let mut strings = Strings::default();
    for text in texts {
        each_stored(text, &mut |stored| strings.read.extend([stored]));
    }
    // A harness's own copy of a run is the larger part once we have compacted its messages.
    let is_ours = |text: &&str| {
        text.contains("[tcompact:") || gaps::has_marker(text) || *text == gaps::ELLIPSIS
    };
    if strings.read.iter().any(is_ours) {
        return false;
    }
    if row.lines.is_empty() {
        let whole = str::from_utf8(row.source).unwrap_or_default();
        strings.add(Json(whole.trim()), false, DEEPEST);
    } else {
        records::each(row.source, |record| strings.add(record.json, false, DEEPEST));
    }
    let unread_bytes: usize = strings.unread.iter().map(|text| text.len()).sum();
    strings.unread.len() > 1 && unread_bytes > read_bytes
}

fn each_stored<'t>(text: &'t Text<'_>, take: &mut impl FnMut(&'t str)) {
    match text {
        Text::Plain(text) => take(text),
        Text::Escaped(raw) | Text::Json(raw) => take(raw),
        Text::Decoded(both) => take(both.0),
        Text::Pieces(pieces) => pieces.iter().for_each(|piece| each_stored(piece, take)),
    }
}

/// The bytes of the keys and roles of `row`'s messages, which say nothing. In a chat of short
/// messages they are most of it.
fn framing(row: &ParsedRow<'_>) -> usize {
    let mut bytes = 0;
    for (key, value) in
        row.items().unwrap_or_default().iter().flat_map(|item| item.fields.members())
    {
        bytes += key.len() + r#""":,"#.len();
        if SPEAKER_KEYS.contains(&key) && value.is_string() {
            bytes += value.0.len();
        }
    }
    bytes
}

impl<'t> Strings<'t> {
    /// Notes the unread strings in `value`, which `is_said` if it is the content of a message.
    fn add(&mut self, value: Json<'t>, is_said: bool, depth: usize) {
        let Some(inner_depth) = depth.checked_sub(1) else { return };
        if is_said && self.read.contains(value.escaped().unwrap_or(value.0)) {
            return;
        }
        if let Some(raw) = value.escaped() {
            self.unread.extend(is_said.then_some(raw));
            return;
        }
        for element in value.elements() {
            self.add(element, is_said, inner_depth);
        }
        let fields = value.fields();
        let speaks = is_said || has_speaker(&fields);
        for (key, member) in fields.members() {
            self.add(member, speaks && SAID_KEYS.contains(&key), inner_depth);
        }
    }
}

fn has_speaker(fields: &Object<'_>) -> bool {
    SPEAKER_KEYS.iter().any(|key| fields.raw(key).is_some())
        || SPEAKER_TYPES.contains(&fields.kind())
}
