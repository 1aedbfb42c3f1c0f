//! The flag that bounds a transcript's bytes, for every command that reads one.

use crate::format::MaxBytes;

#[derive(clap::Args)]
pub(in crate::cli) struct Limit {
    #[arg(help = format!("Refuse a transcript that is larger than this, after decompression [default: {}GB]", MaxBytes::default().0 as f64 / 1e9))]
    #[arg(long, value_name = "SIZE", help_heading = "Input")]
    max_bytes: Option<MaxBytes>,
}

impl Limit {
    pub fn max_bytes(&self) -> MaxBytes {
        self.max_bytes.unwrap_or_default()
    }
}
