//! Which lines a rewrite keeps, cuts and adds.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Side {
    Kept,
    Cut,
    Added,
}

/// Neighbouring lines that fare alike.
pub(crate) type Run<'t> = (Side, Vec<&'t str>);

/// A stage keeps lines in their order and adds a few of its own, so matching each new line with
/// the next equal old one is enough. A shortest diff would take quadratic time on a huge output.
pub(crate) fn diff<'t>(old: &'t str, new: &'t str) -> Vec<Run<'t>> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    // Matching the common end first keeps a `}` in the tail from pairing with one in the cut.
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let ((old, tail), new) = (old.split_at(old.len() - tail), &new[..new.len() - tail]);
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    old.iter().enumerate().for_each(|(at, line)| places.entry(line).or_default().push(at));

    let mut runs: Vec<Run<'t>> = Vec::new();
    let mut push = |side, lines: &[&'t str]| match runs.last_mut() {
        Some((last, run)) if *last == side => run.extend(lines),
        _ if lines.is_empty() => {}
        _ => runs.push((side, lines.to_vec())),
    };
    let mut next = 0;
    let mut added = Vec::new();
    for &line in new {
        let found = places.get(line).and_then(|at| at.get(at.partition_point(|&at| at < next)));
        // A blank line of a block would otherwise pair with any later one, and cut all between.
        let Some(&at) = found.filter(|&&at| !line.is_empty() || (at == next && added.is_empty()))
        else {
            added.push(line);
            continue;
        };
        push(Side::Cut, &old[next..at]);
        push(Side::Added, &std::mem::take(&mut added));
        push(Side::Kept, &[line]);
        next = at + 1;
    }
    push(Side::Cut, &old[next..]);
    push(Side::Added, &added);
    push(Side::Kept, tail);
    runs
}

#[cfg(test)]
mod tests {
    use super::Side::*;
    use super::*;

    #[test]
    fn a_marker_follows_the_lines_that_it_stands_for() {
        assert_eq!(
            diff("a\nb\n}\nc\nd\n}\n", "a\n[cut]\nc\n[cut]\n}\n"),
            [
                (Kept, vec!["a"]),
                (Cut, vec!["b", "}"]),
                (Added, vec!["[cut]"]),
                (Kept, vec!["c"]),
                (Cut, vec!["d"]),
                (Added, vec!["[cut]"]),
                (Kept, vec!["}"]),
            ]
        );
    }
}
