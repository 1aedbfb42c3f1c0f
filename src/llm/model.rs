//! A client, made fit for a batch.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::wrappers::budget::Budgeted;
use super::wrappers::cache::Cached;
use super::wrappers::dry_run::DryRun;
use super::wrappers::gate::Gate;
use super::wrappers::limit::Limited;
use super::wrappers::metered::Metered;
use super::wrappers::retry::Retrying;
use super::{ModelClient, ModelError, ModelReply, ModelRequest};

/// How a [`Model`] uses its client.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelOptions {
    /// The model's context window. More than fits is read in chunks.
    pub window: usize,
    /// The cap on one reply, reasoning included. Default: twice the text that is asked for, and
    /// 4,096 more.
    pub max_output_tokens: Option<usize>,
    /// The most requests in flight.
    pub concurrency: usize,
    /// How often a transient failure is tried again.
    pub retries: usize,
    /// How long requests wait for an outage to end.
    pub outage_wait: Duration,
    /// The tokens, in and out, after which no more is sent. Default: no limit.
    pub budget: Option<usize>,
    /// A folder for replies. Default: none.
    pub cache: Option<PathBuf>,
    pub(crate) endpoint: String,
    pub(crate) scripts: Option<String>,
    pub(crate) is_dry_run: bool,
}

/// A [`ModelClient`] with retries, a cache, a budget and a limit on concurrency. Clones share them.
#[derive(Clone)]
pub struct Model {
    client: Arc<dyn ModelClient>,
    pub(crate) window: usize,
    pub(crate) max_output_tokens: Option<usize>,
    /// A hash of the scripts that its command runs.
    pub(crate) scripts: Option<String>,
}

impl Model {
    /// Wraps `client`. Nothing is sent until a stage asks.
    pub fn new(mut client: Arc<dyn ModelClient>, options: ModelOptions) -> Self {
        if options.is_dry_run {
            client = Arc::new(DryRun { model: client.name().to_owned() });
        }
        let gated = Gate::new(Metered(client), options.outage_wait);
        let retrying = Retrying { inner: gated, retries: options.retries };
        let inner = Limited::new(Budgeted::new(retrying, options.budget), options.concurrency);
        let client: Arc<dyn ModelClient> = match options.cache {
            Some(folder) => Arc::new(Cached {
                inner,
                folder,
                endpoint: options.endpoint,
                is_read_only: options.is_dry_run,
            }),
            None => Arc::new(inner),
        };
        Self {
            client,
            window: options.window,
            max_output_tokens: options.max_output_tokens,
            scripts: options.scripts,
        }
    }

    pub(crate) fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        self.client.complete(request)
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Model").field("name", &self.client.name()).finish_non_exhaustive()
    }
}
