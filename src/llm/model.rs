//! A client, made fit for a batch.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::wrappers::budget::Budget;
use super::wrappers::cache::Cache;
use super::wrappers::dry_run::DryRun;
use super::wrappers::gate::Gate;
use super::wrappers::limit::Limit;
use super::wrappers::retry::with_retries;
use super::{ModelClient, ModelRequest, ModelUsage, Outcome, Tokens};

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
    cache: Option<Cache>,
    limit: Arc<Limit>,
    budget: Arc<Budget>,
    retries: usize,
    gate: Arc<Gate>,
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
        let cache = options.cache.map(|folder| Cache {
            model: client.name().to_owned(),
            folder,
            endpoint: options.endpoint,
            is_read_only: options.is_dry_run,
        });
        Self {
            client,
            cache,
            limit: Arc::new(Limit::new(options.concurrency)),
            budget: Arc::new(Budget::new(options.budget)),
            retries: options.retries,
            gate: Arc::new(Gate::new(options.outage_wait)),
            window: options.window,
            max_output_tokens: options.max_output_tokens,
            scripts: options.scripts,
        }
    }

    pub(crate) fn complete(&self, request: &ModelRequest<'_>) -> Outcome {
        match &self.cache {
            Some(cache) => cache.reply(request, || self.send(request)),
            None => self.send(request),
        }
    }

    fn send(&self, request: &ModelRequest<'_>) -> Outcome {
        let _place = self.limit.wait_for_place();
        let try_once = || self.gate.pass(|| self.call(request));
        self.budget.spend(request.expected.total(), || with_retries(self.retries, try_once))
    }

    /// Calls the client, and records on the request's meter what that cost.
    fn call(&self, request: &ModelRequest<'_>) -> Outcome {
        let result = self.client.complete(request).map(|reply| match reply.tokens {
            Some(tokens) if tokens.total() > 0 => reply,
            _ => {
                let output = request.counter.count(&reply.text);
                reply.with_tokens(request.expected.input, output)
            }
        });
        let tokens = Tokens::of(&result);
        request.meter.record(&ModelUsage {
            model: self.client.name().to_owned(),
            calls: 1,
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            ..ModelUsage::default()
        });
        result
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Model").field("name", &self.client.name()).finish_non_exhaustive()
    }
}
