//! Values that are lengths of time.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// A number of seconds, or a time with its unit.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| with_unit(text)).ok_or("it is a number of seconds, or a time such as 30m or 2h")
}

/// A [`duration`] that something may take.
pub(crate) fn time_limit(text: &str) -> Result<Duration, &'static str> {
    let limit = duration(text).ok().filter(|limit| !limit.is_zero() && *limit <= WEEK);
    limit.ok_or("it is a number of seconds or a time such as 5m, above 0 and at most a week")
}

/// The unit is required, since someone who writes `--grace 7` does not mean seconds.
pub(crate) fn grace_period(text: &str) -> Result<Duration, &'static str> {
    let period = if text == "0" { Some(Duration::ZERO) } else { with_unit(text) };
    period.ok_or("give a time with its unit, such as 90m, 36h or 7d, or 0")
}

fn with_unit(text: &str) -> Option<Duration> {
    text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_reads_a_time_alike() {
        for (text, millis) in
            [("90s", 90_000), ("0.5s", 500), ("5m", 300_000), ("1h30m", 5_400_000), ("2d", 172_800_000)]
        {
            let read = [duration, time_limit, grace_period].map(|parse| parse(text));
            assert_eq!(read, [Ok(Duration::from_millis(millis)); 3], "{text}");
        }
        assert_eq!(time_limit("1.5"), Ok(Duration::from_millis(1500)));
        assert!([time_limit("0"), time_limit("8d"), duration("-1"), grace_period("7")].iter().all(Result::is_err));
    }
}
