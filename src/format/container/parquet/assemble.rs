//! From columns to rows of JSON. A member of a struct that is null is left out, as a reader of JSON
//! expects. A row has every column.

use super::column::Column;
use super::schema::{Field, Kind};

/// A walk through the same rows of all columns.
pub(super) struct Assembler<'c> {
    columns: &'c [Column],
    /// For each column, the index of its next levels and of its next value.
    next: Vec<(usize, usize)>,
    out: &'c mut Vec<u8>,
}

/// The levels of the field in hand.
#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    pub definition: i16,
    /// How many lists it is in.
    pub depth: i16,
}

impl Levels {
    pub fn inside_list(self) -> Self {
        Self { definition: self.definition + 1, depth: self.depth + 1 }
    }
}

impl<'c> Assembler<'c> {
    pub fn new(columns: &'c [Column], out: &'c mut Vec<u8>) -> Self {
        Self { columns, next: vec![(0, 0); columns.len()], out }
    }

    /// Writes the next row as a line. None if the columns disagree, or a value is not of its type.
    pub fn row(&mut self, root: &Field) -> Option<()> {
        for (nth, column) in root.children().iter().enumerate() {
            self.key(if nth == 0 { "{" } else { "," }, column);
            self.nullable(column, Levels::default())?;
        }
        self.out.extend(b"}\n");
        Some(())
    }

    fn key(&mut self, opening: &str, field: &Field) {
        for piece in [opening, "\"", &field.name, "\":"] {
            self.out.extend(piece.as_bytes());
        }
    }

    /// Steps over `field` if there is nothing below `levels` in it.
    fn skips(&mut self, field: &Field, levels: Levels) -> Option<bool> {
        let first = field.columns.start;
        let is_absent =
            *self.columns[first].definitions.get(self.next[first].0)? <= levels.definition;
        if is_absent {
            for (levels, _) in &mut self.next[field.columns.clone()] {
                *levels += 1;
            }
        }
        Some(is_absent)
    }

    fn nullable(&mut self, field: &Field, levels: Levels) -> Option<()> {
        if field.is_optional && self.skips(field, levels)? {
            self.out.extend(b"null");
            return Some(());
        }
        self.value(field, levels)
    }

    fn value(&mut self, field: &Field, mut levels: Levels) -> Option<()> {
        levels.definition += i16::from(field.is_optional);
        match &field.kind {
            Kind::Value(..) => {
                let next = &mut self.next[field.columns.start];
                *next = (next.0 + 1, next.1 + 1);
                self.columns[field.columns.start].spell(next.1 - 1, self.out)
            }
            Kind::Object(members) => {
                self.out.push(b'{');
                let start = self.out.len();
                for member in members {
                    if !(member.is_optional && self.skips(member, levels)?) {
                        self.key(if self.out.len() > start { "," } else { "" }, member);
                        self.value(member, levels)?;
                    }
                }
                self.out.push(b'}');
                Some(())
            }
            Kind::List(_) => self.entries(field, levels, *b"[]"),
            Kind::Map(_) => self.entries(field, levels, *b"{}"),
        }
    }

    fn entries(&mut self, field: &Field, levels: Levels, brackets: [u8; 2]) -> Option<()> {
        let first = field.columns.start;
        let inside = levels.inside_list();
        self.out.push(brackets[0]);
        let mut has_more = !self.skips(field, levels)?;
        while has_more {
            for (nth, child) in field.children().iter().enumerate() {
                if nth > 0 {
                    self.out.push(b':');
                }
                self.nullable(child, inside)?;
            }
            has_more =
                self.columns[first].repetitions.get(self.next[first].0) == Some(&inside.depth);
            if has_more {
                self.out.push(b',');
            }
        }
        self.out.push(brackets[1]);
        Some(())
    }
}
