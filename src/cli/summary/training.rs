//! What the closing summary says of converted, redacted and rejected rows.

use std::collections::BTreeMap;

use crate::cli::term::print::figure;
use crate::text::plural;
use crate::{ChainReport, Status};

#[derive(Default)]
pub(in crate::cli) struct TrainingTally {
    pub has_converted: bool,
    rows: usize,
    responses: usize,
    left_out: usize,
    repeated: usize,
    ungrounded: usize,
    redacted: BTreeMap<String, usize>,
    dropped: BTreeMap<String, usize>,
    repairs: BTreeMap<String, usize>,
    rejected: BTreeMap<Status, usize>,
    /// The names of `--keep-field` that no written row has had.
    unmatched_fields: Option<Vec<String>>,
}

impl TrainingTally {
    pub fn add(&mut self, report: &ChainReport) {
        self.has_converted |= report.conversion.is_some();
        self.ungrounded += report.ungrounded_quotes;
        add_counts(&mut self.redacted, &report.redacted);
        if report.rejected {
            *self.rejected.entry(report.status).or_default() += 1;
        } else if let Some(conversion) = &report.conversion {
            if !conversion.rows.is_empty() {
                let own = &conversion.unmatched_fields;
                self.unmatched_fields
                    .get_or_insert_with(|| own.clone())
                    .retain(|name| own.contains(name));
            }
            self.rows += conversion.rows.len();
            self.responses += conversion.rows.iter().map(|row| row.responses).sum::<usize>();
            self.repeated += conversion.repeated_turns.len();
            self.left_out += conversion.left_out_turns.len();
            add_counts(&mut self.dropped, &conversion.dropped);
            add_counts(&mut self.repairs, &conversion.repairs);
        }
    }

    pub fn rejected(&self, status: Status) -> usize {
        self.rejected.get(&status).copied().unwrap_or(0)
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.has_converted {
            let (rows, responses) = (plural(self.rows, "row"), plural(self.responses, "response"));
            lines.push(format!("output: {rows} with {responses}"));
        }
        if self.left_out > 0 {
            lines.push(format!("left out: {}", plural(self.left_out, "response")));
        }
        if self.repeated > 0 {
            lines.push(format!("already written: {}", plural(self.repeated, "response")));
        }
        if self.ungrounded > 0 {
            let calls = plural(self.ungrounded, "call");
            lines.push(format!("ungrounded: {calls} with quoted text that the row does not show"));
        }
        for (title, counts) in
            [("redacted", &self.redacted), ("repairs", &self.repairs), ("dropped", &self.dropped)]
        {
            lines.extend(listing(title, counts.iter().map(|(kind, &count)| (&**kind, count))));
        }
        let rejected = self.rejected.iter().map(|(status, &count)| (status.name(), count));
        lines.extend(listing("rejected", rejected));
        for name in self.unmatched_fields.iter().flatten() {
            lines.push(format!(
                "warning: --keep-field {name} matches no field of any row; check its spelling, and write a nested one as info.reward"
            ));
        }
        lines
    }
}

fn add_counts(totals: &mut BTreeMap<String, usize>, counts: &BTreeMap<String, usize>) {
    for (kind, count) in counts {
        *totals.entry(kind.clone()).or_default() += count;
    }
}

/// `title: 3 of this, 1 of that`, unless there are no `counts`.
pub(super) fn listing<'k>(
    title: &str,
    counts: impl Iterator<Item = (&'k str, usize)>,
) -> Option<String> {
    let counts: Vec<_> = counts.map(|(kind, count)| format!("{} {kind}", figure(count))).collect();
    (!counts.is_empty()).then(|| format!("{title}: {}", counts.join(", ")))
}
