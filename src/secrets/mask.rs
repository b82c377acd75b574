//! The secrets that this process has seen, and their removal from text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Once, PoisonError, RwLock};

use base64::Engine;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::detect::{self, is_reference, is_secret_name};

pub const MASK: &str = "***";

/// Shorter values would turn ordinary output into stars.
const SHORTEST_SECRET: usize = 4;
/// A value below this length is masked only where it stands as a whole word.
const SHORTEST_INSIDE_WORDS: usize = 8;
const PUBLIC_HEADERS: &[&str] = &[
    "accept",
    "accept-language",
    "content-type",
    "user-agent",
    "origin",
    "host",
    "mcp-protocol-version",
];

static KNOWN: RwLock<BTreeSet<String>> = RwLock::new(BTreeSet::new());

/// From now on `secret` is masked everywhere, also JSON-escaped, URL-encoded or line by line.
pub fn remember(secret: &str) {
    let secret = secret.trim();
    let is_switch = ["true", "false", "none", "null", "auto"]
        .iter()
        .any(|word| secret.eq_ignore_ascii_case(word));
    if secret.len() < SHORTEST_SECRET || is_switch || is_reference(secret) {
        return;
    }
    let quoted = Value::from(secret).to_string();
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    known.extend([
        secret.to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        utf8_percent_encode(secret, NON_ALPHANUMERIC).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
    ]);
    let long_lines = secret.lines().map(str::trim).filter(|line| line.len() >= 16);
    known.extend(long_lines.map(str::to_owned));
}

/// Remembers a variable's value if its name suggests a secret, and any credentials in a URL.
pub fn remember_variable(name: &str, value: &str) {
    if is_secret_name(name) {
        remember(value);
        remember_after_scheme(value);
    }
    remember_url(value);
}

pub fn remember_header(name: &str, value: &str) {
    if !PUBLIC_HEADERS.iter().any(|public| name.eq_ignore_ascii_case(public)) {
        remember(value);
        remember_after_scheme(value);
    }
    if name.eq_ignore_ascii_case("cookie") {
        let pairs = value.split(';').filter_map(|pair| pair.split_once('='));
        pairs.for_each(|(_, value)| remember(value));
    }
}

/// A server may repeat the token without its `Bearer`, or the password inside `Basic`.
fn remember_after_scheme(value: &str) {
    let Some((scheme, token)) = value.trim().split_once(' ') else {
        return;
    };
    if ["bearer", "basic", "token", "apikey"].contains(&scheme.to_ascii_lowercase().as_str()) {
        remember(token);
        let decoded = base64::prelude::BASE64_STANDARD.decode(token).unwrap_or_default();
        if let Some((_, password)) =
            str::from_utf8(&decoded).ok().and_then(|pair| pair.split_once(':'))
        {
            remember(password);
        }
    }
}

/// Remembers the password, a lone user name (a token) and secret-looking query values.
pub fn remember_url(text: &str) {
    let Some(url) = text.contains("://").then(|| url::Url::parse(text).ok()).flatten() else {
        return;
    };
    let decode = |part| percent_decode_str(part).decode_utf8_lossy();
    let lone_user = Some(url.username()).filter(|_| url.scheme().starts_with("http"));
    if let Some(secret) = url.password().or(lone_user).filter(|secret| !secret.is_empty()) {
        remember(secret);
        remember(&decode(secret));
        let pair = format!("{}:{}", decode(url.username()), decode(url.password().unwrap_or("")));
        remember(&base64::prelude::BASE64_STANDARD.encode(pair));
    }
    let pairs = url.query().unwrap_or("").split('&').filter_map(|pair| pair.split_once('='));
    for (_, value) in pairs.filter(|(name, _)| is_secret_name(name)) {
        remember(value);
        remember(&decode(value));
    }
}

/// Remembers `--token VALUE`, `--token=VALUE`, `TOKEN=VALUE`, `Authorization: VALUE` and URLs.
pub fn remember_arguments(arguments: &[String]) {
    let mut flag = "";
    for argument in arguments {
        if !argument.starts_with('-') {
            remember_variable(flag, argument);
        }
        let mut rest = argument.as_str();
        // Twice, for `--env=TOKEN=VALUE` and `--header=Authorization: VALUE`.
        for _ in 0..2 {
            if let Some((name, value)) = rest.split_once(['=', ':']) {
                remember_variable(name, value);
                rest = value;
            }
        }
        let is_flag =
            argument.starts_with('-') && !argument.contains('=') && !argument.starts_with("--no-");
        flag = if is_flag { argument } else { "" };
    }
}

/// Where `text` holds a remembered or secret-shaped value, in order and without overlaps.
pub fn secret_spans(text: &str) -> Vec<Range<usize>> {
    static INHERITED: Once = Once::new();
    INHERITED.call_once(|| {
        for (name, value) in std::env::vars_os() {
            remember_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
    });
    let mut spans: Vec<_> = detect::shaped(text).into_iter().map(|found| found.span).collect();
    let stands_alone = |span: &Range<usize>| {
        !text[..span.start].ends_with(char::is_alphanumeric)
            && !text[span.end..].starts_with(char::is_alphanumeric)
    };
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    for secret in known.iter().filter(|secret| secret.len() <= text.len() && text.contains(*secret))
    {
        let found = text.match_indices(secret).map(|(at, _)| at..at + secret.len());
        spans
            .extend(found.filter(|span| span.len() >= SHORTEST_INSIDE_WORDS || stands_alone(span)));
    }
    detect::joined(spans)
}

pub fn mask(text: &str) -> Cow<'_, str> {
    let spans = secret_spans(text);
    if spans.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for span in spans {
        masked.push_str(&text[copied..span.start]);
        masked.push_str(MASK);
        copied = span.end;
    }
    (masked + &text[copied..]).into()
}

/// Masks every string. Keys are masked only when long, so that a short secret renames no field.
pub fn mask_json(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(masked) = mask(text) {
                *text = masked;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(mask_json),
        Value::Object(map) => {
            map.values_mut().for_each(mask_json);
            let leaks = |key: &str| key.len() >= 16 && mask(key) != key;
            if map.keys().any(|key| leaks(key)) {
                let rename = |key: String| if leaks(&key) { mask(&key).into_owned() } else { key };
                *map = std::mem::take(map)
                    .into_iter()
                    .map(|(key, value)| (rename(key), value))
                    .collect();
            }
        }
        _ => {}
    }
}

/// At most `most` bytes of `text`. Every cut goes through here, so that none halves a secret.
pub fn excerpt(text: &str, most: usize) -> String {
    // No secret is this long, so what lies further on cannot reach into the part shown.
    const MARGIN: usize = 64 << 10;
    let masked = mask(&text[..text.floor_char_boundary(most + MARGIN)]);
    if masked.len() <= most && text.len() <= most + MARGIN {
        return masked.into_owned();
    }
    format!("{}…", &masked[..masked.floor_char_boundary(most)])
}

/// An [`excerpt`] on one line, with each run of white space made one space.
pub fn excerpt_line(text: &str, most: usize) -> String {
    excerpt(text.trim(), most).split_whitespace().collect::<Vec<_>>().join(" ")
}
