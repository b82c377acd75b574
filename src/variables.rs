//! `${{ name }}` and `${NAME:-default}` in drill files and settings.

use std::collections::HashMap;

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub enum Part<'a> {
    Literal(&'a str),
    Variable(&'a str),
    /// `raw` is the reference as written, for places where it is only text.
    Environment {
        name: &'a str,
        default: Option<&'a str>,
        raw: &'a str,
    },
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ExpandError {
    #[error("`${{{{` must be followed by a name and `}}}}`; write `$${{{{` for the text itself")]
    Malformed,
    #[error("the variable `{0}` has no value")]
    Missing(String),
    #[error("the environment variable {0} is not set")]
    Unset(String),
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
}

pub fn parts(mut text: &str) -> Result<Vec<Part<'_>>, ExpandError> {
    let mut parts = Vec::new();
    while let Some(at) = text.find("${") {
        let (before, opened) = (&text[..at], &text[at + 2..]);
        let (part, rest) = if before.ends_with('$') {
            (Part::Literal("{"), opened)
        } else if let Some(inner) = opened.strip_prefix('{') {
            let (name, rest) = inner
                .split_once("}}")
                .filter(|(name, _)| is_name(name.trim()))
                .ok_or(ExpandError::Malformed)?;
            (Part::Variable(name.trim()), rest)
        } else {
            environment(&text[at..]).unwrap_or((Part::Literal("${"), opened))
        };
        parts.extend((!before.is_empty()).then_some(Part::Literal(before)));
        parts.push(part);
        text = rest;
    }
    parts.extend((!text.is_empty()).then_some(Part::Literal(text)));
    Ok(parts)
}

fn environment(text: &str) -> Option<(Part<'_>, &str)> {
    let after_name = text[2..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let name = Some(&text[2..text.len() - after_name.len()]).filter(|name| is_name(name))?;
    let (default, rest) = match after_name.strip_prefix(":-") {
        Some(with_default) => {
            with_default.split_once('}').map(|(default, rest)| (Some(default), rest))?
        }
        None => (None, after_name.strip_prefix('}')?),
    };
    Some((Part::Environment { name, default, raw: &text[..text.len() - rest.len()] }, rest))
}

/// `text` written so that expanding it gives `text` again.
pub fn escape(text: &str) -> String {
    text.replace("${", "$${")
}

/// Whether a string or key anywhere in `value` holds a `${{ variable }}`.
pub fn has_variables(value: &Value) -> bool {
    let in_text = |text: &str| {
        parts(text).is_ok_and(|parts| parts.iter().any(|part| matches!(part, Part::Variable(_))))
    };
    match value {
        Value::String(text) => text.contains("${{") && in_text(text),
        Value::Array(items) => items.iter().any(has_variables),
        Value::Object(map) => map.iter().any(|(key, value)| in_text(key) || has_variables(value)),
        _ => false,
    }
}

/// A string as itself, anything else as JSON.
pub fn as_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// Whether `${NAME}` reads the environment, or is only text.
#[derive(Clone, Copy, PartialEq)]
pub enum Environment {
    Read,
    Ignore,
}

#[derive(Clone, Debug, Default)]
pub struct Variables(HashMap<String, Value>);

impl Variables {
    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }

    pub fn unset(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Sets `port` to a loopback port that is free just now.
    pub fn set_free_port(&mut self) -> std::io::Result<()> {
        self.set("port", std::net::TcpListener::bind(("127.0.0.1", 0))?.local_addr()?.port());
        Ok(())
    }

    pub fn text(&self, text: &str, environment: Environment) -> Result<String, ExpandError> {
        self.string(text, environment).map(as_text)
    }

    pub fn value(&self, value: &Value, environment: Environment) -> Result<Value, ExpandError> {
        match value {
            Value::String(text) => self.string(text, environment),
            Value::Array(items) => items.iter().map(|item| self.value(item, environment)).collect(),
            Value::Object(map) => {
                let entry = |(key, value): (&String, _)| {
                    Ok((self.text(key, environment)?, self.value(value, environment)?))
                };
                map.iter().map(entry).collect()
            }
            other => Ok(other.clone()),
        }
    }

    /// A string that is one variable keeps that variable's type.
    fn string(&self, text: &str, environment: Environment) -> Result<Value, ExpandError> {
        if !text.contains("${") {
            return Ok(text.into());
        }
        let get = |name: &str| {
            self.0.get(name).cloned().ok_or_else(|| ExpandError::Missing(name.to_owned()))
        };
        let parts = parts(text)?;
        if let [Part::Variable(name)] = parts[..] {
            return get(name);
        }
        let expand = |part| match part {
            Part::Literal(text) => Ok(text.to_owned()),
            Part::Variable(name) => get(name).map(as_text),
            Part::Environment { name, default, .. } if environment == Environment::Read => {
                from_environment(name, default)
            }
            Part::Environment { raw, .. } => Ok(raw.to_owned()),
        };
        parts.into_iter().map(expand).collect::<Result<String, _>>().map(Value::from)
    }
}

/// As in a shell, the default also stands in for an empty value.
pub fn from_environment(name: &str, default: Option<&str>) -> Result<String, ExpandError> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
    value.or(default.map(str::to_owned)).ok_or_else(|| ExpandError::Unset(name.to_owned()))
}
