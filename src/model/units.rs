//! Times and sizes as people write them.

use super::time::{DAY, HOUR, LONGEST_RUN, MINUTE, Millis, SECOND};

pub const MEGABYTE: f64 = 1024.0 * 1024.0;
/// 1024T.
pub const MAX_BYTES: u64 = 1 << 50;

/// Reads `250ms`, `1h30m` or a number of seconds, in milliseconds.
pub fn parse_time(text: &str) -> Result<Millis, String> {
    let text = text.trim().to_lowercase();
    let millis = text.parse::<f64>().map(|seconds| seconds * 1000.0).ok().or_else(|| sum_of_terms(&text));
    match millis.filter(|millis| !millis.is_nan()) {
        None => Err("write a time such as 250ms, 15s, 1h30m or 1d, or a number of seconds".into()),
        Some(millis) if millis < 0.0 => Err("a time cannot be negative".into()),
        Some(millis) if millis > LONGEST_RUN as f64 => Err("a time may be at most ten years".into()),
        Some(millis) if millis > 0.0 && millis < 0.5 => Err("the clock counts milliseconds, so write 0 or 1ms".into()),
        Some(millis) => Ok(millis.round() as Millis),
    }
}

fn sum_of_terms(text: &str) -> Option<f64> {
    let (sign, mut rest) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let mut total = None;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, after) = after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let unit = match unit {
            "ms" | "msec" | "millisecond" | "milliseconds" => 1,
            "s" | "sec" | "secs" | "second" | "seconds" => SECOND,
            "m" | "min" | "mins" | "minute" | "minutes" => MINUTE,
            "h" | "hr" | "hrs" | "hour" | "hours" => HOUR,
            "d" | "day" | "days" => DAY,
            _ => return None,
        };
        let number = number.trim().parse::<f64>().ok().filter(|number| number.is_sign_positive())?;
        *total.get_or_insert(0.0) += sign * number * unit as f64;
        rest = after.trim_start();
    }
    total
}

/// Reads `512M`, `4 GiB` or a number of MB, in bytes. Every unit is binary, as in YARN.
pub fn parse_bytes(text: &str) -> Result<f64, String> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "b" => Some(1.0),
        "k" | "kb" | "ki" | "kib" => Some(1024.0),
        "" | "m" | "mb" | "mi" | "mib" => Some(MEGABYTE),
        "g" | "gb" | "gi" | "gib" => Some(MEGABYTE * 1024.0),
        "t" | "tb" | "ti" | "tib" => Some(MEGABYTE * MEGABYTE),
        "p" | "pb" | "pi" | "pib" => Some(MEGABYTE * MEGABYTE * 1024.0),
        _ => None,
    };
    let bytes = number.trim().parse::<f64>().ok().zip(unit).map(|(number, unit)| number * unit);
    match bytes.filter(|bytes| !bytes.is_nan()) {
        None => Err("write a size such as 512M or 4G, or a number of MB".into()),
        Some(bytes) if bytes < 0.0 => Err("a size cannot be negative".into()),
        Some(bytes) if bytes > MAX_BYTES as f64 => Err("a size may be at most 1024T".into()),
        Some(bytes) => Ok(bytes),
    }
}

/// Whether a memory that was written without a unit is too small to have been meant as MB.
pub fn looks_like_gigabytes(number: f64) -> bool {
    number > 0.0 && number < 128.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times() {
        let good = [("250ms", 250), ("15S", 15_000), ("1h30m", 5_400_000), ("1 h 30 min", 5_400_000), ("1.5", 1500)];
        for (text, millis) in good.into_iter().chain([("1d", 86_400_000), ("0", 0), ("1e3", 1_000_000)]) {
            assert_eq!(parse_time(text), Ok(millis), "{text}");
        }
        for text in ["", "s", "-5s", "1h-5m", "1h30", "nan", "inf", "5 weeks", "3654d", "1,5s", "0.1ms", "5é"] {
            assert!(parse_time(text).is_err(), "{text}");
        }
    }

    #[test]
    fn sizes() {
        for text in ["4G", "4gb", "4 GiB", "4096", "4096m", "4194304K"] {
            assert_eq!(parse_bytes(text), Ok(4_294_967_296.0), "{text}");
        }
        for text in ["", "G", "-1G", "nan", "nan G", "inf", "1e400", "4X", "1,5G", "2P"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }
}
