//! What stands in for Parquet in a build without it: there is never a table.

use std::fs::File;
use std::io::{self, Read, Write};

/// What to do about a Parquet file that was not opened as a table.
pub(crate) const ADVICE: &str = "build tcompact with its parquet feature";

#[derive(Clone, Debug)]
pub(crate) enum Table {}

pub(crate) enum TableWriter {}

pub(crate) enum Written {}

fn absent<T>() -> io::Result<T> {
    Err(io::Error::other(ADVICE))
}

impl Table {
    pub fn is_in(_: &File) -> io::Result<bool> {
        Ok(false)
    }

    pub fn open(_: File) -> io::Result<(Self, Box<dyn Read>)> {
        absent()
    }

    pub fn columns(&self) -> Vec<&str> {
        match *self {}
    }

    pub fn redact(&mut self, _: &dyn Fn(&[u8]) -> Option<Vec<u8>>) -> bool {
        match *self {}
    }

    pub fn misfit(&self, _: &[u8]) -> Option<String> {
        match *self {}
    }
}

impl TableWriter {
    pub fn new(_: Option<&Table>) -> io::Result<Self> {
        absent()
    }

    pub fn push(&mut self, _: &[u8], _: &mut dyn Write) -> io::Result<()> {
        match *self {}
    }

    pub fn expect_reading_back(&mut self) {
        match *self {}
    }

    pub fn start_input(&mut self, _: Option<&Table>, _: &[String]) -> io::Result<()> {
        match *self {}
    }

    pub fn skip_row(&mut self, _: &mut dyn Write) -> io::Result<()> {
        match *self {}
    }

    pub fn finish(self, _: &mut dyn Write) -> io::Result<Option<Written>> {
        match self {}
    }
}

impl Written {
    pub fn read_back(&self, _: File) -> io::Result<()> {
        match *self {}
    }
}
