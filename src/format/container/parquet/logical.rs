//! The types that Parquet stores as integers or bytes, spelled in JSON as what they mean: a decimal
//! as its digits, a date as `2024-05-06`. Each spelling gives back exactly the stored value.

use arrow_buffer::i256;
use half::f16;
use jiff::Timestamp;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::Int96;
use parquet::schema::types::Type;
use uuid::Uuid;

use crate::format::json::Json;

const SECOND: i128 = 1_000_000_000;
const DAY: i128 = 86_400 * SECOND;
/// From the year 1 to the year 9999, in days from 1970. Any other time is spelled as it is stored.
const DAYS: std::ops::Range<i128> = -719_162..2_932_895;
/// The Julian day on which 1970 began.
const JULIAN_EPOCH: i128 = 2_440_588;
/// The most digits that 256 bits hold.
const MOST_DIGITS: i32 = 76;

/// A `tick` is the nanoseconds that the stored number counts.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Logical {
    Decimal { scale: usize },
    Half,
    Uuid,
    Date,
    Time { tick: i128 },
    Timestamp { tick: i128, is_utc: bool },
}

impl Logical {
    pub fn of(column: &Type) -> Option<Self> {
        let tick = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1,
        };
        let info = column.get_basic_info();
        Some(match (info.logical_type_ref(), info.converted_type()) {
            (Some(LogicalType::Float16), _) => Self::Half,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (Some(LogicalType::Time(time)), _) => Self::Time { tick: tick(&time.unit) },
            (Some(LogicalType::Timestamp(time)), _) => {
                Self::Timestamp { tick: tick(&time.unit), is_utc: time.is_adjusted_to_u_t_c }
            }
            (_, ConvertedType::DECIMAL) if column.get_precision() <= MOST_DIGITS => {
                Self::Decimal { scale: column.get_scale().try_into().ok()? }
            }
            (_, ConvertedType::DATE) => Self::Date,
            (_, ConvertedType::TIME_MILLIS) => Self::Time { tick: 1_000_000 },
            (_, ConvertedType::TIME_MICROS) => Self::Time { tick: 1_000 },
            (_, ConvertedType::TIMESTAMP_MILLIS) => {
                Self::Timestamp { tick: 1_000_000, is_utc: true }
            }
            (_, ConvertedType::TIMESTAMP_MICROS) => Self::Timestamp { tick: 1_000, is_utc: true },
            _ if column.get_physical_type() == Physical::INT96 => {
                Self::Timestamp { tick: 1, is_utc: false }
            }
            _ => return None,
        })
    }

    pub fn spell_integer(self, stored: i64) -> String {
        match self {
            Self::Decimal { scale } => with_point(&stored.to_string(), scale),
            _ => self.spell_time(stored.into()).unwrap_or_else(|| stored.to_string()),
        }
    }

    pub fn parse_integer(self, json: Json<'_>) -> Option<i64> {
        match (self, json.escaped()) {
            (Self::Decimal { scale }, _) => without_point(json.0, scale)?.parse().ok(),
            (_, Some(text)) => self.parse_time(text)?.try_into().ok(),
            (_, None) => json.0.parse().ok(),
        }
    }

    /// Spark's timestamp: the nanoseconds of the day in two words, and then the Julian day.
    pub fn spell_int96(self, stored: &Int96) -> String {
        let words = stored.data();
        let of_day = i128::from(words[0]) | i128::from(words[1]) << 32;
        let ticks = (i128::from(words[2]) - JULIAN_EPOCH) * DAY + of_day;
        self.spell_time(ticks).filter(|_| of_day < DAY).unwrap_or_else(|| format!("{words:?}"))
    }

    pub fn parse_int96(self, json: Json<'_>) -> Option<Int96> {
        let words: [u32; 3] = match json.escaped() {
            None => serde_json::from_str(json.0).ok()?,
            Some(text) => {
                let ticks = self.parse_time(text)?;
                let (day, of_day) = (ticks.div_euclid(DAY) + JULIAN_EPOCH, ticks.rem_euclid(DAY));
                [of_day as u32, (of_day >> 32) as u32, day.try_into().ok()?]
            }
        };
        Some(Vec::from(words).into())
    }

    pub fn spell_bytes(self, stored: &[u8]) -> Option<String> {
        match self {
            Self::Half => Some(spell_float(f16::from_le_bytes(stored.try_into().ok()?).to_f64())),
            Self::Uuid => Some(format!("\"{}\"", Uuid::from_slice(stored).ok()?)),
            Self::Decimal { scale } => {
                let mut wide = [if stored.first() >= Some(&0x80) { 0xff } else { 0 }; 32];
                let used = &stored[stored.len().saturating_sub(32)..];
                wide[32 - used.len()..].copy_from_slice(used);
                Some(with_point(&i256::from_be_bytes(wide).to_string(), scale))
            }
            _ => None,
        }
    }

    /// `length` is that of every value, in a column that has one.
    pub fn parse_bytes(self, json: Json<'_>, length: Option<usize>) -> Option<Vec<u8>> {
        match self {
            Self::Half => {
                Some(f16::from_f64(json.0.trim_matches('"').parse().ok()?).to_le_bytes().into())
            }
            Self::Uuid => Some(Uuid::try_parse(json.escaped()?).ok()?.as_bytes().into()),
            Self::Decimal { scale } => {
                let wide = i256::from_string(&without_point(json.0, scale)?)?.to_be_bytes();
                let sign = if wide[0] >= 0x80 { 0xff } else { 0 };
                let only_repeats_sign = |pair: &&[u8]| pair[0] == sign && (pair[1] ^ sign) < 0x80;
                let least = &wide[wide.windows(2).take_while(only_repeats_sign).count()..];
                let padding = length.map_or(Some(0), |length| length.checked_sub(least.len()))?;
                Some([&vec![sign; padding], least].concat())
            }
            _ => None,
        }
    }

    fn tick(self) -> i128 {
        match self {
            Self::Time { tick } | Self::Timestamp { tick, .. } => tick,
            _ => DAY,
        }
    }

    fn spell_time(self, ticks: i128) -> Option<String> {
        let nanoseconds = ticks * self.tick();
        let day = Some(nanoseconds.div_euclid(DAY)).filter(|day| DAYS.contains(day))?;
        let whole = Timestamp::from_nanosecond(nanoseconds).ok()?.to_string();
        let local = whole.trim_end_matches('Z');
        let (date, time) = local.split_once('T')?;
        let text = match self {
            Self::Date => date,
            Self::Time { .. } if day == 0 => time,
            Self::Timestamp { is_utc: true, .. } => &whole,
            Self::Timestamp { .. } => local,
            _ => return None,
        };
        Some(format!("\"{text}\""))
    }

    fn parse_time(self, text: &str) -> Option<i128> {
        let whole = match self {
            Self::Date => format!("{text}T00:00:00Z"),
            Self::Time { .. } => format!("1970-01-01T{text}Z"),
            _ => format!("{}Z", text.trim_end_matches('Z')),
        };
        Some(whole.parse::<Timestamp>().ok()?.as_nanosecond().div_euclid(self.tick()))
    }
}

/// JSON has no number for `NaN` and infinity, so those are strings.
pub(super) fn spell_float<F: Copy + Into<f64> + std::fmt::Debug>(number: F) -> String {
    if number.into().is_finite() { format!("{number:?}") } else { format!("\"{number:?}\"") }
}

fn with_point(integer: &str, scale: usize) -> String {
    if scale == 0 {
        return integer.to_owned();
    }
    let digits = integer.trim_start_matches('-');
    let sign = &integer[..integer.len() - digits.len()];
    let padded = format!("{digits:0>width$}", width = scale + 1);
    let (whole, fraction) = padded.split_at(padded.len() - scale);
    format!("{sign}{whole}.{fraction}")
}

fn without_point(number: &str, scale: usize) -> Option<String> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    (fraction.len() <= scale).then(|| format!("{whole}{fraction:0<scale$}"))
}
