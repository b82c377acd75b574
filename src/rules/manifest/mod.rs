//! Rules for `server.json`, the manifest of the MCP registry.

/// An example manifest: the fields that every manifest needs, then the given ones.
macro_rules! manifest {
    ($fields:literal) => {
        manifest!(
            "io.github.alex/notes",
            "Search and edit a shared notebook.",
            "1.0.0",
            concat!(",\n  ", $fields)
        )
    };
    ($name:literal, $description:literal, $version:literal, $rest:expr) => {
        crate::rules::Example::new(
            "server.json",
            concat!(
                "{\n  \"$schema\": \"https://static.modelcontextprotocol.io/schemas/2025-12-11/",
                "server.schema.json\",\n  \"name\": \"",
                $name,
                "\",\n  \"description\": \"",
                $description,
                "\",\n  \"version\": \"",
                $version,
                "\"",
                $rest,
                "\n}"
            ),
        )
    };
}

mod drift;
mod identity;
mod links;
mod packages;
mod shape;
mod transports;

use super::{Check, Example, Report, Rule};
use crate::document::{Entry, Node};
use crate::finding::Finding;
use crate::source::Source;

pub const RULES: &[&[Rule]] = &[
    identity::RULES,
    packages::RULES,
    shape::RULES,
    transports::RULES,
    links::RULES,
    drift::RULES,
];

const SCHEMA: &str = "The registry's `server.schema.json`, version 2025-12-11.";
const VALIDATORS: &str = "`internal/validators` in modelcontextprotocol/registry.";

const WITH_REMOTE: Example = manifest!(
    r#""remotes": [{"type": "streamable-http", "url": "https://notes.example.com/mcp"}]"#
);
const WITH_PACKAGE: Example = manifest!(
    r#""packages": [{"registryType": "npm", "identifier": "notes-mcp", "version": "1.0.0",
    "transport": {"type": "stdio"}}]"#
);

pub struct Manifest<'a> {
    root: &'a Node,
    /// The package.json beside it.
    package_json: Option<(&'a Source, &'a Node)>,
}

impl<'a> Manifest<'a> {
    fn packages(&self) -> impl Iterator<Item = &'a Node> {
        objects(self.root, "packages")
    }

    fn remotes(&self) -> impl Iterator<Item = &'a Node> {
        objects(self.root, "remotes")
    }
}

/// The entry under `key` or an outdated name for it, so that one mistake gives one finding.
fn entry<'a>(object: &'a Node, key: &str) -> Option<&'a Entry> {
    let outdated = || object.entries().iter().find(|entry| shape::is_old_name(&entry.key, key));
    object.entry(key).or_else(outdated).filter(|entry| !entry.value.is_null())
}

fn field<'a>(object: &'a Node, key: &str) -> Option<&'a Node> {
    entry(object, key).map(|entry| &entry.value)
}

fn text<'a>(object: &'a Node, key: &str) -> Option<(&'a Node, &'a str)> {
    field(object, key).and_then(|node| Some((node, node.as_str()?)))
}

fn word<'a>(object: &'a Node, key: &str) -> &'a str {
    text(object, key).map_or("", |(_, text)| text)
}

fn objects<'a>(object: &'a Node, key: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
    field(object, key).into_iter().flat_map(Node::items).filter(|item| item.is_map())
}

/// Whether this is a manifest: `server.json` is also a common name for unrelated files.
pub fn is_manifest(root: &Node) -> bool {
    let schema = word(root, "$schema");
    if schema.contains("modelcontextprotocol") && schema.contains("server") {
        return true;
    }
    let has = |object: &Node, key| field(object, key).is_some();
    let is_namespaced = word(root, "name")
        .split_once('/')
        .is_some_and(|(namespace, _)| namespace.contains('.') && !namespace.contains(':'));
    let has_only_our_keys = root.entries().len() >= 2
        && root.entries().iter().all(|entry| shape::is_root_key(&entry.key));
    let is_remote = |remote: &Node| {
        has(remote, "url") && matches!(word(remote, "type"), "streamable-http" | "sse")
    };
    (is_namespaced && (has(root, "description") || has(root, "version")))
        || has_only_our_keys
        || objects(root, "packages").any(|package| has(package, "registryType"))
        || objects(root, "remotes").any(is_remote)
}

/// Checks a manifest, given the package.json beside it.
pub fn check(source: &Source, root: &Node, package_json: Option<(&Source, &Node)>) -> Vec<Finding> {
    let manifest = Manifest { root, package_json };
    let mut findings = Vec::new();
    for rule in super::all() {
        if let Check::Manifest(check) = rule.check {
            let mut report = Report::in_file(rule, source, Some(root));
            check(&manifest, &mut report);
            findings.extend(report.into_findings());
        }
    }
    findings
}
