//! One drill.

use std::time::Duration;

use serde_json::Value;

use super::{Loading, answers, expect, timeout};
use crate::assertion::Test;
use crate::document::{Data, Entry, Fields, Node, Reader};
use crate::drill::model::{Action, Drill};
use crate::outcome::Kind;
use crate::variables::Environment;

pub const KEYS: &[&str] = &[
    "name",
    "description",
    "tool",
    "resource",
    "prompt",
    "request",
    "listTools",
    "listResources",
    "listResourceTemplates",
    "listPrompts",
    "arguments",
    "params",
    "expect",
    "timeoutMs",
    "tags",
    "skip",
    "capture",
    "retry",
    "headers",
    "invalid",
    "answers",
];
pub const KINDS: [(&str, Kind); 8] = [
    ("tool", Kind::Call),
    ("resource", Kind::Resource),
    ("prompt", Kind::Prompt),
    ("request", Kind::Request),
    ("listTools", Kind::ListTools),
    ("listResources", Kind::ListResources),
    ("listResourceTemplates", Kind::ListResourceTemplates),
    ("listPrompts", Kind::ListPrompts),
];
pub const RETRY_KEYS: &[&str] = &["times", "everyMs"];
const DEFAULT_RETRY_PAUSE_MS: u64 = 250;

fn hint(key: &str) -> Option<String> {
    match key {
        "args" | "input" => Some("did you mean `arguments`?".into()),
        _ if expect::is_key(key) => Some("it belongs under `expect`: check the indentation".into()),
        _ if expect::LISTING_KEYS.contains(&key) => {
            Some("it belongs under the listing, such as `listTools`: check the indentation".into())
        }
        _ => None,
    }
}

impl Loading {
    pub(super) fn read_drill(&mut self, reader: &mut Reader, node: &Node) -> Option<Drill> {
        let fields = reader.fields_with_hints(node, "a drill", KEYS, hint)?;
        let mut drill = Drill { line: reader.source.line(node.span.start), ..Drill::default() };
        self.note_variables(reader, fields, &mut drill);
        let chosen = kind(reader, fields);
        if let Some((entry, kind)) = chosen {
            drill.action = action(reader, fields, entry, kind);
            drill.expectations = expect::read(reader, fields, entry, kind, &self.constants);
        }
        drill.name = fields
            .filled("name")
            .and_then(|entry| reader.text(entry))
            .unwrap_or_else(|| drill.action.default_name());
        fields.filled("description").and_then(|entry| reader.text(entry));
        drill.timeout = timeout(reader, fields);
        drill.invalid =
            fields.entry("invalid").and_then(|entry| reader.flag(entry)).unwrap_or(false);
        drill.skip = fields.entry("skip").and_then(|entry| skip(reader, entry));
        drill.tags = fields
            .filled("tags")
            .and_then(|entry| reader.texts(entry))
            .into_iter()
            .flatten()
            .map(|(tag, _)| tag)
            .collect();
        drill.retry = fields.entry("retry").and_then(|entry| retry(reader, entry));
        drill.headers =
            fields.filled("headers").map(|entry| headers(reader, entry)).unwrap_or_default();
        drill.answers = fields
            .entry("answers")
            .map(|entry| answers::read(reader, entry, &mut self.file.capabilities))
            .unwrap_or_default();
        self.note_needs(reader, fields, &mut drill);
        for capture in
            fields.filled("capture").and_then(|entry| reader.map(entry)).unwrap_or_default()
        {
            let path = reader.text(capture).filter(|path| {
                expect::is_valid_path(
                    reader,
                    &capture.key,
                    path,
                    &capture.value.span,
                    &self.constants,
                )
            });
            drill.captures.extend(path.map(|path| (capture.key.clone(), path)));
            self.declare(reader, capture);
        }
        chosen.map(|_| drill)
    }

    fn note_variables(&mut self, reader: &mut Reader, fields: Fields, drill: &mut Drill) {
        let earlier = std::mem::take(&mut self.scope.used);
        self.scope.saw_template = false;
        let is_prose = |key: &str| key.starts_with("x-") || key == "description" || key == "skip";
        for entry in fields.0.entries().iter().filter(|entry| !is_prose(&entry.key)) {
            self.scope.check(reader, &entry.value, Environment::Ignore);
        }
        drill.uses = std::mem::replace(&mut self.scope.used, earlier).into_iter().collect();
        drill.is_template = self.scope.saw_template;
        self.scope.used.extend(drill.uses.iter().cloned());
    }

    fn note_needs(&mut self, reader: &mut Reader, fields: Fields, drill: &mut Drill) {
        let expectation = |key| fields.0.get("expect")?.entry(key);
        if let Some(entry) = fields.filled("headers").or(expectation("httpStatus")) {
            drill.needs_http = true;
            let message =
                format!("`{}` needs an HTTP server, and this file runs on stdio only", entry.key);
            self.file
                .needs_http
                .get_or_insert_with(|| reader.finding(&entry.key_span, message, None));
        }
        if let Some(entry) = expectation("snapshot")
            .filter(|_| drill.expectations.iter().any(|each| each.test == Test::Snapshot))
        {
            if fields.filled("name").is_none() {
                reader.report(
                    &entry.key_span,
                    "a drill with a `snapshot` needs a `name` to store it under",
                    None,
                );
            } else if !self.snapshot_names.insert(drill.name.clone()) {
                reader.report(
                    &entry.key_span,
                    "another drill with a `snapshot` has the same `name`; it must be unique",
                    None,
                );
            }
        }
    }
}

fn kind<'n>(reader: &mut Reader, fields: Fields<'n>) -> Option<(&'n Entry, Kind)> {
    let kind_of = |entry: &'n Entry| {
        KINDS.iter().find(|(key, _)| *key == entry.key).map(|(_, kind)| (entry, *kind))
    };
    let mut found = fields.0.entries().iter().filter_map(kind_of);
    match (found.next(), found.next()) {
        (Some(only), None) => Some(only),
        (Some((first, _)), Some((second, _))) => reader.problem(
            &second.key_span,
            format!(
                "a drill does one thing, and this has both `{}` and `{}`",
                first.key, second.key
            ),
        ),
        (None, _) => reader.problem(
            &fields.0.span,
            format!("a drill needs one of {}", KINDS.map(|(key, _)| key).join(", ")),
        ),
    }
}

fn action(reader: &mut Reader, fields: Fields, entry: &Entry, kind: Kind) -> Action {
    let input_key = match kind {
        Kind::Call | Kind::Prompt => "arguments",
        Kind::Request => "params",
        _ => "",
    };
    let misplaced = |key: &&str| match *key {
        "arguments" | "params" => *key != input_key,
        _ => kind.listing().is_some(),
    };
    for wrong in ["arguments", "params", "answers"]
        .into_iter()
        .filter(misplaced)
        .filter_map(|key| fields.entry(key))
    {
        let hint = (!input_key.is_empty()).then(|| format!("did you mean `{input_key}`?"));
        reader.report(
            &wrong.key_span,
            format!("`{}` does not apply to a `{}` drill", wrong.key, entry.key),
            hint,
        );
    }
    let target = match kind.listing() {
        Some(_) => None,
        None if entry.value.as_str() == Some("") => {
            reader.problem(&entry.key_span, format!("`{}` is empty", entry.key))
        }
        None => reader.text(entry),
    };
    let input = fields.filled(input_key).map_or(Value::Null, |input| {
        if !is_one_variable(&input.value) {
            reader.map(input);
        }
        input.value.to_value()
    });
    Action { kind, target: target.unwrap_or_default(), input }
}

fn is_one_variable(node: &Node) -> bool {
    let parts = node.as_str().and_then(|text| crate::variables::parts(text).ok());
    matches!(parts.as_deref(), Some([crate::variables::Part::Variable(_)]))
}

fn skip(reader: &mut Reader, entry: &Entry) -> Option<String> {
    match &entry.value.data {
        Data::Bool(flag) => flag.then(|| "the file says so".to_owned()),
        // Whoever writes these means a boolean, and the drill would silently never run.
        Data::String(word)
            if ["", "no", "off", "false"].contains(&word.to_lowercase().as_str()) =>
        {
            reader.problem(
                &entry.value.span,
                "`skip` takes true, false or a reason; write false without quotes to run the drill",
            )
        }
        Data::String(reason) => Some(reason.clone()),
        _ => reader.wrong_type(entry, "true, false or a reason"),
    }
}

fn retry(reader: &mut Reader, entry: &Entry) -> Option<(u64, Duration)> {
    let fields = reader.fields(&entry.value, "`retry`", RETRY_KEYS)?;
    let pause = fields
        .entry("everyMs")
        .map_or(Some(DEFAULT_RETRY_PAUSE_MS), |entry| reader.whole(entry, 0));
    let times = fields
        .entry("times")
        .or_else(|| reader.problem(&entry.key_span, "`retry` needs `times`"))?;
    Some((reader.whole(times, 1)?, Duration::from_millis(pause?)))
}

fn headers(reader: &mut Reader, entry: &Entry) -> Vec<(String, Option<String>)> {
    let entries = reader.map(entry).unwrap_or_default();
    let header = |header: &Entry| {
        if header.key.parse::<http::HeaderName>().is_err() {
            reader.report(&header.key_span, "this is not a valid header name", None);
        }
        (
            header.key.clone(),
            Some(header)
                .filter(|header| !header.value.is_null())
                .and_then(|header| reader.text(header)),
        )
    };
    entries.iter().map(header).collect()
}
