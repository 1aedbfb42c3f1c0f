//! Builds the fast counter's tables into `OUT_DIR`, so that the program has nothing to load.
//! `layout` describes them, and is shared with the code that reads them.

#[path = "src/tokens/fast/layout.rs"]
mod layout;

use std::error::Error;
use std::path::Path;
use std::{env, fs, thread};

use layout::{CLASS_BLOCK, FILTER_WORDS, NO_RANK, PACKED_BYTES, SLOT_COUNT, TokenHash, class};
use regex_syntax::hir::{Class, HirKind};
use tiktoken_rs::CoreBPE;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=src/tokens/fast/layout.rs");
    let out_dir = env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?;
    let out_dir = Path::new(&out_dir);
    thread::scope(|scope| {
        let o200k = scope
            .spawn(|| write_vocabulary(&out_dir.join("o200k_base"), &tiktoken_rs::o200k_base()?));
        write_vocabulary(&out_dir.join("cl100k_base"), &tiktoken_rs::cl100k_base()?)?;
        write_classes(&out_dir.join("classes"))?;
        o200k.join().map_err(|_| "building the o200k_base tables panicked")?
    })
}

fn write_vocabulary(stem: &Path, encoding: &CoreBPE) -> Result<()> {
    let mut filter = vec![0; FILTER_WORDS];
    let mut slots = vec![0; SLOT_COUNT];
    let mut byte_pairs = vec![NO_RANK; 1 << 16];
    let mut spellings = Vec::new();

    // An unused id parts the ordinary tokens from the special ones. Going in order gives the most
    // common tokens the shortest probes.
    for token in (0..).map_while(|id| encoding.decode_bytes(&[id]).ok()) {
        let rank = u32::try_from(spellings.len())?;
        if rank >= NO_RANK || token.len() > layout::LONGEST_TOKEN {
            return Err(format!("token {token:?} does not fit the table layout").into());
        }
        spellings.push(u8::try_from(token.len())?);
        spellings.extend_from_slice(&token);
        match token[..] {
            [_] => {}
            [first, second] => byte_pairs[layout::byte_pair_index(first, second)] = rank,
            _ => {
                let hash = TokenHash::of(&token);
                filter[hash.filter_word()] |= hash.filter_bits();
                let mut slot = hash.first_slot();
                while slots[slot] != 0 {
                    slot = (slot + 1) % SLOT_COUNT;
                }
                slots[slot] = hash.tag() | rank;
            }
        }
    }
    // Lets the last spelling be read in one load, like the others.
    spellings.extend_from_slice(&[0; PACKED_BYTES]);

    for (name, table) in [("filter", filter), ("slots", slots), ("byte_pairs", byte_pairs)] {
        let words: Vec<[u8; 4]> = table.into_iter().map(u32::to_le_bytes).collect();
        fs::write(stem.with_extension(name), words.as_flattened())?;
    }
    Ok(fs::write(stem.with_extension("spellings"), spellings)?)
}

/// Takes its Unicode data from regex-syntax, as tiktoken-rs does, so that the two agree.
fn write_classes(stem: &Path) -> Result<()> {
    let mut classes = vec![class::SYMBOL; char::MAX as usize + 1];
    for (pattern, flags) in [
        (r"[\p{Lu}\p{Lt}]", class::LETTER | class::UPPER),
        (r"\p{Ll}", class::LETTER | class::LOWER),
        (r"[\p{Lm}\p{Lo}]", class::LETTER | class::UPPER | class::LOWER),
        (r"\p{M}", class::SYMBOL | class::UPPER | class::LOWER),
        (r"\p{N}", class::NUMBER),
        (r"\s", class::BLANK),
        (r"[\r\n]", class::NEWLINE),
    ] {
        let HirKind::Class(Class::Unicode(set)) = regex_syntax::parse(pattern)?.into_kind() else {
            return Err(format!("{pattern} is not a character class").into());
        };
        for range in set.ranges() {
            classes[range.start() as usize..=range.end() as usize].fill(flags);
        }
    }

    let mut blocks: Vec<&[u8]> = Vec::new();
    let mut index = Vec::new();
    for block in classes.chunks(CLASS_BLOCK) {
        let number = blocks.iter().position(|known| *known == block).unwrap_or_else(|| {
            blocks.push(block);
            blocks.len() - 1
        });
        index.push(u8::try_from(number)?);
    }
    fs::write(stem.with_extension("index"), index)?;
    fs::write(stem.with_extension("blocks"), blocks.concat())?;
    Ok(())
}
