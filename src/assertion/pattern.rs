//! JavaScript patterns, in which `.` matches newlines.

use std::sync::mpsc;
use std::time::Duration;

use regress::Regex;

const DEADLINE: Duration = Duration::from_secs(3);

/// The error is the end of a sentence that starts with the key.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::with_flags(pattern, "s")
        .map_err(|error| format!("is not a valid regular expression: {error}"))
}

/// Whether `pattern` matches anywhere in `text`, or why that is not known.
pub fn is_match(pattern: &str, text: &str) -> Result<bool, String> {
    let regex = compile(pattern)?;
    // With no repeated group and few choices, a short text cannot take long.
    let repeats_group = [")*", ")+", "){"].iter().any(|repeat| pattern.contains(repeat));
    let choices = pattern.matches(['*', '+', '?', '{', '|']).count();
    if !repeats_group && (text.len() as f64 + 2.0).powi(choices as i32 + 1) < 1e7 {
        return Ok(regex.find(text).is_some());
    }
    // The matcher cannot be interrupted, so a runaway is left behind on its own thread.
    let (found, result) = mpsc::channel();
    let text = text.to_owned();
    std::thread::Builder::new()
        .spawn(move || found.send(regex.find(&text).is_some()))
        .map_err(|error| error.to_string())?;
    result.recv_timeout(DEADLINE).map_err(|_| {
        format!(
            "the pattern was still backtracking after {}s; avoid nested repetition such as (a+)+",
            DEADLINE.as_secs()
        )
    })
}
