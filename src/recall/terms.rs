//! The terms of a query, and finding them in a text. One automaton looks for how each term starts,
//! so only the few words that it finds are ever stemmed.

use aho_corasick::AhoCorasick;
use rust_stemmers::{Algorithm, Stemmer};
use rustc_hash::FxHashMap;

use crate::text::focus::is_unspaced;

/// The words of a question that say nothing of its subject.
const STOP_WORDS: &str = "a about after all also an and any are as at be been before being both but \
    by can could did do does doing done each exact exactly for from had has have he her here him his \
    how i if in into is it its me my no not of on or our say said she should so some such than that \
    the their them then there these they this those to us was we were what when where whether which \
    while who whom whose why will with would you your";
/// What a word counts for inside a longer one, as `time` in `runtime`.
const INSIDE_WEIGHT: f32 = 0.2;
/// Shorter words occur inside too many others to tell anything.
const SHORTEST_INSIDE: usize = 3;

/// The index of the term that stands for all of the query.
pub(super) const WHOLE_QUERY: usize = 0;

#[derive(PartialEq)]
enum Term {
    /// A word of ASCII letters, in any of its forms.
    Word {
        word: String,
        stem: String,
    },
    Number(String),
    /// A whole name, the whole query or a word of another script, wherever it stands.
    Literal(String),
}

pub(super) struct Terms<'t> {
    terms: Vec<Term>,
    finder: AhoCorasick,
    /// By pattern of the finder: the index of its term.
    owners: Vec<usize>,
    stemmer: Stemmer,
    stems: FxHashMap<&'t str, String>,
}

impl<'t> Terms<'t> {
    pub fn of(query: &str) -> Option<Self> {
        let stemmer = Stemmer::create(Algorithm::English);
        let mut terms: Vec<Term> = Vec::new();
        let mut found = terms_in(query, &stemmer);
        let is_one_word =
            query.bytes().all(|byte| byte.is_ascii_alphanumeric()) && found.len() == 1;
        if !is_one_word {
            found.insert(WHOLE_QUERY, Term::Literal(query.to_lowercase()));
        }
        for term in found {
            let is_same = |known: &Term| match (known, &term) {
                (Term::Word { stem: known, .. }, Term::Word { stem, .. }) => known == stem,
                _ => *known == term,
            };
            if !terms.iter().any(is_same) {
                terms.push(term);
            }
        }
        let patterns = terms.iter().enumerate().flat_map(|(index, term)| {
            term.patterns().into_iter().map(move |pattern| (index, pattern))
        });
        let (mut owners, mut patterns): (Vec<_>, Vec<_>) = patterns.unzip();
        if !query.is_ascii() && !patterns.iter().any(|pattern| pattern.eq_ignore_ascii_case(query))
        {
            owners.push(WHOLE_QUERY);
            patterns.push(query.to_owned());
        }
        let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(patterns).ok()?;
        Some(Self { terms, finder, owners, stemmer, stems: FxHashMap::default() })
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// Calls `visit` with the index of each term in `text`, what it counts for, and where it is.
    pub fn find(&mut self, text: &'t str, mut visit: impl FnMut(usize, f32, usize)) {
        let bytes = text.as_bytes();
        for found in self.finder.find_overlapping_iter(text) {
            let (index, start) = (self.owners[found.pattern()], found.start());
            let weight = match &self.terms[index] {
                Term::Literal(_) => 1.0,
                Term::Number(digits) => {
                    let is_whole = is_edge(bytes, start) && is_edge(bytes, found.end());
                    if is_whole { 1.0 } else { inside_weight(&bytes[start..], digits) }
                }
                Term::Word { word, stem } => {
                    let end = (found.end()..).find(|&at| is_edge(bytes, at)).unwrap_or(bytes.len());
                    let form = &text[start..end];
                    let stem_of = || self.stemmer.stem(&form.to_ascii_lowercase()).into_owned();
                    let is_form = is_edge(bytes, start)
                        && (form.eq_ignore_ascii_case(word)
                            || self.stems.entry(form).or_insert_with(stem_of) == stem);
                    if is_form { 1.0 } else { inside_weight(&bytes[start..], word) }
                }
            };
            if weight > 0.0 {
                visit(index, weight, start);
            }
        }
    }
}

impl Term {
    fn patterns(&self) -> Vec<String> {
        match self {
            Self::Word { word, stem } => {
                // The stemmer makes `retri` of `retry`, and `hope` of `hoping`.
                let root = stem.strip_suffix(['i', 'e']).unwrap_or(stem);
                let shared = word.bytes().zip(root.bytes()).take_while(|(one, other)| one == other);
                vec![word[..shared.count().max(2).min(word.len())].to_owned()]
            }
            Self::Number(text) => vec![text.clone()],
            // The finder knows the cases of ASCII only.
            Self::Literal(text) => {
                let upper = |letter: char| match letter.is_ascii() {
                    true => letter.to_string(),
                    false => letter.to_uppercase().collect(),
                };
                let capital =
                    text.chars().take(1).map(upper).chain(text.chars().skip(1).map(String::from));
                let mut cases =
                    vec![text.clone(), capital.collect(), text.chars().map(upper).collect()];
                cases.dedup();
                cases
            }
        }
    }
}

/// Each name of `query` whole, and the words and numbers in and between the names.
fn terms_in(query: &str, stemmer: &Stemmer) -> Vec<Term> {
    let mut terms = Vec::new();
    for token in query.split(|letter: char| letter.is_whitespace() || is_unspaced(letter)) {
        let token = token.strip_suffix("'s").or(token.strip_suffix("’s")).unwrap_or(token);
        let token = token.trim_matches(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let words = words_in(token);
        let is_name = words.first().is_some_and(|first| first.len() < token.len());
        if is_name {
            terms.push(Term::Literal(token.to_lowercase()));
        }
        for word in words.into_iter().map(str::to_lowercase) {
            if !word.is_ascii() {
                // Without a stemmer for its language, a long word is known by its start.
                let letters = word.chars().count();
                let start = word.chars().take(letters.saturating_sub(2).max(5));
                terms.push(Term::Literal(start.collect()));
            } else if word.starts_with(|first: char| first.is_ascii_digit()) {
                terms.extend((!is_name || word.len() > 1).then_some(Term::Number(word)));
            } else if word.len() > 1 + usize::from(is_name)
                && !STOP_WORDS.split(' ').any(|stop| stop == word)
            {
                terms.push(Term::Word { stem: stemmer.stem(&word).into_owned(), word });
            }
        }
    }
    // Chinese and Japanese have no spaces, so their terms are pairs of characters.
    let letters: Vec<char> = query.chars().collect();
    for run in letters.split(|&letter| !is_unspaced(letter)).filter(|run| !run.is_empty()) {
        terms.extend(
            run.windows(run.len().min(2)).map(|pair| Term::Literal(String::from_iter(pair))),
        );
    }
    terms
}

/// The words and numbers of a name such as `src/readHTTPBody2.rs`.
fn words_in(name: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in name.split(|letter: char| !letter.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut start = 0;
        for end in 1..=run.len() {
            if end == run.len() || (run.is_ascii() && is_edge(run.as_bytes(), end)) {
                words.push(&run[start..end]);
                start = end;
            }
        }
    }
    words
}

/// Whether an ASCII word or a number may start or end before the byte `at`.
fn is_edge(bytes: &[u8], at: usize) -> bool {
    let (Some(left), Some(right)) = (bytes.get(at.wrapping_sub(1)), bytes.get(at)) else {
        return true;
    };
    if left.is_ascii_alphabetic() && right.is_ascii_alphabetic() {
        let starts_word = || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        return right.is_ascii_uppercase() && (left.is_ascii_lowercase() || starts_word());
    }
    !(left.is_ascii_digit() && right.is_ascii_digit())
}

fn inside_weight(rest: &[u8], word: &str) -> f32 {
    let is_there =
        rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
    if is_there && word.len() >= SHORTEST_INSIDE { INSIDE_WEIGHT } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn weight(query: &str, text: &str) -> f32 {
        let mut sum = 0.0;
        Terms::of(query).unwrap().find(text, |_, weight, _| sum += weight);
        sum
    }

    #[test]
    fn a_word_matches_its_forms_and_the_words_of_names() {
        for text in ["it retries", "Retrying", "MAX_RETRY", "maxRetries", "HTTPRetry2", "重retry试"]
        {
            assert_eq!(weight("What was retried?", text), 1.0, "{text}");
        }
        assert_eq!(weight("What was retried?", "what was it that we retrieve"), 0.0);
        assert_eq!(weight("time", "runtime"), INSIDE_WEIGHT);
        assert_eq!((weight("42", "v42"), weight("42", "1420")), (1.0, 0.0));
    }

    #[test]
    fn any_query_finds_itself_and_other_scripts_match_in_any_case() {
        for query in ["the", "->", "x", "a.b", "温", "Ёж", "ß", "dying", "_"] {
            assert!(weight(query, &format!("1 {query} 2")) >= 1.0, "{query}");
        }
        assert!(weight("температура", "Температуры") >= 1.0);
    }
}
