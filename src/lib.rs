//! Shrinks LLM conversation transcripts to a token budget, and writes them back in the format
//! they came in, with a report of what was done.
//!
//! An [`Engine`] holds a [`CompactionConfig`] and a chain of stages, and compacts one transcript
//! a call, from any number of threads:
//!
//! ```
//! use tcompact::{CompactionConfig, Engine, Status, Target};
//!
//! let log = "Compiling one more crate\\n".repeat(2_000);
//! let row = format!(
//!     r#"{{"messages":[
//!         {{"role":"user","content":"Does it build?"}},
//!         {{"role":"assistant","tool_calls":[{{"id":"c1","function":{{"name":"build","arguments":"{{}}"}}}}]}},
//!         {{"role":"tool","tool_call_id":"c1","content":"{log}"}},
//!         {{"role":"assistant","content":"It does."}}]}}"#
//! );
//!
//! let mut config = CompactionConfig::default();
//! config.target = Some(Target::Tokens(500));
//! let outcome = Engine::new(config)?.compact(row.as_bytes())?;
//!
//! assert_eq!(outcome.report.status, Status::Compacted);
//! assert!(outcome.report.tokens_after <= 500);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A program can bring a whole strategy, as a [`ContextCompactor`], or only the text of a block,
//! as a [`Summarizer`]. [`Engine::compact_messages`] takes its own [`Message`]s, with no format
//! involved. With the feature `files`, a `Batch` runs over files and folders. With
//! `default-features = false` the crate has none of the command line's dependencies.

// A build without the command line has code that only the command line calls.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "files")]
mod agents;
#[cfg(feature = "files")]
mod archive;
#[cfg(feature = "files")]
mod batch;
mod chain;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod config;
mod convert;
mod engine;
#[cfg(feature = "cli")]
mod eval;
mod format;
#[cfg_attr(not(feature = "files"), path = "fs/decoding.rs")]
mod fs;
#[cfg(feature = "cli")]
mod inspect;
mod llm;
mod policy;
#[cfg(feature = "python")]
mod python;
mod recall;
#[cfg(feature = "cli")]
mod simulate;
mod stage;
#[cfg(all(test, feature = "studies"))]
#[path = "../benches/studies/mod.rs"]
mod studies;
mod text;
mod tokens;
mod transcript;
#[cfg(feature = "cli")]
mod watch;

#[cfg(feature = "files")]
pub use self::{
    agents::{SessionError, find_session},
    archive::{Recall, Recalled, Restore, RestoredFile},
    batch::{Batch, Output},
    fs::BatchError,
};

pub use chain::{
    ChainBuilder, ChainReport, CompactionOutcome, Context, ContextCompactor, Conversion,
    ConvertedRow, FallbackCompactor, FallbackConfig, FatalError, StageError, StageOutcome, Status,
    TerminalCapture, TruncatingCompactor,
};
pub use config::{Arguments, CompactionConfig, ConfigError, Scope, Target, Trigger};
pub use engine::{Engine, Finding, RowOptions};
pub use format::{Format, LogLines, ReadError};
pub use llm::{
    Model, ModelClient, ModelError, ModelErrorKind, ModelOptions, ModelReply, ModelRequest,
    ModelUsage, Provider,
};
pub use policy::Tier;
pub use recall::{Lookup, RecallError, recall, recall_tool_schema};
pub use stage::{
    Excerpt, ExtractiveCompactor, MaskingCompactor, OutlineSummarizer, QaSummarizer,
    StructuredSummarizer, Summarizer, SummaryStage,
};
pub use tokens::{TokenCounter, TokenizerError, ToolOverhead, load_counter};
pub use transcript::{
    Edit, EditAction, Message, Part, PartId, PartKind, Plan, PlanError, Purpose, Role, Transcript,
    Turn,
};

#[cfg(all(doctest, feature = "files"))]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
