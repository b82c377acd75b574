//! `expect`, and the expectations of a listing.

use serde_json::{Value, json};

use crate::assertion::{Bound, Expectation, Items, JsonPath, Matcher, Test};
use crate::document::{Data, Entry, Fields, Node, Reader, pasted};
use crate::outcome::Kind::{self, Call, Prompt, Request, Resource};
use crate::source::Span;
use crate::variables::{Environment, Variables};

const ANY: &[Kind] = &[Call, Resource, Prompt, Request];

/// The keys of `expect` that are one test each, and the drills that they apply to.
const SIMPLE: &[(&str, Test, &[Kind])] = &[
    ("isError", Test::IsError, &[Call]),
    ("textEquals", Test::TextEquals, &[Call, Resource, Prompt]),
    ("textContains", Test::TextContains, &[Call, Resource, Prompt]),
    ("textExcludes", Test::TextExcludes, &[Call, Resource, Prompt]),
    ("textMatches", Test::TextMatches, &[Call, Resource, Prompt]),
    ("jsonEquals", Test::Json(Matcher::Equals), ANY),
    ("jsonContains", Test::Json(Matcher::Contains), ANY),
    ("jsonExists", Test::Json(Matcher::Exists), ANY),
    ("latencyMsAtMost", Test::LatencyAtMost, ANY),
    ("tokensAtMost", Test::TokensAtMost, ANY),
    ("httpStatus", Test::HttpStatus, ANY),
    ("contentTypes", Test::ContentTypes, &[Call, Prompt]),
    ("mimeType", Test::MimeType, &[Call, Resource]),
];
pub const KEYS: &[&str] = &[
    "isError",
    "textEquals",
    "textContains",
    "textExcludes",
    "textMatches",
    "jsonPath",
    "jsonEquals",
    "jsonContains",
    "jsonExists",
    "json",
    "latencyMsAtMost",
    "tokensAtMost",
    "httpStatus",
    "contentTypes",
    "mimeType",
    "error",
    "progress",
    "notifications",
    "snapshot",
];
pub const LISTING_KEYS: [&str; 5] =
    ["contains", "excludes", "countExactly", "countAtLeast", "countAtMost"];
pub const MATCHERS: [(&str, Test); 10] = [
    ("equals", Test::Json(Matcher::Equals)),
    ("notEquals", Test::Json(Matcher::NotEquals)),
    ("contains", Test::Json(Matcher::Contains)),
    ("matches", Test::Json(Matcher::Matches)),
    ("exists", Test::Json(Matcher::Exists)),
    ("type", Test::Json(Matcher::Type)),
    ("length", Test::Json(Matcher::Length)),
    ("atLeast", Test::Json(Matcher::AtLeast)),
    ("atMost", Test::Json(Matcher::AtMost)),
    ("schema", Test::Json(Matcher::Schema)),
];
pub const ERROR: [(&str, Test); 2] =
    [("code", Test::ErrorCode), ("messageContains", Test::ErrorMessageContains)];

/// In the order of [`LISTING_KEYS`].
fn about(items: Items) -> Vec<(&'static str, Test)> {
    let counts =
        [Bound::Exactly, Bound::AtLeast, Bound::AtMost].map(|bound| Test::Count(items, bound));
    LISTING_KEYS
        .into_iter()
        .zip([Test::Contains(items), Test::Excludes(items)].into_iter().chain(counts))
        .collect()
}

pub fn is_key(key: &str) -> bool {
    KEYS.contains(&key)
}

struct Expecting<'r, 'a> {
    reader: &'r mut Reader<'a>,
    constants: &'r Variables,
    found: Vec<Expectation>,
}

/// The expectations of the drill `fields`, whose kind is given by `action`.
pub fn read(
    reader: &mut Reader,
    fields: Fields,
    action: &Entry,
    kind: Kind,
    constants: &Variables,
) -> Vec<Expectation> {
    let mut expecting = Expecting { reader, constants, found: Vec::with_capacity(1) };
    match (kind.listing(), fields.filled("expect")) {
        (Some(_), expect) => {
            if let Some(expect) = expect {
                let hint =
                    format!("put {} directly under `{}`", LISTING_KEYS.join(", "), action.key);
                expecting.reader.report(
                    &expect.key_span,
                    "`expect` does not apply to a listing",
                    Some(hint),
                );
            }
            if !action.value.is_null() {
                expecting.group(action, &about(Items::Listed), None);
            }
        }
        (None, Some(expect)) => _ = expecting.block(expect, &action.key, kind),
        (None, None) => {}
    }
    expecting.found
}

/// A path with a variable that has no value yet is judged when it gets one.
pub fn is_valid_path(
    reader: &mut Reader,
    key: &str,
    path: &str,
    span: &Span,
    constants: &Variables,
) -> bool {
    let fault = constants
        .text(path, Environment::Ignore)
        .ok()
        .and_then(|path| JsonPath::parse(&path).err());
    fault.map(|fault| reader.report(span, format!("`{key}` {fault}"), None)).is_none()
}

impl Expecting<'_, '_> {
    fn block(&mut self, expect: &Entry, action_key: &str, kind: Kind) -> Option<()> {
        let hint = |key: &str| {
            super::drill::KEYS.contains(&key).then(|| {
                "it belongs to the drill, beside `expect`: check the indentation".to_owned()
            })
        };
        let fields = self.reader.fields_with_hints(&expect.value, "`expect`", KEYS, hint)?;
        let path = fields.entry("jsonPath").and_then(|entry| {
            self.reader.text(entry).filter(|path| {
                is_valid_path(self.reader, "jsonPath", path, &entry.value.span, self.constants)
            })
        });
        for entry in expect.value.entries() {
            match (SIMPLE.iter().find(|(key, ..)| *key == entry.key), entry.key.as_str()) {
                (Some((key, _, kinds)), _) if !kinds.contains(&kind) => {
                    self.reader.report(
                        &entry.key_span,
                        format!("`{key}` does not apply to a `{action_key}` drill"),
                        None,
                    );
                }
                (Some((_, test, _)), _) => self.add(entry, *test, path.as_deref()),
                (_, "jsonPath")
                    if !["jsonEquals", "jsonContains", "jsonExists"]
                        .iter()
                        .any(|key| fields.entry(key).is_some()) =>
                {
                    self.push(entry, Test::Json(Matcher::Exists), true.into(), path.as_deref());
                }
                (_, "json") => _ = self.matchers(entry),
                (_, "error") => self.error(entry, fields),
                (_, "progress") => self.nonempty_group(entry, &about(Items::Progress)[2..], None),
                (_, "notifications") => {
                    self.nonempty_group(entry, &about(Items::Notifications)[..2], None)
                }
                (_, "snapshot") => _ = self.snapshot(entry),
                _ => {}
            }
        }
        Some(())
    }

    fn matchers(&mut self, json: &Entry) -> Option<()> {
        let paths = self.reader.map(json)?;
        if paths.is_empty() {
            return self.reader.problem(&json.key_span, "`json` is empty, so it checks nothing");
        }
        for entry in paths {
            if !entry.value.is_map() {
                let message =
                    format!("`{}` needs a matcher, but has {}", entry.key, entry.value.kind());
                self.reader.report(
                    &entry.key_span,
                    message,
                    Some("write { equals: VALUE }".into()),
                );
            } else if is_valid_path(
                self.reader,
                &entry.key,
                &entry.key,
                &entry.key_span,
                self.constants,
            ) {
                self.nonempty_group(entry, &MATCHERS, Some(&entry.key));
            }
        }
        Some(())
    }

    fn error(&mut self, entry: &Entry, beside: Fields) {
        if beside.entry("isError").is_some() {
            let hint =
                "`error` expects a JSON-RPC error, and `isError` a tool's own result: keep one";
            self.reader.report(
                &entry.key_span,
                "`error` and `isError` exclude each other",
                Some(hint.into()),
            );
        }
        let before = self.found.len();
        self.group(entry, &ERROR, None);
        if self.found.len() == before {
            self.push(entry, Test::AnyError, Value::Null, None);
        }
    }

    fn snapshot(&mut self, entry: &Entry) -> Option<()> {
        let ignored = match entry.value.data {
            Data::Bool(false) => return None,
            Data::Bool(true) => Vec::new(),
            Data::Map(_) => {
                let ignore =
                    self.reader.fields(&entry.value, "`snapshot`", &["ignore"])?.entry("ignore");
                ignore.map_or(Some(Vec::new()), |ignore| self.reader.texts(ignore))?
            }
            _ => return self.reader.wrong_type(entry, "true or { ignore: [PATH] }"),
        };
        let valid = ignored.into_iter().filter(|(path, span)| {
            is_valid_path(self.reader, "ignore", path, span, self.constants)
        });
        let operand = json!({ "ignore": valid.map(|(path, _)| path).collect::<Vec<_>>() });
        self.push(entry, Test::Snapshot, operand, None);
        Some(())
    }

    fn nonempty_group(&mut self, entry: &Entry, tests: &[(&str, Test)], path: Option<&str>) {
        if entry.value.is_map()
            && entry.value.entries().iter().all(|inner| inner.key.starts_with("x-"))
        {
            self.reader.report(
                &entry.key_span,
                format!("`{}` is empty, so it checks nothing", entry.key),
                None,
            );
        }
        self.group(entry, tests, path);
    }

    /// A mapping whose keys are those of `tests`.
    fn group(&mut self, entry: &Entry, tests: &[(&str, Test)], path: Option<&str>) {
        let keys: Vec<&str> = tests.iter().map(|(key, _)| *key).collect();
        self.reader.fields(&entry.value, &format!("`{}`", entry.key), &keys);
        for inner in entry.value.entries() {
            if let Some((_, test)) = tests.iter().find(|(key, _)| *key == inner.key) {
                self.add(inner, *test, path);
            }
        }
    }

    fn add(&mut self, entry: &Entry, test: Test, path: Option<&str>) {
        let mut operand = match (test, &entry.value.data) {
            // YAML reads a bare `null` as no value.
            (Test::Json(Matcher::Type), Data::Null) if !entry.value.span.is_empty() => {
                "null".into()
            }
            _ if test.operand().is_textual() => self.as_typed(&entry.value),
            _ => entry.value.to_value(),
        };
        if let Test::Contains(Items::Notifications) | Test::Excludes(Items::Notifications) = test {
            operand = self.notification_methods(entry, operand);
        }
        if let Test::TextExcludes | Test::Excludes(_) | Test::Json(Matcher::NotEquals) = test {
            self.refuse_typographic_quotes(&entry.value);
        }
        let known = self.constants.value(&operand, Environment::Ignore).ok();
        // Whatever a variable will hold, a list or mapping around it is still one.
        let shape =
            Some(&operand).filter(|operand| !operand.is_string() && test.operand().is_scalar());
        match known.as_ref().or(shape).and_then(|value| test.operand().fault(value)) {
            Some(fault) => {
                self.reader.report(&entry.key_span, format!("`{}` {fault}", entry.key), None)
            }
            None => self.push(entry, test, operand, path),
        }
    }

    /// To YAML they are part of the text, so what must be absent would be absent for ever.
    fn refuse_typographic_quotes(&mut self, node: &Node) {
        node.items().iter().for_each(|item| self.refuse_typographic_quotes(item));
        if let Some(cause) = self.reader.source.text.get(node.span.clone()).and_then(pasted::cause)
        {
            let hint = "if it is part of the text, put straight quotes around the whole";
            self.reader.report(&node.span, cause, Some(hint.into()));
        }
    }

    /// `progress` stands for `notifications/progress`. A slip would make `excludes` pass for ever.
    fn notification_methods(&mut self, entry: &Entry, operand: Value) -> Value {
        const KNOWN: [&str; 9] = [
            "message",
            "progress",
            "cancelled",
            "tools/list_changed",
            "prompts/list_changed",
            "resources/list_changed",
            "resources/updated",
            "tasks/status",
            "elicitation/complete",
        ];
        match operand {
            Value::Array(items) => {
                items.into_iter().map(|item| self.notification_methods(entry, item)).collect()
            }
            Value::String(method) => {
                let short = method.trim_start_matches("notifications/");
                match crate::wording::nearest(short, KNOWN) {
                    Some(known) if known == short => {
                        return format!("notifications/{known}").into();
                    }
                    Some(near) => self.reader.report(
                        &entry.key_span,
                        format!("unknown notification `{method}`"),
                        Some(format!("did you mean `notifications/{near}`?")),
                    ),
                    None => {}
                }
                method.into()
            }
            other => other,
        }
    }

    /// `textEquals: 5.0` means the text `5.0`.
    fn as_typed(&self, node: &Node) -> Value {
        match &node.data {
            Data::List(items) => items.iter().map(|item| self.as_typed(item)).collect(),
            _ => self.reader.scalar(node).map_or_else(|| node.to_value(), Value::from),
        }
    }

    fn push(&mut self, entry: &Entry, test: Test, operand: Value, path: Option<&str>) {
        let path = matches!(test, Test::Json(_)).then(|| path.unwrap_or("$").to_owned());
        self.found.push(Expectation {
            test,
            operand,
            path,
            line: self.reader.source.line(entry.key_span.start),
        });
    }
}
