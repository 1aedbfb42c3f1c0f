//! Text that is still in the bytes of its file, and is decoded only when someone reads it.

use std::borrow::Cow;
use std::sync::Arc;

use crate::text::{boundary_before, escapes};
use crate::tokens::TokenCounter;

/// About the bytes that a decoded text takes beside its own.
const DECODED_OVERHEAD: usize = 80;

#[derive(Clone, Debug)]
pub(crate) enum Text<'a> {
    Plain(Cow<'a, str>),
    /// The bytes between the quotes of a JSON string.
    Escaped(&'a str),
    /// The same, and the text that they stand for.
    Decoded(Arc<(&'a str, String)>),
    /// A JSON value that the model sees as JSON.
    Json(&'a str),
    /// Several texts that make one output.
    Pieces(Box<[Text<'a>]>),
}

impl Default for Text<'_> {
    fn default() -> Self {
        Self::Plain(Cow::Borrowed(""))
    }
}

impl Text<'_> {
    pub fn get(&self) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => Cow::Borrowed(text),
            Self::Escaped(raw) => escapes::unescape(raw),
            Self::Decoded(both) => Cow::Borrowed(&both.1),
            Self::Json(json) => Cow::Owned(escapes::minify(json)),
            Self::Pieces(pieces) => match &**pieces {
                [only] => only.get(),
                _ => Cow::Owned(pieces.iter().map(Self::get).collect::<Vec<_>>().join("\n")),
            },
        }
    }

    /// The same words as [`Self::get`] gives, but JSON keeps its layout.
    pub fn laid_out(&self) -> Cow<'_, str> {
        match self {
            Self::Json(json) if !json.contains("\\u") && !json.contains("\\/") => {
                Cow::Borrowed(json)
            }
            _ => self.get(),
        }
    }

    /// Decodes it once for all who read it, if `room` has the bytes for that.
    pub fn keep_decoded(&mut self, room: &mut usize) {
        match self {
            Self::Escaped(raw) if raw.len() <= *room => {
                if let Cow::Owned(text) = escapes::unescape(raw) {
                    *room = room.saturating_sub(text.len() + DECODED_OVERHEAD);
                    *self = Self::Decoded(Arc::new((raw, text)));
                }
            }
            Self::Decoded(both) => *room = room.saturating_sub(both.1.len() + DECODED_OVERHEAD),
            Self::Pieces(pieces) => pieces.iter_mut().for_each(|piece| piece.keep_decoded(room)),
            _ => {}
        }
    }

    pub fn push_str(&mut self, more: &str) {
        match self {
            Self::Plain(text) => text.to_mut().push_str(more),
            _ => *self = Self::Plain(Cow::Owned(self.get().into_owned() + more)),
        }
    }

    pub fn into_owned(self) -> Text<'static> {
        match self {
            Self::Pieces(pieces) => {
                Text::Pieces(pieces.into_iter().map(Text::into_owned).collect())
            }
            _ => Text::Plain(self.get().into_owned().into()),
        }
    }

    /// The first few hundred bytes as they are stored, for a look that decodes nothing.
    pub fn opening(&self) -> &str {
        let stored = match self {
            Self::Plain(text) => text.as_ref(),
            Self::Escaped(raw) | Self::Json(raw) => raw,
            Self::Decoded(both) => both.0,
            Self::Pieces(pieces) => pieces.first().map_or("", Self::opening),
        };
        &stored[..boundary_before(stored, 400)]
    }

    pub fn count(&self, counter: &dyn TokenCounter) -> usize {
        match self {
            Self::Pieces(pieces) => pieces.iter().map(|piece| piece.count(counter)).sum(),
            Self::Plain(text) if text.is_empty() => 0,
            _ => counter.count(&self.get()),
        }
    }

    pub fn is_blank(&self) -> bool {
        let starts_visibly =
            |raw: &str| raw.starts_with(|first: char| !first.is_whitespace() && first != '\\');
        !matches!(self, Self::Escaped(raw) if starts_visibly(raw)) && self.get().trim().is_empty()
    }

    pub fn has_lone_surrogate(&self) -> bool {
        match self {
            Self::Plain(_) => false,
            Self::Escaped(raw) | Self::Json(raw) => escapes::has_lone_surrogate(raw),
            Self::Decoded(both) => escapes::has_lone_surrogate(both.0),
            Self::Pieces(pieces) => pieces.iter().any(Self::has_lone_surrogate),
        }
    }
}
