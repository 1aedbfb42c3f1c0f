//! The histories of all calls as one tree of messages, so that what they repeat is held once.
//!
//! A client seldom sends a response back as it got it: it drops nulls and reasoning, moves a cache
//! mark, or spells the arguments anew. So messages are the same when they say the same.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::format::json::Json;
use crate::format::log::message;
use crate::transcript::{PartKind, Role};

/// The node of the empty history.
pub(super) const ROOT: usize = 0;
/// About what a node or a text takes in the tables, beside the text itself.
const OVERHEAD: usize = 100;

type Fingerprint = [u8; 16];

struct Node {
    parent: usize,
    /// Its message, after any items that hold only reasoning.
    items: Box<[Rc<str>]>,
    has_child: bool,
}

/// A node stands for the history up to it, and has a higher number than its parent.
pub(super) struct Histories {
    nodes: Vec<Node>,
    children: FxHashMap<(usize, Fingerprint), usize>,
    /// Each text that is held, with its fingerprint if it is a message that says something.
    texts: FxHashMap<Rc<str>, Option<Fingerprint>>,
    /// About how many bytes all this takes.
    pub size: usize,
}

impl Default for Histories {
    fn default() -> Self {
        let root = Node { parent: ROOT, items: Box::default(), has_child: false };
        Self {
            nodes: vec![root],
            children: FxHashMap::default(),
            texts: FxHashMap::default(),
            size: 0,
        }
    }
}

impl Histories {
    /// The empty history of `session`.
    pub fn start_of(&mut self, session: Option<&str>) -> usize {
        session.map_or(ROOT, |session| self.child(ROOT, hash_of(&[session]), &[]))
    }

    /// The history at `node` with `messages` after it.
    pub fn extend(&mut self, mut node: usize, messages: &[String]) -> usize {
        let mut items = Vec::new();
        for message in messages {
            let (text, fingerprint) = self.hold(message);
            items.push(text);
            if let Some(fingerprint) = fingerprint {
                node = self.child(node, fingerprint, &items);
                items.clear();
            }
        }
        node
    }

    /// The one copy of `json`.
    pub fn shared(&mut self, json: &str) -> Rc<str> {
        self.hold(json).0
    }

    pub fn has_child(&self, node: usize) -> bool {
        self.nodes[node].has_child
    }

    /// `node` and those above it, but for the root.
    pub fn ancestry(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| Some(self.nodes[node].parent))
            .take_while(|&node| node != ROOT)
    }

    /// The messages after `start`, up to and with `end`.
    pub fn between(&self, start: usize, end: usize) -> impl Iterator<Item = Rc<str>> {
        let nodes = Vec::from_iter(self.ancestry(end).take_while(|&node| node != start));
        nodes.into_iter().rev().flat_map(|node| self.nodes[node].items.iter().cloned())
    }

    fn hold(&mut self, json: &str) -> (Rc<str>, Option<Fingerprint>) {
        if let Some((text, fingerprint)) = self.texts.get_key_value(json) {
            return (text.clone(), *fingerprint);
        }
        let text = Rc::<str>::from(json);
        let fingerprint = fingerprint_of(json);
        self.texts.insert(text.clone(), fingerprint);
        self.size += json.len() + OVERHEAD;
        (text, fingerprint)
    }

    fn child(&mut self, parent: usize, fingerprint: Fingerprint, items: &[Rc<str>]) -> usize {
        *self.children.entry((parent, fingerprint)).or_insert_with(|| {
            self.nodes[parent].has_child = true;
            self.nodes.push(Node { parent, items: items.into(), has_child: false });
            self.size += OVERHEAD;
            self.nodes.len() - 1
        })
    }
}

/// None for a response that has neither words nor calls, which a client may leave out.
fn fingerprint_of(json: &str) -> Option<Fingerprint> {
    let Some(messages) = message::read(Json(json)) else { return Some(hash_of(&[json])) };
    let mut said = Vec::new();
    for message in &messages {
        let is_response = message.role == Role::Assistant;
        let mut words = String::new();
        for part in &message.parts {
            match part.kind {
                PartKind::Text => words += &part.text(),
                PartKind::Call => {
                    let arguments = part.arguments().into_iter();
                    let mut arguments = Vec::from_iter(
                        arguments.map(|argument| argument.key + "=" + &argument.value),
                    );
                    arguments.sort_unstable();
                    said.extend([
                        part.call_id().unwrap_or_default().to_owned(),
                        part.name.get().into_owned(),
                    ]);
                    said.extend(arguments);
                }
                _ if is_response => {}
                _ => {
                    for part in part.attachments.iter().chain([part]) {
                        said.extend([
                            part.call_id().unwrap_or_default().to_owned(),
                            part.text().into_owned(),
                        ]);
                        said.extend(part.media.iter().map(|media| media.data.get().into_owned()));
                    }
                }
            }
        }
        if !is_response {
            said.extend([format!("{:?}", message.role), words]);
        } else if !words.trim().is_empty() {
            said.push(words.trim().to_owned());
        }
    }
    (!said.is_empty()).then(|| hash_of(&said))
}

fn hash_of(texts: &[impl AsRef<str>]) -> Fingerprint {
    let mut hasher = blake3::Hasher::new();
    for text in texts.iter().map(AsRef::as_ref) {
        hasher.update(&text.len().to_le_bytes()).update(text.as_bytes());
    }
    let mut fingerprint = Fingerprint::default();
    hasher.finalize_xof().fill(&mut fingerprint);
    fingerprint
}
