//! Edits that keep the comments, layout and line ends around them.

use serde_json::Value;

use crate::document::Node;
use crate::rules::Edit;
use crate::source::Span;

/// A string as both JSON and TOML write it.
pub fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

pub fn replace(span: &Span, text: impl Into<String>) -> Edit {
    Edit { span: span.clone(), text: text.into() }
}

/// Puts `new` before the item or member at `next`, on a line of its own if that has one.
pub fn insert_before(text: &str, next: &Span, new: &str) -> Edit {
    let before = text[..next.start].trim_end_matches([' ', '\t']);
    let gap = match before.strip_suffix('\n') {
        Some(rest) => &text[rest.strip_suffix('\r').unwrap_or(rest).len()..next.start],
        None => " ",
    };
    replace(&(next.start..next.start), format!("{new},{gap}"))
}

/// Makes `"key": "value"` the first member of a JSON object that has some.
pub fn add_member(text: &str, object: &Node, key: &str, value: &str) -> Option<Edit> {
    let member = format!("{}: {}", quoted(key), quoted(value));
    Some(insert_before(text, &object.entries().first()?.key_span, &member))
}

/// Removes an item and the comma that follows it.
pub fn remove_item(text: &str, item: &Span) -> Option<Edit> {
    let after = text[item.end..].trim_start().strip_prefix(',')?;
    let rest = after.trim_start();
    // Where a comment follows, the space before it stays.
    let rest = if rest.starts_with(['/', '#']) { after } else { rest };
    Some(replace(&(item.start..text.len() - rest.len()), ""))
}
