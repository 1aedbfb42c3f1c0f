//! The marks by which a training row places its media: the nth `<image>` in its text stands for
//! the nth entry of its list `images`.

/// The key of each list, its mark, and what stands for one that has lost its entry.
pub(crate) const KINDS: [[&str; 3]; 3] = [
    ["images", "<image>", "[image omitted]"],
    ["videos", "<video>", "[video omitted]"],
    ["audios", "<audio>", "[audio omitted]"],
];

pub(crate) fn count(text: &str) -> usize {
    KINDS.iter().map(|[_, mark, _]| text.matches(mark).count()).sum()
}

/// `text` with words in place of its marks.
pub(crate) fn spelled_out(text: String) -> String {
    let spell = |text: String, [_, mark, words]: &[&str; 3]| match text.contains(mark) {
        true => text.replace(mark, words),
        false => text,
    };
    KINDS.iter().fold(text, spell)
}
