//! A shell command as its programs, past its quotes and here-documents.

use std::ops::Range;

/// One program with its arguments, unquoted. A redirection of its output is the word `>` or `>>`.
#[derive(Default)]
pub(super) struct Program {
    pub words: Vec<String>,
    pub joint: Joint,
    /// Where its here-document is in the command.
    pub document: Range<usize>,
}

/// What stands between a program and the one before it.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) enum Joint {
    /// `;`, `&`, a line end, or nothing.
    #[default]
    Sequence,
    Pipe,
    And,
    Or,
}

pub(super) fn programs(command: &str) -> Vec<Program> {
    let mut programs = vec![Program::default()];
    let mut word = String::new();
    let mut quote = None;
    // The word that ends the open here-document, and the program that it is for.
    let mut document: Option<(String, usize)> = None;
    let mut end = 0;
    for line in command.split_inclusive('\n') {
        end += line.len();
        if let Some((closing, program)) = &document {
            let range = &mut programs[*program].document;
            if line.trim_ascii() == closing {
                document = None;
            } else {
                *range = if range.end == 0 { end - line.len() } else { range.start }..end;
            }
            continue;
        }
        if quote.is_some_and(|open| memchr::memchr2(open as u8, b'\\', line.as_bytes()).is_none()) {
            word.push_str(line);
            continue;
        }
        let line_end = (!line.ends_with('\n')).then_some('\n');
        let mut characters = line.chars().chain(line_end).peekable();
        while let Some(character) = characters.next() {
            match (quote, character) {
                (Some(open), _) if open == character => quote = None,
                (None | Some('"'), '\\') => {
                    word.extend(characters.next().filter(|next| *next != '\n'))
                }
                (Some(_), _) => word.push(character),
                (None, '"' | '\'') => quote = Some(character),
                (None, '#') if word.is_empty() => {
                    while characters.next_if(|next| *next != '\n').is_some() {}
                }
                (None, '>') if word == "2" => word.push('>'),
                (None, '&') if word.ends_with('>') => word.push('&'),
                (None, ' ') if word == "<<" || word == "<<-" => {}
                (None, ' ' | '\t' | '\r' | '\n' | ';' | '|' | '&' | '>') => {
                    let last = programs.len() - 1;
                    if let Some(closing) =
                        word.strip_prefix("<<").filter(|rest| !rest.starts_with('<'))
                    {
                        document = Some((closing.trim_start_matches('-').to_owned(), last));
                    }
                    let words = &mut programs[last].words;
                    if !word.is_empty() {
                        words.push(word.clone());
                        word.clear();
                    }
                    let is_doubled =
                        "|&>".contains(character) && characters.next_if_eq(&character).is_some();
                    let joint = match character {
                        '>' => {
                            // `>&2` goes to no file.
                            word.extend(characters.next_if_eq(&'&'));
                            words.push(if is_doubled { ">>" } else { ">" }.to_owned());
                            continue;
                        }
                        '|' if is_doubled => Joint::Or,
                        '|' => Joint::Pipe,
                        '&' if is_doubled => Joint::And,
                        '&' | '\n' | ';' => Joint::Sequence,
                        _ => continue,
                    };
                    if !words.is_empty() {
                        programs.push(Program { joint, ..Program::default() });
                    }
                }
                (None, _) => word.push(character),
            }
        }
    }
    programs.retain(|program| !program.words.is_empty());
    programs
}

pub(super) fn is_redirection(word: &str) -> bool {
    word.starts_with(['>', '<']) || word.starts_with("2>")
}

/// The words of `arguments` that are no flags, less the values of the flags that take one.
pub(super) fn operands<'w>(arguments: &[&'w str], flags_with_value: &[&str]) -> Vec<&'w str> {
    let mut operands = Vec::new();
    let mut words = arguments.iter().take_while(|word| !is_redirection(word));
    while let Some(&word) = words.next() {
        if flags_with_value.contains(&word) {
            words.next();
        } else if !word.starts_with('-') {
            operands.push(word);
        }
    }
    operands
}
