//! Rules for `server.json`, the manifest of the MCP registry.

use super::{Check, Report, Rule};
use crate::document::Node;
use crate::finding::Finding;
use crate::source::Source;

pub const RULES: &[&[Rule]] = &[];

pub struct Manifest<'a> {
    root: &'a Node,
    /// The package.json beside it.
    package: Option<(&'a Source, &'a Node)>,
}

/// Whether this is a manifest: `server.json` is also a common name for unrelated files.
pub fn is_manifest(root: &Node) -> bool {
    root.get("packages").is_some() || root.get("remotes").is_some()
}

/// Checks a manifest, given the package.json beside it.
pub fn check(source: &Source, root: &Node, package: Option<(&Source, &Node)>) -> Vec<Finding> {
    let manifest = Manifest { root, package };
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
