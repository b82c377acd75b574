//! The keys of each object in a manifest, and their types.

use super::{Manifest, SCHEMA, WITH_PACKAGE, WITH_REMOTE, field};
use crate::document::{Data, Entry, Node};
use crate::finding::Severity;
use crate::rules::{Check, Report, Rule, quoted};
use crate::wording::nearest;
use Type::{Elsewhere, Flag, Object, Objects, OneOf, Text, Texts, Variables};

pub const RULES: &[Rule] = &[
    Rule {
        id: "M010",
        name: "manifest-outdated-key",
        severity: Severity::Error,
        what: "A key belongs to an older form of the manifest, such as `registry_type`.",
        why: "The registry has refused snake_case keys since schema 2025-09-16, and `status` since \
              2025-09-29.",
        source: "The released versions of `server.schema.json`, 2025-07-09 to 2025-12-11.",
        fires: manifest!(
            r#""packages": [{"registry_type": "npm", "identifier": "notes-mcp", "version": "1.0.0",
    "transport": {"type": "stdio"}}]"#
        ),
        passes: WITH_PACKAGE,
        check: Check::Manifest(outdated_key),
    },
    Rule {
        id: "M011",
        name: "manifest-unknown-key",
        severity: Severity::Warning,
        what: "A key is not part of the manifest format.",
        why: "The schema allows any key, so a misspelt one passes and its value is never used.",
        source: SCHEMA,
        fires: manifest!(r#""websiteURL": "https://notes.example.com""#),
        passes: manifest!(r#""websiteUrl": "https://notes.example.com""#),
        check: Check::Manifest(unknown_key),
    },
    Rule {
        id: "M012",
        name: "manifest-shape",
        severity: Severity::Error,
        what: "A required key is missing, or a value has the wrong type.",
        why: "The registry refuses it. Headers and environment variables are lists of \
              `{name, ...}`, and every `default` and `value` is a string.",
        source: SCHEMA,
        fires: manifest!(
            r#""remotes": [{"type": "streamable-http", "url": "https://notes.example.com/mcp",
    "headers": {"X-Team": "docs"}}]"#
        ),
        passes: WITH_REMOTE,
        check: Check::Manifest(shape),
    },
];

enum Type {
    Text,
    Texts,
    Flag,
    OneOf(&'static [&'static str]),
    Object(&'static Shape),
    Objects(&'static Shape),
    /// A mapping of names to inputs.
    Variables,
    /// Another rule judges the value.
    Elsewhere,
}

type Keys = &'static [(&'static str, Type)];

struct Shape {
    noun: &'static str,
    /// Each with an example of its value.
    required: &'static [(&'static str, &'static str)],
    keys: &'static [Keys],
}

const ROOT: Shape = Shape {
    noun: "manifest",
    required: &[],
    keys: &[&[
        ("$schema", Elsewhere),
        ("name", Elsewhere),
        ("description", Elsewhere),
        ("version", Elsewhere),
        ("_meta", Elsewhere),
        ("title", Text),
        ("websiteUrl", Text),
        ("repository", Object(&REPOSITORY)),
        ("icons", Objects(&ICON)),
        ("packages", Objects(&PACKAGE)),
        ("remotes", Objects(&TRANSPORT)),
    ]],
};
const REPOSITORY: Shape = Shape {
    noun: "repository",
    required: &[("url", r#""https://github.com/OWNER/REPOSITORY""#), ("source", r#""github""#)],
    keys: &[&[
        ("url", Text),
        ("source", OneOf(&["github", "gitlab"])),
        ("id", Text),
        ("subfolder", Text),
    ]],
};
const ICON: Shape = Shape {
    noun: "icon",
    required: &[("src", r#""https://HOST/icon.png""#)],
    keys: &[&[
        ("src", Text),
        (
            "mimeType",
            OneOf(&["image/png", "image/jpeg", "image/jpg", "image/svg+xml", "image/webp"]),
        ),
        ("sizes", Texts),
        ("theme", OneOf(&["light", "dark"])),
    ]],
};
const PACKAGE: Shape = Shape {
    noun: "package",
    required: &[("registryType", r#""npm""#), ("transport", r#"{"type": "stdio"}"#)],
    keys: &[&[
        ("identifier", Elsewhere),
        ("version", Elsewhere),
        ("registryType", Text),
        ("registryBaseUrl", Text),
        ("fileSha256", Text),
        ("runtimeHint", Text),
        ("transport", Object(&TRANSPORT)),
        ("runtimeArguments", Objects(&ARGUMENT)),
        ("packageArguments", Objects(&ARGUMENT)),
        ("environmentVariables", Objects(&NAMED_INPUT)),
    ]],
};
const TRANSPORT: Shape = Shape {
    noun: "transport",
    required: &[("type", r#""streamable-http""#)],
    keys: &[&[
        ("type", Text),
        ("url", Text),
        ("headers", Objects(&NAMED_INPUT)),
        ("variables", Variables),
    ]],
};
const INPUT_KEYS: Keys = &[
    ("description", Text),
    ("default", Text),
    ("value", Text),
    ("placeholder", Text),
    ("choices", Texts),
    ("format", OneOf(&["string", "number", "boolean", "filepath"])),
    ("isRequired", Flag),
    ("isSecret", Flag),
    ("variables", Variables),
];
const INPUT: Shape = Shape { noun: "variable", required: &[], keys: &[INPUT_KEYS] };
const NAMED_INPUT: Shape = Shape {
    noun: "header or variable",
    required: &[("name", r#""NAME""#)],
    keys: &[INPUT_KEYS, &[("name", Text)]],
};
const ARGUMENT: Shape = Shape {
    noun: "argument",
    required: &[("type", r#""positional""#)],
    keys: &[
        INPUT_KEYS,
        &[
            ("type", OneOf(&["positional", "named"])),
            ("name", Text),
            ("valueHint", Text),
            ("isRepeated", Flag),
        ],
    ],
};

/// Old names that are more than the snake_case of the new ones.
const RENAMED: [(&str, &str); 3] =
    [("version_detail", "version"), ("registry_name", "registryType"), ("transport_type", "type")];

pub fn is_old_name(written: &str, key: &str) -> bool {
    let letters = written.chars().filter(|&letter| letter != '_');
    RENAMED.contains(&(written, key))
        || (written.trim_start_matches('_').contains('_')
            && letters.eq(key.chars().map(|letter| letter.to_ascii_lowercase())))
}

pub fn is_root_key(key: &str) -> bool {
    ROOT.names().any(|name| name == key || is_old_name(key, name))
}

impl Shape {
    fn keys(&self) -> impl Iterator<Item = &'static (&'static str, Type)> {
        self.keys.iter().copied().flatten()
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        self.keys().map(|(name, _)| *name)
    }

    fn strangers<'a>(&self, object: &'a Node) -> impl Iterator<Item = &'a Entry> {
        object.entries().iter().filter(|entry| self.names().all(|name| name != entry.key))
    }

    fn new_name(&self, written: &str) -> Option<&'static str> {
        self.names().find(|name| is_old_name(written, name))
    }
}

/// Every object of the manifest, with the shape that it should have.
fn objects<'a>(manifest: &Manifest<'a>) -> Vec<(&'a Node, &'static Shape)> {
    let mut all = vec![(manifest.root, &ROOT)];
    let mut next = 0;
    while let Some(&(object, shape)) = all.get(next) {
        next += 1;
        for (key, kind) in shape.keys() {
            let (inner, shape): (Vec<&Node>, _) = match (field(object, key), kind) {
                (Some(value), Object(shape)) => (vec![value], *shape),
                (Some(value), Objects(shape)) => (value.items().iter().collect(), *shape),
                (Some(value), Variables) => {
                    (value.entries().iter().map(|entry| &entry.value).collect(), &INPUT)
                }
                _ => continue,
            };
            all.extend(inner.into_iter().filter(|node| node.is_map()).map(|node| (node, shape)));
        }
    }
    all
}

fn is_status(shape: &Shape, entry: &Entry) -> bool {
    shape.noun == ROOT.noun && entry.key == "status"
}

fn outdated_key(manifest: &Manifest, report: &mut Report) {
    let mut outdated = Vec::new();
    for (object, shape) in objects(manifest) {
        for entry in shape.strangers(object) {
            outdated.extend(shape.new_name(&entry.key).map(|name| (entry, name)));
            if is_status(shape, entry) {
                report.add(&entry.key_span, "`status` is the registry's to set").hint("remove it");
            }
        }
    }
    outdated.sort_by_key(|(entry, _)| entry.key_span.start);
    let Some(((first, _), others)) = outdated.split_first() else {
        return;
    };
    let mut renames: Vec<_> = outdated
        .iter()
        .map(|(entry, name)| format!("{} to `{name}`", quoted(&entry.key)))
        .collect();
    renames.sort();
    renames.dedup();
    let message = format!("{} is an outdated key, which the registry refuses", quoted(&first.key));
    let draft = report.add(&first.key_span, message).hint(format!("rename {}", renames.join(", ")));
    others.iter().fold(draft, |draft, (entry, _)| draft.related(&entry.key_span));
}

fn unknown_key(manifest: &Manifest, report: &mut Report) {
    for (object, shape) in objects(manifest) {
        let stands_for_identifier = |entry: &Entry| {
            shape.noun == PACKAGE.noun && entry.key == "name" && object.get("identifier").is_none()
        };
        for entry in shape.strangers(object).filter(|entry| {
            shape.new_name(&entry.key).is_none()
                && !is_status(shape, entry)
                && !stands_for_identifier(entry)
        }) {
            let meant = match entry.key.as_str() {
                "required" => nearest("isRequired", shape.names()),
                "secret" => nearest("isSecret", shape.names()),
                "env" => nearest("environmentVariables", shape.names()),
                "homepage" | "website" => nearest("websiteUrl", shape.names()),
                key => nearest(key, shape.names()),
            };
            let hint = meant
                .map_or("remove it; your own data belongs under `_meta`".into(), |key| {
                    format!("did you mean `{key}`?")
                });
            let message = format!("the {} has an unknown key, {}", shape.noun, quoted(&entry.key));
            report.add(&entry.key_span, message).hint(hint);
        }
    }
}

fn shape(manifest: &Manifest, report: &mut Report) {
    for (object, shape) in objects(manifest) {
        for (key, example) in shape.required.iter().filter(|(key, _)| field(object, key).is_none())
        {
            report
                .add(object, format!("the {} has no `{key}`", shape.noun))
                .hint(format!("add it, as in \"{key}\": {example}"));
        }
        for (key, kind) in shape.keys() {
            if let Some(value) = field(object, key)
                && let Some(wanted) = kind.unmet_by(value)
            {
                report.add(value, format!("`{key}` must be {wanted}"));
            }
        }
    }
}

impl Type {
    fn unmet_by(&self, value: &Node) -> Option<String> {
        let is_text = |node: &Node| node.as_str().is_some();
        let is_list_of =
            |fits: fn(&Node) -> bool| value.is_list() && value.items().iter().all(fits);
        let object = |shape: &Shape| {
            let keys: Vec<_> = shape.required.iter().map(|(key, _)| format!("\"{key}\"")).collect();
            format!("{{{}, ...}}", keys.join(", "))
        };
        let (fits, wanted) = match self {
            Elsewhere => return None,
            Text => (is_text(value), "a string, in quotes".into()),
            Texts => (is_list_of(is_text), "a list of strings".into()),
            Flag => (matches!(value.data, Data::Bool(_)), "true or false, without quotes".into()),
            OneOf(words) => (
                value.as_str().is_some_and(|word| words.contains(&word)),
                format!("one of {}", words.join(", ")),
            ),
            Object(shape) => (value.is_map(), format!("an object, {}", object(shape))),
            Objects(shape) => (is_list_of(Node::is_map), format!("a list of {}", object(shape))),
            Variables => (
                value.is_map() && value.entries().iter().all(|entry| entry.value.is_map()),
                "an object that holds an object for each variable".into(),
            ),
        };
        (!fits).then_some(wanted)
    }
}
