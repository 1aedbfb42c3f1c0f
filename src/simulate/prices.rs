//! What a token costs: by the genai-prices table, or as the user says. A price is never guessed.

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use genai_prices::{ErrorKind, PriceRequest, Usage, UsageKey};
use jiff::Timestamp;
use rustc_hash::FxHashMap;

const MILLION: f64 = 1e6;
/// The sizes between which long-prompt tiers are looked for.
const SIZES: [usize; 2] = [1_000, 2_000_000];
const MOST_TIERS: usize = 8;
/// Prices change by the date, and some by the time of day.
const SECONDS_OF_ONE_PRICE: i64 = 30 * 60;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rates {
    pub(super) read: f64,
    /// What is not read from the cache is written to it.
    pub(super) write: f64,
    pub(super) write_for_an_hour: f64,
    pub(super) input: f64,
    pub(super) output: f64,
}

/// The rates of one model, each after the smallest request that it is for.
type Tiers = Arc<[(usize, Rates)]>;

pub(crate) struct Prices {
    source: PriceSource,
    now: Timestamp,
    /// The table is slow to ask, so it is asked once for each model and time.
    known: Mutex<FxHashMap<(String, i64), Option<Tiers>>>,
}

enum PriceSource {
    OwnModel,
    Model(String),
    Given(Rates),
}

impl Rates {
    /// The usual multiples of a token that is not cached, for when a price is not known.
    pub(super) const RELATIVE: Self =
        Self { input: 1.0, read: 0.1, write: 1.25, write_for_an_hour: 2.0, output: 0.0 };

    /// The cost of `tokens` at the `rate`, which is one of these.
    pub(super) fn cost(tokens: usize, rate: f64) -> f64 {
        tokens as f64 * rate / MILLION
    }
}

impl FromStr for Rates {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let refusal = || {
            format!(
                "{text:?} is no list of prices; write dollars for a million tokens, as in \
                 input=3,output=15,read=0.3,write=3.75"
            )
        };
        let mut given = FxHashMap::default();
        for pair in text.split(',') {
            let (key, value) = pair.split_once('=').ok_or_else(refusal)?;
            let value: f64 = value.trim().parse().map_err(|_| refusal())?;
            let is_known = ["input", "output", "read", "write"].contains(&key.trim());
            if !is_known || !(0.0..MILLION).contains(&value) {
                return Err(refusal());
            }
            given.insert(key.trim(), value);
        }
        let input = *given.get("input").ok_or_else(refusal)?;
        let or = |key: &str, default: f64| given.get(key).copied().unwrap_or(default);
        let write = or("write", input);
        Ok(Self {
            input,
            output: or("output", 0.0),
            read: or("read", input),
            write,
            write_for_an_hour: write,
        })
    }
}

impl Prices {
    /// `price` is a model's name or a list of rates, for every request. Requests with no time are
    /// priced as of `now`.
    pub fn new(price: Option<&str>, now: Timestamp) -> Result<Self, String> {
        let source = match price {
            None => PriceSource::OwnModel,
            Some(rates) if rates.contains('=') => PriceSource::Given(rates.parse()?),
            Some(model) if rates_at(model, now, SIZES[0]).is_some() => {
                PriceSource::Model(model.to_owned())
            }
            Some(model) => {
                return Err(format!(
                    "no price is known for {model:?}; give dollars for a million tokens, as in \
                     input=3,output=15,read=0.3,write=3.75"
                ));
            }
        };
        Ok(Self { source, now, known: Mutex::default() })
    }

    /// The model whose prices and cache a request to `own` is reckoned by.
    pub(super) fn model<'m>(&'m self, own: Option<&'m str>) -> Option<&'m str> {
        match &self.source {
            PriceSource::Model(model) => Some(model),
            _ => own,
        }
    }

    /// The rates for a request of `size` tokens that the agent sent to `model`.
    pub(super) fn of_request(
        &self,
        model: Option<&str>,
        time: Option<Timestamp>,
        size: usize,
    ) -> Option<Rates> {
        match &self.source {
            PriceSource::Given(rates) => Some(*rates),
            // Whoever names a model asks what it would cost now.
            PriceSource::Model(model) => self.listed(model, None, size),
            PriceSource::OwnModel => self.listed(model?, time, size),
        }
    }

    /// The table's rates for `model`.
    pub(super) fn listed(
        &self,
        model: &str,
        time: Option<Timestamp>,
        size: usize,
    ) -> Option<Rates> {
        let period = time.unwrap_or(self.now).as_second() / SECONDS_OF_ONE_PRICE;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let tiers = known.entry((model.to_owned(), period)).or_insert_with(|| {
            tiers_of(model, Timestamp::from_second(period * SECONDS_OF_ONE_PRICE).ok()?)
        });
        let tier = tiers.as_ref()?.iter().rfind(|(smallest, _)| *smallest <= size);
        tier.map(|(_, rates)| *rates)
    }
}

/// The table only prices whole requests, so each tier's start is found by bisection.
fn tiers_of(model: &str, time: Timestamp) -> Option<Tiers> {
    let [mut smallest, largest] = SIZES;
    let input_at = |size: usize| {
        let [input, _] = price_of(model, time, size, &[])?;
        Some(rounded(input, size))
    };
    let mut tiers = vec![(0, rates_at(model, time, smallest)?)];
    while input_at(smallest) != input_at(largest) {
        let rate = input_at(smallest);
        let mut first_other = largest;
        while first_other - smallest > 1 {
            let middle = smallest.midpoint(first_other);
            if input_at(middle) == rate {
                smallest = middle;
            } else {
                first_other = middle;
            }
        }
        smallest = first_other;
        tiers.push((smallest, rates_at(model, time, smallest)?));
        // A fee for each request would make every size a tier.
        if tiers.len() > MOST_TIERS {
            break;
        }
    }
    Some(tiers.into())
}

fn rates_at(model: &str, time: Timestamp, size: usize) -> Option<Rates> {
    let rate_with = |keys: &[UsageKey]| Some(rounded(price_of(model, time, size, keys)?[0], size));
    let [input, output] = price_of(model, time, size, &[UsageKey::OUTPUT_TOKENS])?;
    // The table has models whose price it does not know.
    if input == 0.0 {
        return None;
    }
    Some(Rates {
        input: rounded(input, size),
        output: rounded(output, size),
        read: rate_with(&[UsageKey::CACHE_READ_TOKENS])?,
        write: rate_with(&[UsageKey::CACHE_WRITE_TOKENS])?,
        write_for_an_hour: rate_with(&[
            UsageKey::CACHE_WRITE_TOKENS,
            UsageKey::CACHE_WRITE_1H_TOKENS,
        ])?,
    })
}

/// The price of the input and of the output, for `size` tokens of input and as many of each of `keys`.
fn price_of(model: &str, time: Timestamp, size: usize, keys: &[UsageKey]) -> Option<[f64; 2]> {
    let mut usage = Usage::from([(UsageKey::INPUT_TOKENS, size as f64)]);
    for key in keys {
        usage.insert(key.clone(), size as f64);
    }
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().ok()?);
    // A gateway puts the provider before the name, and may put its own name before that.
    let mut name = model;
    let price = loop {
        let request = |name| PriceRequest::new(name, &usage).with_timestamp(time);
        let Some((provider, rest)) = name.split_once('/') else {
            break genai_prices::calculate(&request(name)).ok()?;
        };
        match genai_prices::calculate(&request(rest).with_provider_id(provider)) {
            Err(error) if error.kind() == ErrorKind::ProviderNotFound => name = rest,
            price => break price.ok()?,
        }
    };
    Some([price.input_price, price.output_price])
}

/// The rate at which `size` tokens cost `price`, without the noise of the division.
fn rounded(price: f64, size: usize) -> f64 {
    (price * MILLION / size as f64 * MILLION).round() / MILLION
}
