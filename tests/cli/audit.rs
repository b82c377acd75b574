//! Tool audits, manifests, the rule pages and SARIF.
