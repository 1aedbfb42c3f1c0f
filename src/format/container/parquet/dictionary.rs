//! Ordered dictionaries, such as pandas' ordered categories. Their order is that of the dictionary
//! page, which the crate's writer would make anew from the rows, so these pages are written here.

use std::collections::BTreeMap;
use std::fs::File;

use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use rustc_hash::FxHashMap;

use super::column::Column;

/// By the path of a column, the entries of its dictionary.
pub(super) type Dictionaries = BTreeMap<Vec<String>, Dictionary>;

/// Each entry with its index.
#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary(FxHashMap<Vec<u8>, u32>);

impl Dictionary {
    /// That of one column of `file`, from all of its row groups.
    pub fn read(file: &SerializedFileReader<File>, column: usize) -> Result<Self> {
        let mut dictionary = Self::default();
        for group in 0..file.num_row_groups() {
            let page =
                file.get_row_group(group)?.get_column_page_reader(column)?.get_next_page()?;
            let Some(Page::DictionaryPage { buf, .. }) = page else { continue };
            let mut rest = &buf[..];
            while let Some((length, after)) = rest.split_first_chunk()
                && let Some((entry, after)) =
                    after.split_at_checked(u32::from_le_bytes(*length) as usize)
            {
                dictionary.index_of(entry);
                rest = after;
            }
        }
        Ok(dictionary)
    }

    pub fn can_order(column: &ColumnDescPtr) -> bool {
        column.physical_type() == Physical::BYTE_ARRAY
    }

    pub fn entries(&self) -> Vec<&[u8]> {
        let mut entries = Vec::from_iter(&self.0);
        entries.sort_by_key(|(_, index)| **index);
        entries.into_iter().map(|(entry, _)| &entry[..]).collect()
    }

    /// A new entry comes last.
    pub fn index_of(&mut self, entry: &[u8]) -> u32 {
        if let Some(&index) = self.0.get(entry) {
            return index;
        }
        let index = self.0.len() as u32;
        self.0.insert(entry.to_vec(), index);
        index
    }

    /// The pages of `column`, which has this many `rows`. Indices are small, so nothing is compressed.
    pub fn chunk(
        &mut self,
        column: &Column,
        about: &ColumnDescPtr,
        rows: usize,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let indices =
            Vec::from_iter(column.byte_arrays().iter().map(|value| self.index_of(value.data())));
        let mut data = Vec::new();
        for (levels, most) in [
            (&column.repetitions, about.max_rep_level()),
            (&column.definitions, about.max_def_level()),
        ] {
            if most > 0 {
                let levels = Vec::from_iter(levels.iter().map(|&level| level as u32));
                add_with_length(&mut data, &runs(&levels, bits_of(most as u32)));
            }
        }
        let bits = bits_of(self.0.len().saturating_sub(1) as u32);
        data.push(bits as u8);
        data.extend(runs(&indices, bits));
        let mut entries = Vec::new();
        self.entries().into_iter().for_each(|entry| add_with_length(&mut entries, entry));

        let mut sink = TrackedWrite::new(Vec::new());
        let mut pages = SerializedPageWriter::new(&mut sink);
        let mut write = |page: Page| {
            let size = page.buffer().len();
            pages.write_page(CompressedPage::new(page, size))
        };
        write(Page::DictionaryPage {
            buf: entries.into(),
            num_values: self.0.len() as u32,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        })?;
        let data_page = write(Page::DataPage {
            buf: data.into(),
            num_values: column.definitions.len() as u32,
            encoding: Encoding::RLE_DICTIONARY,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;
        let bytes = sink.into_inner()?;
        let metadata = ColumnChunkMetaData::builder(about.clone())
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
            .set_num_values(column.definitions.len() as i64)
            .set_total_compressed_size(bytes.len() as i64)
            .set_total_uncompressed_size(bytes.len() as i64)
            .set_dictionary_page_offset(Some(0))
            .set_data_page_offset(data_page.offset as i64)
            .build()?;
        let closing = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows as u64,
            metadata,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok((bytes.into(), closing))
    }
}

fn bits_of(most: u32) -> usize {
    most.max(1).ilog2() as usize + 1
}

fn add_with_length(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as u32).to_le_bytes());
    out.extend(bytes);
}

/// Parquet's run-length encoding: twice the length of a run in groups of seven bits, then its value.
fn runs(values: &[u32], bits: usize) -> Vec<u8> {
    let mut out = Vec::new();
    for run in values.chunk_by(|left, right| left == right) {
        let mut header = run.len() * 2;
        while header >= 0x80 {
            out.push(header as u8 | 0x80);
            header >>= 7;
        }
        out.push(header as u8);
        out.extend(&run[0].to_le_bytes()[..bits.div_ceil(8)]);
    }
    out
}
