use super::{datasets, tree, untimed};

#[test]
fn the_shards_together_do_each_file_once_wherever_the_input_is() {
    let scratch = datasets(9);
    scratch.run(&["compact", "in", "-o", "whole"]).exits(0);

    let mut ids = Vec::new();
    let absolute = scratch.path("in");
    for (index, input) in ["in", "./in/", absolute.to_str().unwrap()].into_iter().enumerate() {
        scratch.run(&["compact", input, "-o", "out", "--shard", &format!("{index}/3")]).exits(0);
        let reports = untimed(&scratch, &format!("out.shard-{index}-of-3.report.ndjson"));
        assert!(reports.len() < 18);
        ids.extend(reports.iter().map(|line| line["id"].as_str().unwrap().parse::<u32>().unwrap()));
    }
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..18));
    assert!(tree(&scratch, "out") == tree(&scratch, "whole"));
}

#[test]
fn a_shard_with_no_files_is_fine() {
    let scratch = datasets(1);
    let mut lines = [0, 1].map(|index| {
        let shard = format!("{index}/2");
        scratch.run(&["compact", "in", "-o", "out", "--shard", &shard, "--resume"]).exits(0);
        scratch.json_lines(&format!("out.shard-{index}-of-2.report.ndjson")).len()
    });
    lines.sort_unstable();
    assert_eq!(lines, [0, 2]);
}

#[test]
fn a_shard_that_does_not_exist_or_of_a_pipe_is_refused() {
    let scratch = datasets(1);
    for shard in ["2/2", "0/0", "1", "a/b"] {
        let run = scratch.run(&["compact", "in", "-o", "out", "--shard", shard]).exits(2);
        assert!(run.stderr.contains("from 0 to N-1"), "{}", run.stderr);
    }
    let run = scratch.run(&["compact", "--shard", "0/2"]).exits(2);
    assert!(run.stderr.contains("whole files"), "{}", run.stderr);
}
