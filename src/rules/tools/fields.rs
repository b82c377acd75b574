//! The fields of a tool around its schemas.

use serde_json::Value;

use super::audit::{INPUT, OUTPUT, shown};
use super::faults::Kind;
use super::{Audit, Faults, SOUND, SPECIFICATION, limits};
use crate::finding::Severity;
use crate::mcp::Revision;
use crate::rules::{Check, Example, Rule};
use crate::wording::nearest;

const ANNOTATED: Example = catalog!(with: r#""annotations": {"readOnlyHint": true}"#);

pub const RULES: &[Rule] = &[
    Rule {
        id: "D006",
        name: "input-schema-root",
        severity: Severity::Error,
        what: "`inputSchema` is missing, or its `type` is not `object`.",
        why: "The protocol requires it. Claude Code drops the tool, and Gemini CLI and OpenCode \
              lose every tool of the server.",
        source: "The MCP specification, and five clients run against a mock server.",
        fires: catalog!(schema: "{}"),
        passes: SOUND,
        check: Check::Catalog(input_root),
    },
    Rule {
        id: "D015",
        name: "malformed-field",
        severity: Severity::Error,
        what: "A field of a tool, such as `title` or a hint in `annotations`, has the wrong type.",
        why: "The protocol allows no `null` for an absent field, and clients that check the list \
              refuse all of it for one tool.",
        source: "The MCP specification's schema, and five clients run against a mock server.",
        fires: catalog!(with: r#""annotations": {"readOnlyHint": "true"}"#),
        passes: ANNOTATED,
        check: Check::Catalog(malformed_field),
    },
    Rule {
        id: "S007",
        name: "missing-annotations",
        severity: Severity::Info,
        what: "A tool has neither `readOnlyHint` nor `destructiveHint`, or (a warning) has both \
               set, or a misspelt hint.",
        why: "Without them a client must assume that a call destroys data, and `init` and the \
              packs leave the tool uncalled.",
        source: SPECIFICATION,
        fires: SOUND,
        passes: ANNOTATED,
        check: Check::Catalog(annotations),
    },
    Rule {
        id: "S015",
        name: "output-schema-root",
        severity: Severity::Warning,
        what: "The `type` of an `outputSchema` is not `object`. This is an error if the server \
               speaks a revision before 2026-07-28.",
        why: "Only 2026-07-28 allows it, and clients on TypeScript SDK 1.x refuse the whole list.",
        source: "The MCP specification, and Gemini CLI 0.72.0 run against a mock server.",
        fires: catalog!(with: r#""outputSchema": {"type": "array", "items": {"type": "string"}}"#),
        passes: catalog!(with: r#""outputSchema": {"type": "object"}"#),
        check: Check::Catalog(output_root),
    },
];

const HINTS: [&str; 4] = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];

fn input_root(audit: &Audit, faults: &mut Faults) {
    let hint = r#"write {"type": "object", "properties": {...}}, even with no parameters"#;
    let kind = |says| Kind::new(says, hint).limits(limits::ROOT_NOT_OBJECT);
    for listed in audit.tools() {
        let schema = listed.tool.input_schema();
        let site = || listed.site("/inputSchema/type");
        if schema.is_null() {
            faults.add(kind("has no `inputSchema`"), site());
        } else if schema["type"] != "object" {
            faults.add(kind("has an `inputSchema` without `\"type\": \"object\"`"), site());
        }
    }
}

fn malformed_field(audit: &Audit, faults: &mut Faults) {
    type Wanted = (&'static str, fn(&Value) -> bool);
    const TEXT: Wanted = ("a string", Value::is_string);
    const OBJECT: Wanted = ("an object", Value::is_object);
    const FLAG: Wanted = ("true or false", Value::is_boolean);
    let fixed = [
        ("title", TEXT),
        ("description", TEXT),
        ("annotations", OBJECT),
        ("annotations/title", TEXT),
        (OUTPUT, OBJECT),
        ("execution", OBJECT),
        ("_meta", OBJECT),
        ("icons", ("a list", Value::is_array)),
    ];
    let hints = HINTS.map(|hint| (format!("/annotations/{hint}"), FLAG));
    let fields: Vec<_> = fixed
        .map(|(field, wanted)| (format!("/{field}"), wanted))
        .into_iter()
        .chain(hints)
        .collect();
    let kind = Kind::new("has {}", "correct the value, or leave the field out")
        .limits(limits::MALFORMED_TOOL);
    for listed in audit.tools() {
        for (pointer, (wanted, fits)) in &fields {
            if let Some(value) = listed.tool.0.pointer(pointer).filter(|value| !fits(value)) {
                let field = pointer.rsplit('/').next().unwrap_or_default();
                let detail = format!("{} for `{field}`, which must be {wanted}", shown(value));
                faults.add_with(kind, listed.site(pointer), detail);
            }
        }
    }
}

fn annotations(audit: &Audit, faults: &mut Faults) {
    let missing = Kind::new(
        "does not say whether it changes anything",
        "set `readOnlyHint` or `destructiveHint` in `annotations`",
    );
    let both = Kind::new("is marked both read-only and destructive", "set one of the two to false")
        .severity(Severity::Warning);
    let misspelt = Kind::new("has the annotation {}", "clients ignore a key that they do not know")
        .severity(Severity::Warning);
    for listed in audit.tools() {
        let hints = &listed.tool.0["annotations"];
        let keys = hints.as_object().into_iter().flat_map(|hints| hints.keys());
        let slip = keys.filter(|key| !HINTS.contains(&key.as_str())).find_map(|key| {
            let meant = nearest(key, HINTS).or_else(|| nearest(&format!("{key}Hint"), HINTS))?;
            hints.get(meant).is_none().then(|| format!("`{key}` in place of `{meant}`"))
        });
        if let Some(slip) = slip {
            faults.add_with(misspelt, listed.site("/annotations"), slip);
        } else if hints["readOnlyHint"] == true && hints["destructiveHint"] == true {
            faults.add(both, listed.site("/annotations/destructiveHint"));
        } else if hints["readOnlyHint"].is_null() && hints["destructiveHint"].is_null() {
            faults.add(missing, listed.site("/name"));
        }
    }
}

fn output_root(audit: &Audit, faults: &mut Faults) {
    let revision = audit.server.catalog.protocol_version.as_deref();
    let is_forbidden =
        Revision::ALL.iter().any(|one| !one.is_modern() && Some(one.name()) == revision);
    let kind = Kind::new(
        "is not of `\"type\": \"object\"`, which only 2026-07-28 allows",
        r#"wrap the value in an object, such as {"result": ...}"#,
    )
    .severity(if is_forbidden { Severity::Error } else { Severity::Warning })
    .limits(limits::OUTPUT_NOT_OBJECT);
    for schema in audit.schemas.iter().filter(|schema| schema.field != INPUT) {
        if schema.root["type"] != "object" {
            faults.add(kind, schema.root_site("/type"));
        }
    }
}
