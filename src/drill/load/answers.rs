//! `answers`: what to reply when the server asks.

use serde_json::Value;

use crate::document::{Data, Entry, Node, Reader};
use crate::session::{Capabilities, Scripted};
use crate::variables::as_text;

pub const KEYS: [&str; 3] = ["elicit", "sample", "roots"];
pub const ELICIT_KEYS: [&str; 4] = ["accept", "decline", "cancel", "messageContains"];
const ACTIONS: [&str; 3] = ["accept", "decline", "cancel"];

/// The answers as written, once they are known to be sound.
pub fn read(reader: &mut Reader, entry: &Entry, needed: &mut Capabilities) -> Vec<Value> {
    let answers = reader.list(entry).unwrap_or_default();
    for answer in answers {
        let Some(question) = one_of(reader, answer, "an answer", &KEYS, &KEYS) else {
            continue;
        };
        match question.key.as_str() {
            "elicit" => needed.elicitation |= elicit(reader, question).is_some(),
            "sample" => needed.sampling |= reader.text(question).is_some(),
            _ => needed.roots |= reader.texts(question).is_some(),
        }
    }
    answers.iter().map(Node::to_value).collect()
}

fn one_of<'n>(
    reader: &mut Reader,
    node: &'n Node,
    what: &str,
    known: &[&str],
    choices: &[&str],
) -> Option<&'n Entry> {
    let fields = reader.fields(node, what, known)?;
    match choices.iter().filter_map(|key| fields.entry(key)).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => reader
            .problem(&node.span, format!("{what} needs exactly one of {}", choices.join(", "))),
    }
}

fn elicit(reader: &mut Reader, entry: &Entry) -> Option<()> {
    entry.value.entry("messageContains").and_then(|part| reader.text(part));
    let action = one_of(reader, &entry.value, "`elicit`", &ELICIT_KEYS, &ACTIONS)?;
    match (action.key.as_str(), &action.value.data) {
        ("accept", Data::Map(_)) | ("decline" | "cancel", Data::Bool(true)) => Some(()),
        ("accept", _) => reader.wrong_type(action, "a mapping of the form's values"),
        _ => reader.problem(&action.value.span, format!("`{}` must be true", action.key)),
    }
}

/// A sound answer whose variables have been expanded.
pub fn scripted(answer: &Value) -> Scripted {
    if let Some(elicit) = answer.get("elicit") {
        return Scripted::Elicit {
            action: ACTIONS
                .into_iter()
                .find(|action| elicit.get(action).is_some())
                .unwrap_or("cancel"),
            content: elicit["accept"].as_object().cloned(),
            message_contains: elicit.get("messageContains").cloned().map(as_text),
        };
    }
    match (answer.get("sample"), &answer["roots"]) {
        (Some(text), _) => Scripted::Sample(as_text(text.clone())),
        (_, Value::Array(uris)) => Scripted::Roots(uris.iter().cloned().map(as_text).collect()),
        (_, uri) => Scripted::Roots(vec![as_text(uri.clone())]),
    }
}
