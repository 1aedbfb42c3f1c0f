//! The types and values of a table's other columns, which no command may change.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use fastrand::Rng;
use parquet::basic::{LogicalType, Type as Physical};
use parquet::file::metadata::SortingColumn;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::FileReader;
use serde_json::{Value, json};

use super::tables::{self, Stored};
use crate::script::{Dialect, agent_run};
use crate::support::Scratch;

const MESSAGES: &str = "required binary messages (STRING);";
const CONVERT: [&str; 4] = ["compact", "--to=openai", "--keep-field=all", "-t1m"];

type Leaf = (&'static str, &'static str, fn(&mut Rng) -> Vec<u8>);

const LEAVES: &[Leaf] = &[
    ("boolean", "", |rng| vec![rng.u8(..2)]),
    ("int32", "", int32),
    ("int32", "(INTEGER(8,true))", |rng| i32::from(rng.i8(..)).to_le_bytes().into()),
    ("int32", "(INTEGER(32,false))", int32),
    ("int32", "(DATE)", int32),
    ("int32", "(TIME(MILLIS,true))", int32),
    ("int32", "(DECIMAL(9,2))", int32),
    ("int64", "", int64),
    ("int64", "(INTEGER(64,false))", int64),
    ("int64", "(DECIMAL(18,18))", int64),
    ("int64", "(TIME(NANOS,false))", int64),
    ("int64", "(TIMESTAMP(MILLIS,true))", int64),
    ("int64", "(TIMESTAMP(MICROS,false))", int64),
    ("int64", "(TIMESTAMP(NANOS,true))", int64),
    ("int96", "", |rng| [int64(rng), rng.u32(1_000_000..6_000_000).to_le_bytes().into()].concat()),
    ("float", "", |rng| (float(rng) as f32).to_le_bytes().into()),
    ("double", "", |rng| float(rng).to_le_bytes().into()),
    ("binary", "", |rng| {
        let length = rng.usize(..20);
        bytes(rng, length)
    }),
    ("binary", "(STRING)", |rng| pick(rng, &["", "null", "0", "é\n\"\\\u{0}😀", "{\"a\": 1}"])),
    ("binary", "(ENUM)", |rng| pick(rng, &["low", "high"])),
    ("binary", "(JSON)", |rng| {
        pick(
            rng,
            &["null", "\"null\"", "1.50", "{\"a\": [null]}", "{\n  \"a\":\n null\n}", "false"],
        )
    }),
    ("binary", "(DECIMAL(20,3))", |rng| vec![rng.u8(1..255), rng.u8(..), rng.u8(..)]),
    ("fixed_len_byte_array(3)", "", |rng| bytes(rng, 3)),
    ("fixed_len_byte_array(2)", "(FLOAT16)", |rng| {
        (rng.u16(..=0x7c00) | rng.u16(..2) << 15).to_le_bytes().into()
    }),
    ("fixed_len_byte_array(16)", "(UUID)", |rng| bytes(rng, 16)),
    ("fixed_len_byte_array(12)", "(INTERVAL)", |rng| bytes(rng, 12)),
    ("fixed_len_byte_array(16)", "(DECIMAL(38,10))", |rng| {
        (rng.i128(..) >> rng.u32(..128)).to_be_bytes().into()
    }),
    ("fixed_len_byte_array(32)", "(DECIMAL(76,0))", |rng| bytes(rng, 32)),
];

fn bytes(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

fn pick(rng: &mut Rng, texts: &[&str]) -> Vec<u8> {
    texts[rng.usize(..texts.len())].into()
}

fn int32(rng: &mut Rng) -> Vec<u8> {
    (rng.i32(..) >> rng.u32(..32)).to_le_bytes().into()
}

fn int64(rng: &mut Rng) -> Vec<u8> {
    (rng.i64(..) >> rng.u32(..64)).to_le_bytes().into()
}

fn float(rng: &mut Rng) -> f64 {
    [f64::NAN, f64::NEG_INFINITY, -0.0, 1e-300, 3.0, rng.f64()][rng.usize(..6)]
}

struct Node {
    is_optional: bool,
    shape: Shape,
}

enum Shape {
    Leaf(Leaf),
    Struct(Vec<Node>),
    List(Box<Node>),
    /// Its key and its value.
    Map(Box<[Node; 2]>),
}

impl Node {
    fn random(rng: &mut Rng, depth: usize) -> Self {
        let leaf = |rng: &mut Rng| Shape::Leaf(LEAVES[rng.usize(..LEAVES.len())]);
        let shape = match rng.usize(..if depth < 3 { 7 } else { 1 }) {
            4 => {
                Shape::Struct((0..rng.usize(1..4)).map(|_| Self::random(rng, depth + 1)).collect())
            }
            5 => Shape::List(Box::new(Self::random(rng, depth + 1))),
            6 => {
                let name: Leaf = ("binary", "(STRING)", |rng| pick(rng, &["a", "b\"", "c.d"]));
                let shape = if rng.bool() { Shape::Leaf(name) } else { leaf(rng) };
                Shape::Map(Box::new([
                    Self { is_optional: false, shape },
                    Self::random(rng, depth + 1),
                ]))
            }
            _ => leaf(rng),
        };
        Self { is_optional: rng.bool(), shape }
    }

    fn children(&self) -> &[Self] {
        match &self.shape {
            Shape::Leaf(_) => &[],
            Shape::Struct(members) => members,
            Shape::List(element) => std::slice::from_ref(element),
            Shape::Map(entry) => &**entry,
        }
    }

    fn columns(&self) -> usize {
        self.children().iter().map(Self::columns).sum::<usize>().max(1)
    }

    fn schema(&self, name: &str) -> String {
        let repetition = if self.is_optional { "optional" } else { "required" };
        let (meaning, inside) = match &self.shape {
            Shape::Leaf((physical, meaning, _)) => {
                return format!("{repetition} {physical} {name} {meaning};");
            }
            Shape::Struct(members) => {
                let named = members
                    .iter()
                    .enumerate()
                    .map(|(nth, member)| member.schema(&format!("f{nth}")));
                ("", named.collect())
            }
            Shape::List(element) => {
                ("(LIST)", format!("repeated group list {{ {} }}", element.schema("element")))
            }
            Shape::Map(entry) => {
                let (key, value) = (entry[0].schema("key"), entry[1].schema("value"));
                ("(MAP)", format!("repeated group key_value {{ {key} {value} }}"))
            }
        };
        format!("{repetition} group {name} {meaning} {{ {inside} }}")
    }

    /// Adds a random value, which is in `depth` lists, to its `columns`.
    fn fill(
        &self,
        rng: &mut Rng,
        columns: &mut [Stored],
        [mut definition, repetition, depth]: [i16; 3],
    ) {
        let mark = |columns: &mut [Stored], definition| {
            for column in columns {
                column.definitions.push(definition);
                column.repetitions.push(repetition);
            }
        };
        if self.is_optional && rng.usize(..3) == 0 {
            return mark(columns, definition);
        }
        definition += i16::from(self.is_optional);
        let entries = match self.shape {
            Shape::Leaf((.., value)) => {
                columns[0].values.push(value(rng));
                Vec::new()
            }
            Shape::Struct(_) => vec![[definition, repetition, depth]],
            _ => Vec::from_iter((0..rng.usize(..3)).map(|nth| {
                [definition + 1, if nth == 0 { repetition } else { depth + 1 }, depth + 1]
            })),
        };
        if entries.is_empty() {
            mark(columns, definition);
        }
        for levels in entries {
            let mut first = 0;
            for child in self.children() {
                child.fill(rng, &mut columns[first..first + child.columns()], levels);
                first += child.columns();
            }
        }
    }
}

fn messages(rows: usize) -> Stored {
    Stored::of(vec![json!(Dialect::OpenAi.messages(&agent_run(8, 20))).to_string(); rows])
}

/// The type and the values of each column but the transcript's own.
fn others(scratch: &Scratch, name: &str) -> Vec<(String, String, Stored)> {
    let (file, mut stored) = (tables::open(&scratch.path(name)), tables::read(&scratch.path(name)));
    let columns = file.metadata().file_metadata().schema_descr().columns().iter();
    let columns =
        columns.filter(|column| !["id", "messages"].contains(&&*column.path().parts()[0]));
    let described = columns.map(|column| {
        let kind = (column.physical_type(), column.logical_type_ref(), column.converted_type());
        let path = column.path().string();
        (path.clone(), format!("{kind:?} {}", column.type_length()), stored.remove(&path).unwrap())
    });
    described.collect()
}

#[test]
fn any_schema_and_any_values_come_back_equal() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("in")).unwrap();
    let names = Vec::from_iter((0..60).map(|seed| format!("{seed}.parquet")));
    for (seed, name) in (0..).zip(&names) {
        let rng = &mut Rng::with_seed(seed);
        let nodes = Vec::from_iter((0..8).map(|_| Node::random(rng, 0)));
        let fields = nodes.iter().enumerate().map(|(nth, node)| node.schema(&format!("c{nth}")));
        let fields = String::from_iter(fields) + MESSAGES;
        let root = Node { is_optional: false, shape: Shape::Struct(nodes) };
        let groups = [1, rng.usize(1..5)].map(|rows| {
            let mut columns = vec![Stored::default(); root.columns()];
            (0..rows).for_each(|_| root.fill(rng, &mut columns, [0; 3]));
            columns.push(messages(rows));
            columns
        });
        tables::write(
            &scratch.path(&format!("in/{name}")),
            &fields,
            &groups,
            WriterProperties::builder(),
        );
    }
    let wanted = Vec::from_iter(names.iter().map(|name| others(&scratch, &format!("in/{name}"))));
    for (name, wanted) in names.iter().zip(&wanted) {
        scratch
            .run(&[&CONVERT[..], &[&format!("in/{name}"), "-o", "rows.parquet"]].concat())
            .exits(0);
        assert_eq!(&others(&scratch, "rows.parquet"), wanted, "{name}");
    }
    scratch.run(&["compact", "in", "-o", "out", "-t600"]).exits(0);
    scratch.run(&["compact", "in", "--in-place", "-t600"]).exits(0);
    for (name, wanted) in names.iter().zip(&wanted) {
        for path in ["out", "in"].map(|folder| format!("{folder}/{name}")) {
            assert_eq!(&others(&scratch, &path), wanted, "{path}");
            assert_ne!(
                tables::read(&scratch.path(&path))["messages"].values[0],
                messages(1).values[0]
            );
        }
    }
}

#[test]
fn in_json_a_value_is_what_it_means() {
    let scratch = Scratch::new();
    let fields = "required int32 reward (DECIMAL(3,2)); required fixed_len_byte_array(2) half (FLOAT16);
        required group info { required int32 day (DATE); required int64 at (TIMESTAMP(MILLIS,true)); }";
    let columns = vec![
        Stored::of([(-75_i32).to_le_bytes()]),
        Stored::of([0x3a00_u16.to_le_bytes()]),
        Stored::of([19_849_i32.to_le_bytes()]),
        Stored::of([86_400_500_i64.to_le_bytes()]),
        messages(1),
    ];
    let fields = [fields, MESSAGES].concat();
    tables::write(&scratch.path("in.parquet"), &fields, &[columns], WriterProperties::builder());
    let line = scratch.run(&[&CONVERT[..], &["in.parquet"]].concat()).exits(0).stdout;
    let kept =
        r#""reward":-0.75,"half":0.75,"info":{"day":"2024-05-06","at":"1970-01-02T00:00:00.5Z"}}"#;
    assert!(line.trim_end().ends_with(kept), "{line}");

    let flags = ["--to=openai", "--keep-field=info.day", "-t1m", "-o", "rows.parquet"];
    scratch.run(&[&["compact", "in.parquet"][..], &flags].concat()).exits(0);
    assert_eq!(others(&scratch, "rows.parquet"), others(&scratch, "in.parquet")[2..3]);
}

/// Converts `rows`, which get messages unless they have some, to `rows.parquet`.
fn converted(rows: impl IntoIterator<Item = Value>) -> Scratch {
    let scratch = Scratch::new();
    let lines = rows.into_iter().map(|mut row| {
        let chat =
            json!([{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Yes?"}]);
        row.as_object_mut().unwrap().entry("messages").or_insert(chat);
        format!("{row}\n")
    });
    scratch.write("in.jsonl", String::from_iter(lines));
    scratch.run(&[&CONVERT[..], &["in.jsonl", "-o", "rows.parquet"]].concat()).exits(0);
    scratch
}

#[test]
fn mixed_masks_are_numbers_and_other_mixed_values_are_json() {
    let masks = [json!(0), json!(false), json!("0"), json!(true)];
    let notes = [json!(0.75), json!("0.75"), json!(u64::MAX), json!({})];
    let scratch = converted(masks.iter().zip(&notes).map(|(mask, note)| {
        let response =
            json!({"role": "assistant", "content": "Yes?", "weight": mask, "loss": mask});
        json!({"note": note, "messages": [{"role": "user", "content": "Hi."}, response]})
    }));
    let columns = tables::read(&scratch.path("rows.parquet"));
    for mask in ["weight", "loss"] {
        let values = &columns[&format!("messages.list.element.{mask}")].values;
        assert_eq!(*values, [0_i64, 0, 0, 1].map(i64::to_le_bytes));
    }
    assert_eq!(columns["note"].values, notes.map(|note| note.to_string().into_bytes()));
}

#[test]
fn keys_that_are_data_are_one_column_of_json() {
    for rows in [100, 1_200] {
        let tests = |row: usize| json!({format!("test_{row}"): "passed"});
        let scratch =
            converted((0..rows).map(|row| json!({"info": {"reward": row, "tests": tests(row)}})));
        let columns = others(&scratch, "rows.parquet");
        let [(reward, ..), (_, kind, stored)] = &columns[..] else {
            panic!("{} columns", columns.len())
        };
        assert_eq!(
            (&**reward, &stored.values[7]),
            ("info.reward", &tests(7).to_string().into_bytes())
        );
        assert!(kind.starts_with(&format!(
            "({:?}, {:?}",
            Physical::BYTE_ARRAY,
            Some(LogicalType::Json)
        )));
    }
}

#[test]
fn a_path_is_kept_and_a_name_that_no_row_has_is_a_warning() {
    let info = json!({"reward": 1, "log": "long", "deep": {"cost": 2}});
    let scratch =
        converted([json!({"a.b": 3}), json!({"info": info}), json!({"info": info.to_string()})]);
    let names = ["info.reward", "info.deep.cost", "a.b", "rewrd", "info.rewrd"];
    let flags = names.map(|name| format!("--keep-field={name}"));
    let mut args = vec!["compact", "in.jsonl", "--to=openai", "-t1m", "-o", "out.jsonl"];
    args.extend(flags.iter().map(String::as_str));
    let said = scratch.run(&args).exits(0).stderr;
    let (rows, kept) = (scratch.json_lines("out.jsonl"), json!({"reward": 1, "deep": {"cost": 2}}));
    assert_eq!([&rows[0]["a.b"], &rows[1]["info"], &rows[2]["info"]], [&json!(3), &kept, &kept]);
    let is_named = names.map(|name| said.contains(&format!("warning: --keep-field {name} ")));
    assert_eq!(is_named, [false, false, false, true, true], "{said}");
}

#[test]
fn a_list_of_fixed_size_whose_length_changes_becomes_a_plain_one() {
    let scratch = Scratch::new();
    let list = |name: &str| {
        format!(
            "required group {name} (LIST) {{ repeated group list {{ required binary element (JSON); }} }}"
        )
    };
    let texts =
        Vec::from_iter(Dialect::OpenAi.messages(&agent_run(30, 20)).iter().map(Value::to_string));
    let mut column = Stored { definitions: vec![1; texts.len()], ..Stored::of(&texts) };
    column.repetitions[1..].fill(1);
    let element = Arc::new(Field::new("element", DataType::Utf8, false));
    let fixed = DataType::FixedSizeList(element.clone(), texts.len() as i32);
    let schema = Schema::new(
        ["copy", "messages"].map(|name| Field::new(name, fixed.clone(), false)).to_vec(),
    );
    let (path, fields) = (scratch.path("in.parquet"), list("copy") + &list("messages"));
    tables::write(
        &path,
        &fields,
        &[vec![column.clone(), column]],
        tables::with_arrow(&schema, &[]),
    );
    scratch.run(&["compact", "in.parquet", "--in-place", "-t600"]).exits(0);
    let after = tables::arrow_schema(tables::open(&path).metadata());
    assert_eq!(
        [after.field(0).data_type(), after.field(1).data_type()],
        [&fixed, &DataType::List(element)]
    );
}

#[test]
fn a_dictionary_keeps_its_order_and_sorted_groups_stay_apart() {
    let scratch = Scratch::new();
    let level = Field::new_dictionary("level", DataType::Int8, DataType::Utf8, false);
    let schema = Schema::new(vec![
        Field::new("rank", DataType::Int32, false),
        level.with_dict_is_ordered(true),
        Field::new("messages", DataType::Utf8, false),
    ]);
    let sorting = vec![SortingColumn { column_idx: 0, descending: false, nulls_first: false }];
    let group = |levels: [&str; 3]| {
        vec![Stored::of([1, 2, 3].map(i32::to_le_bytes)), Stored::of(levels), messages(3)]
    };
    let mut groups = [group(["low", "mid", "high"]), group(["high", "high", "low"])];
    // The first row is rejected, and so no longer gives the order.
    groups[0][2].values[0] = b"[1".into();
    let fields = format!("required int32 rank; required binary level (STRING); {MESSAGES}");
    let settings = tables::with_arrow(&schema, &[]).set_sorting_columns(Some(sorting.clone()));
    tables::write(&scratch.path("in.parquet"), &fields, &groups, settings);
    scratch.run(&["compact", "in.parquet", "-o", "out.parquet", "-t600", "--rejects=bad"]).exits(0);

    let file = tables::open(&scratch.path("out.parquet"));
    for (index, rows) in [2, 3].into_iter().enumerate() {
        let group = file.get_row_group(index).unwrap();
        assert_eq!(
            (group.metadata().num_rows(), group.metadata().sorting_columns()),
            (rows, Some(&sorting))
        );
        let page = group.get_column_page_reader(1).unwrap().get_next_page().unwrap().unwrap();
        assert_eq!(&page.buffer()[..], b"\x03\0\0\0low\x03\0\0\0mid\x04\0\0\0high");
    }
    let levels = Stored::of(["mid", "high", "high", "high", "low"]);
    assert_eq!(tables::read(&scratch.path("out.parquet"))["level"], levels);
}
