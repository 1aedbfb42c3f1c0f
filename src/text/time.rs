//! Times and durations, as people and logs write them.

use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, Unit, civil};

/// As seconds, a number this large would be past the year 5000.
const LEAST_MILLISECONDS: f64 = 1e11;

/// Reads RFC 3339, the same with no offset as local time, or Unix seconds or milliseconds.
pub(crate) fn parse_time(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    if let Ok(number) = text.parse::<f64>() {
        let milliseconds = if number < LEAST_MILLISECONDS { number * 1e3 } else { number };
        // Logs write 0 for a time that they do not know.
        return Timestamp::from_millisecond(milliseconds as i64).ok().filter(|_| number > 0.0);
    }
    let local = || TimeZone::system().to_timestamp(text.parse::<civil::DateTime>().ok()?).ok();
    text.parse().ok().or_else(local)
}

/// The day of a time that [`parse_time`] reads: as it is written, or in UTC if it is a number.
pub(crate) fn parse_day(text: &str) -> Option<civil::Date> {
    let written =
        text.get(..10).filter(|start| start.contains('-')).and_then(|start| start.parse().ok());
    written.or_else(|| parse_time(text).map(day_of))
}

/// The day of `time` in UTC, which is the same on every machine.
pub(crate) fn day_of(time: Timestamp) -> civil::Date {
    TimeZone::UTC.to_datetime(time).date()
}

/// Reads `90`, `30m`, `1h30m` or `1d` as seconds.
pub(crate) fn parse_seconds(text: &str) -> Result<u64, String> {
    let of_span = || {
        let span: Span = text.trim().parse().ok()?;
        let seconds = span.total((Unit::Second, SpanRelativeTo::days_are_24_hours())).ok()?;
        (seconds >= 0.0).then(|| seconds.ceil() as u64)
    };
    let seconds = text.trim().parse().ok().or_else(of_span);
    // A config file holds signed integers.
    seconds
        .filter(|&seconds| i64::try_from(seconds).is_ok())
        .ok_or_else(|| format!("{text:?} is not a duration; write it as 90s, 30m, 2h or 1d"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_moment_in_each_spelling() {
        let spellings =
            ["2026-01-01T02:00:00+02:00", "1767225600", "1767225600.0", "1767225600000"];
        assert_eq!(spellings.map(parse_time), ["2026-01-01T00:00:00Z".parse().ok(); 4]);
        assert_eq!(["0", "-5", "nan", "inf", "1e300", "noon", ""].map(parse_time), [None; 7]);
    }

    #[test]
    fn durations_are_seconds() {
        let seconds = ["90", "30m", "1h30m", "1d", "0"].map(|text| parse_seconds(text).unwrap());
        assert_eq!(seconds, [90, 1_800, 5_400, 86_400, 0]);
        assert!(["-5m", "1 month", "soon", ""].iter().all(|text| parse_seconds(text).is_err()));
    }
}
