//! The marks by which a training row places its media: the nth `<image>` in its text stands for
//! the nth entry of its list `images`. ms-swift places the objects in an image in the same way.

pub(crate) struct Kind {
    pub mark: &'static str,
    /// The keys that its list may have, in the row or in the row's `objects`.
    pub keys: &'static [&'static str],
    /// The keys of lists that have an entry for each entry of that one.
    pub companions: &'static [&'static str],
    /// What stands for a mark that has lost its entry.
    words: &'static str,
}

pub(crate) const IMAGE: &str = "<image>";
pub(crate) const KINDS: [Kind; 5] = [
    Kind {
        mark: IMAGE,
        keys: &["images", "image"],
        companions: &["width_list", "height_list", "rejected_images"],
        words: "[image omitted]",
    },
    Kind { mark: "<video>", keys: &["videos", "video"], companions: &[], words: "[video omitted]" },
    Kind { mark: "<audio>", keys: &["audios", "audio"], companions: &[], words: "[audio omitted]" },
    Kind { mark: "<ref-object>", keys: &["ref"], companions: &[], words: "[object omitted]" },
    Kind { mark: "<bbox>", keys: &["bbox"], companions: &["image_id"], words: "[box omitted]" },
];

pub(crate) fn count(text: &str) -> usize {
    KINDS.iter().map(|kind| text.matches(kind.mark).count()).sum()
}

/// `text` with words in place of its marks.
pub(crate) fn spelled_out(mut text: String) -> String {
    for kind in &KINDS {
        if text.contains(kind.mark) {
            text = text.replace(kind.mark, kind.words);
        }
    }
    text
}
