//! Posting JSON to an endpoint, with a key that goes nowhere else.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::http::{HeaderValue, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy, Timeout};

use super::response::Response;
use super::{Endpoint, MOST_REPLY_BYTES};
use crate::llm::{ModelError, ModelErrorKind, ModelReply, ModelRequest, Tokens};

pub(super) const BEARER: (&str, &str) = ("authorization", "Bearer ");
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A shorter key is a placeholder such as `ollama`, which a summary may hold by chance.
const SHORTEST_SECRET: usize = 12;

/// What differs between providers, apart from the bodies.
pub(super) struct Api {
    pub base_url: &'static str,
    pub base_url_env: &'static str,
    /// The path of requests, given that of the base URL.
    pub path: fn(&str) -> String,
    pub key_env: &'static str,
    /// The header's name, and what stands before the key.
    pub key_header: (&'static str, &'static str),
    pub headers: &'static [(&'static str, &'static str)],
    /// The variable of a bearer token that may stand in for the key, as gateways want.
    pub token_env: Option<&'static str>,
}

pub(super) struct Http {
    pub url: String,
    /// The host and port. Messages show no more, since a path or a query may hold a secret.
    pub host: String,
    api: &'static Api,
    /// Where the key comes from, worded for a message.
    pub key_source: &'static str,
    key: Option<String>,
    token: Option<String>,
    needs_key: bool,
    timeout: Duration,
    agent: Agent,
}

impl Http {
    pub fn new(endpoint: &Endpoint<'_>, api: &'static Api) -> Result<Self, String> {
        let base_url = endpoint.base_url.map(str::to_owned).or_else(|| env(api.base_url_env));
        let uri = base_url.as_deref().unwrap_or(api.base_url).parse::<Uri>().ok();
        let parts = uri.as_ref().and_then(|uri| Some((uri, uri.scheme_str()?, uri.authority()?)));
        let Some((uri, scheme @ ("http" | "https"), host)) = parts else {
            return Err(format!(
                "base_url (--base-url, or {}) must be a URL such as http://127.0.0.1:8080/v1",
                api.base_url_env
            ));
        };
        if host.as_str().contains('@') {
            return Err("base_url (--base-url) must hold no password; use --api-key-env".to_owned());
        }
        let path = (api.path)(uri.path().trim_end_matches('/'));
        let query = uri.query().map_or(String::new(), |query| format!("?{query}"));
        let key = env(endpoint.api_key_env.unwrap_or(api.key_env));
        let mut token = None;
        let mut key_source = api.key_env;
        if endpoint.api_key_env.is_some() {
            // What was given as a name may be the key itself, by mistake.
            key_source = "the variable that --api-key-env names";
        } else if let Some(name) = api.token_env {
            token = env(name);
            if key.is_none() && token.is_some() {
                key_source = name;
            }
        }
        Ok(Self {
            url: format!("{scheme}://{host}{path}{query}"),
            host: host.to_string(),
            api,
            key_source,
            key,
            token,
            needs_key: base_url.is_none() || endpoint.api_key_env.is_some(),
            timeout: endpoint.timeout,
            agent: agent(host.host(), endpoint.timeout),
        })
    }

    /// Whatever the server answers to `body`.
    pub fn post(&self, body: &Value) -> Result<Response, ModelError> {
        let mut post = self.agent.post(&self.url).content_type("application/json");
        for &(name, value) in self.api.headers {
            post = post.header(name, value);
        }
        for (name, value) in self.key_headers()? {
            post = post.header(name, value);
        }
        let response = post.send(body.to_string()).map_err(|error| self.broken(&error))?;
        let (head, mut body) = response.into_parts();
        let bytes = match body.with_config().limit(MOST_REPLY_BYTES as u64).read_to_vec() {
            Err(error) if head.status.is_success() => return Err(self.broken(&error)),
            bytes => bytes.unwrap_or_default(),
        };
        Ok(Response::new(head.status.as_u16(), head.headers, &bytes))
    }

    /// The outcome of a call that cost `tokens`, whether or not its `text` can be used.
    pub fn reply(
        &self,
        request: &ModelRequest<'_>,
        text: Result<String, ModelError>,
        tokens: Option<Tokens>,
    ) -> Result<ModelReply, ModelError> {
        let mut secrets = self.secrets().filter(|key| key.len() >= SHORTEST_SECRET);
        let error = match text {
            Ok(_) if tokens.is_some_and(|read| was_cut(request.expected.input, read.input)) => {
                ModelError::new(
                    ModelErrorKind::Overflow,
                    "the server read only part of the request",
                )
            }
            Ok(text) if secrets.all(|key| !text.contains(key)) => {
                return Ok(ModelReply { text, tokens });
            }
            Ok(_) => ModelError::new(ModelErrorKind::Failed, "the reply holds the API key"),
            Err(error) => error,
        };
        Err(ModelError { tokens: tokens.or(Some(request.expected)), ..error })
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.key.iter().chain(&self.token).map(String::as_str)
    }

    fn key_headers(&self) -> Result<Vec<(&'static str, HeaderValue)>, ModelError> {
        let fatal = |problem: &str| {
            let cause = format!("{} {problem}; set it to the API key", self.key_source);
            ModelError::new(ModelErrorKind::Fatal, cause)
        };
        if self.needs_key && self.secrets().next().is_none() {
            return Err(fatal("is not set"));
        }
        let mut headers = Vec::new();
        for (secret, (name, opening)) in [(&self.key, self.api.key_header), (&self.token, BEARER)] {
            let Some(secret) = secret else { continue };
            let mut value = match HeaderValue::try_from([opening, secret].concat()) {
                Ok(value) if secret.is_ascii() => value,
                _ => return Err(fatal("has a character that no header may hold")),
            };
            value.set_sensitive(true);
            headers.push((name, value));
        }
        Ok(headers)
    }

    /// The error for an exchange that gave no whole response.
    fn broken(&self, error: &ureq::Error) -> ModelError {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
        let transient = |cause: &str| ModelError::new(ModelErrorKind::Transient, cause);
        let unreachable = |cause: &dyn std::fmt::Display| {
            let cause = format!("cannot connect to {}: {cause}", self.host);
            ModelError::new(ModelErrorKind::Unreachable, cause)
        };
        match error {
            ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => unreachable(&"timed out"),
            ureq::Error::Timeout(_) => {
                transient(&format!("no reply within {:?} (--llm-timeout)", self.timeout))
            }
            ureq::Error::Io(error) => match error.kind() {
                BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof => {
                    transient("the connection was lost")
                }
                _ => unreachable(error),
            },
            ureq::Error::HostNotFound
            | ureq::Error::ConnectionFailed
            | ureq::Error::ConnectProxyFailed(_)
            | ureq::Error::Tls(_)
            | ureq::Error::Rustls(_) => unreachable(error),
            ureq::Error::BodyExceedsLimit(_) => {
                ModelError::new(ModelErrorKind::Failed, "the reply is too large to read")
            }
            // The library's own message may quote what the server sent.
            _ => transient("the reply is not valid HTTP"),
        }
    }
}

/// Whether a server that was `sent` so many tokens by our count, and `read` so many by its own,
/// cut the request to its window, as Ollama does without an error. No two tokenizers differ by
/// half, and a count that lands on a power of two is a window.
fn was_cut(sent: usize, read: usize) -> bool {
    const SMALLEST_WINDOW: usize = 2_000;
    let is_a_window = (read.saturating_sub(2)..=read.saturating_add(2)).any(usize::is_power_of_two);
    read >= SMALLEST_WINDOW && (read < sent / 2 || (read < sent && is_a_window))
}

fn agent(host: &str, timeout: Duration) -> Agent {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    let is_local = host == "localhost" || address.is_ok_and(|address| address.is_loopback());
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is small to build")]
    let crypto = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crypto));
    let config = Agent::config_builder()
        .tls_config(tls.build())
        // What is meant for this machine must not leave it through a proxy.
        .proxy(Proxy::try_from_env().filter(|_| !is_local))
        // A redirect would take the key and the transcript to a place that the user did not name.
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("tcompact/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(timeout))
        .max_idle_connections(256)
        .max_idle_connections_per_host(256);
    config.build().into()
}

fn env(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    Some(value).filter(|value| !value.is_empty())
}
