//! What became of each turn of a transcript, by the edits in its report.

use super::ReportLine;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Treatment {
    Kept = 0,
    Thinned = 1,
    Folded = 2,
}

/// Runs of turns from the first to the last, each as its treatment and its length. A turn that
/// was both folded and thinned, which happens when its prompt stays, counts as folded.
pub(crate) fn strip(line: &ReportLine) -> Vec<(Treatment, usize)> {
    // Each edit opens before its first turn and closes after its last, so that no work depends on
    // how many turns a line claims to have.
    let mut edges = vec![(line.last_turn, Treatment::Kept, 0)];
    for edit in line.edits.iter().filter(|edit| edit.turns[0] <= edit.turns[1]) {
        let treatment = match &*edit.action {
            "folded" => Treatment::Folded,
            "joined" | "block_added" => continue,
            _ if edit.tokens > 0 => Treatment::Thinned,
            _ => continue,
        };
        edges.push((edit.turns[0].saturating_sub(1), treatment, 1));
        edges.push((edit.turns[1], treatment, -1));
    }
    edges.sort_by_key(|&(at, ..)| at);

    let mut runs: Vec<(Treatment, usize)> = Vec::new();
    let (mut open, mut reached) = ([0_isize; 3], 0);
    for (at, treatment, change) in edges {
        let current = [Treatment::Folded, Treatment::Thinned]
            .into_iter()
            .find(|&treatment| open[treatment as usize] > 0)
            .unwrap_or(Treatment::Kept);
        match runs.last_mut() {
            Some((last, turns)) if *last == current => *turns += at - reached,
            _ if at > reached => runs.push((current, at - reached)),
            _ => {}
        }
        open[treatment as usize] += change;
        reached = at;
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::Treatment::*;
    use super::*;

    #[test]
    fn neighbours_join_and_a_fold_wins() {
        let line = br#"{"version":1,"status":"compacted","last_turn":12,"edits":[
            {"turns":[0,0],"action":"block_merged","tokens":9},
            {"turns":[2,2],"action":"block_added","tokens":-40},
            {"turns":[3,6],"action":"folded","tokens":900},
            {"turns":[6,7],"action":"shortened","tokens":50},
            {"turns":[8,8],"action":"reasoning_removed","tokens":5},
            {"turns":[10,10],"action":"shortened","tokens":50}]}"#;
        assert_eq!(
            strip(&ReportLine::parse(line).unwrap()),
            [(Kept, 2), (Folded, 4), (Thinned, 2), (Kept, 1), (Thinned, 1), (Kept, 2)]
        );
    }
}
