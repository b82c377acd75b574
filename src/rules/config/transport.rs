//! An entry's `type` and URL.

use url::Url;

use super::{FROM_CLIENTS, FROM_NPM_TOOL, Profile, Subject};
use super::{edits, error_if, flag, kind_of, project, reader, refusal, short};
use crate::config::client::{BareUrl, Kind, OtherType};
use crate::config::{ServerEntry, clients, variables};
use crate::document::Node;
use crate::finding::Severity;
use crate::mcp::is_loopback;
use crate::rules::{Check, Example, Report, Rule};

const REMOTE: Example =
    project(r#"{"mcpServers": {"notes": {"type": "http", "url": "https://example.com/mcp"}}}"#);

pub const RULES: &[Rule] = &[
    Rule {
        id: "C010",
        name: "invalid-url",
        severity: Severity::Error,
        what: "A server's URL is not a valid `http` or `https` URL.",
        why: "The client cannot connect.",
        source: FROM_NPM_TOOL,
        fires: project(r#"{"mcpServers": {"notes": {"type": "http", "url": "example.com/mcp"}}}"#),
        passes: REMOTE,
        check: Check::Config(invalid_url),
    },
    Rule {
        id: "C011",
        name: "plain-http",
        severity: Severity::Warning,
        what: "A URL uses plain `http://` to a host that is not loopback.",
        why: "Tokens, arguments and results cross the network unencrypted.",
        source: FROM_NPM_TOOL,
        fires: project(
            r#"{"mcpServers": {"notes": {"type": "http", "url": "http://example.com/mcp"}}}"#,
        ),
        passes: REMOTE,
        check: Check::Config(plain_http),
    },
    Rule {
        id: "C022",
        name: "wrong-type",
        severity: Severity::Error,
        what: "`type` is missing where the client needs it, is another client's spelling, or \
               contradicts the entry.",
        why: "Streamable HTTP is `http` in Claude Code and VS Code, `streamableHttp` in Cline, \
              `streamable-http` in Roo Code and `remote` in OpenCode. Without `type`, Claude \
              Code skips a `url` entry and Cline takes it for SSE.",
        source: FROM_CLIENTS,
        fires: project(r#"{"mcpServers": {"notes": {"url": "https://example.com/mcp"}}}"#),
        passes: REMOTE,
        check: Check::Config(|subject, report| {
            subject.servers().for_each(|entry| wrong_type(entry, report));
        }),
    },
];

/// mcp-doctor goes by `type`; without one, a `url` alone makes an entry remote.
pub fn is_remote_to_doctor(entry: &ServerEntry) -> bool {
    match entry.declared_kind() {
        Some(kind) => kind != Kind::Stdio,
        None => entry.node.get("url").is_some() && entry.node.get("command").is_none(),
    }
}

fn invalid_url(subject: &Subject, report: &mut Report) {
    for entry in subject.servers() {
        let is_doctor = subject.profile == Profile::Doctor;
        let node = match entry.url_entry() {
            _ if is_doctor && !is_remote_to_doctor(entry) => continue,
            Some(url) => &url.value,
            None if is_doctor => {
                let message = format!("server `{}` has no `url`", short(entry.name));
                flag(report, entry, entry.node, message);
                continue;
            }
            None => continue,
        };
        let Some(text) = node.as_str() else {
            flag(
                report,
                entry,
                node,
                format!("the URL must be a string, but is {}", kind_of(node)),
            );
            continue;
        };
        let fits = |scheme: &str| match scheme {
            "http" | "https" => true,
            "ws" | "wss" => entry.declared_kind() == Some(Kind::WebSocket),
            "unix" | "pipe" => entry.client.is(&clients::VS_CODE),
            _ => false,
        };
        let fault = match Url::parse(text) {
            _ if !variables::scan(text).is_empty() => continue,
            Ok(url) if fits(url.scheme()) => continue,
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                "it must start with https:// or http://".to_owned()
            }
            Err(error) => error.to_string(),
        };
        flag(
            report,
            entry,
            node,
            format!("the URL of `{}` is invalid: {fault}", short(entry.name)),
        );
    }
}

fn plain_http(subject: &Subject, report: &mut Report) {
    for (entry, word) in subject.servers().filter_map(|entry| Some((entry, entry.url()?))) {
        let Ok(url) = Url::parse(word.text) else {
            continue;
        };
        let host = url.host_str().unwrap_or_default();
        if matches!(url.scheme(), "http" | "ws") && !is_loopback(&url) && !host.contains(['$', '{'])
        {
            flag(report, entry, word.span, format!("traffic to {} is not encrypted", short(host)))
                .hint("use https://");
        }
    }
}

fn wrong_type(entry: &ServerEntry, report: &mut Report) {
    let client = entry.client;
    let declared = entry.node.get("type");
    let path = entry.url().and_then(|url| url.text.split(['?', '#']).next()).unwrap_or_default();
    let path = path.trim_end_matches('/');
    let remote = entry.declared_kind().filter(|kind| *kind != Kind::Stdio);
    let kind = match (entry.command(), entry.url_entry()) {
        (Some(_), None) => Kind::Stdio,
        (None, Some(_)) if !client.url_keys.is_empty() => {
            remote.unwrap_or(if path.ends_with("/sse") { Kind::Sse } else { Kind::Http })
        }
        _ => return,
    };
    // OpenCode's `remote` stands for SSE too.
    let fallback = client.spelling_of(Kind::Http).filter(|_| client.type_required);
    let Some(right) = client.spelling_of(kind).or(fallback) else {
        let name = if kind == Kind::Sse { "SSE" } else { "WebSocket" };
        let at = declared.or(entry.url_entry().map(|url| &url.value)).unwrap_or(entry.node);
        flag(report, entry, at, format!("{} cannot reach a server over {name}", client.name))
            .severity(error_if(client.confirmed && declared.is_some()))
            .hint("use the server's Streamable HTTP endpoint")
            .clients(reader(entry.file));
        return;
    };
    match declared {
        Some(declared) => {
            misspelt_type(entry, declared, kind, right, report);
            type_against_path(entry, declared, path, report);
        }
        None if entry.declared_kind().is_none() => missing_type(entry, kind, right, path, report),
        None => {}
    }
}

/// Endpoints are named by convention only, so this is a warning without a fix.
fn type_against_path(entry: &ServerEntry, declared: &Node, path: &str, report: &mut Report) {
    let client = entry.client;
    let is_sse = declared.as_str().and_then(|spelling| client.kind_of(spelling)) == Some(Kind::Sse);
    if let Some(right) = client.spelling_of(Kind::Http)
        && is_sse
        && path.ends_with("/mcp")
        && client.other_type != OtherType::Ignored
    {
        flag(
            report,
            entry,
            declared,
            "the type is the older SSE, but `/mcp` is usually Streamable HTTP",
        )
        .severity(Severity::Warning)
        .hint(advice(entry, "write", right));
    }
}

fn advice(entry: &ServerEntry, verb: &str, right: &str) -> String {
    let needs_list = entry.client.command_is_list && entry.word("command").is_some();
    let also = if needs_list { ", and give `command` as one array" } else { "" };
    format!(r#"{verb} "type": "{right}"{also}"#)
}

fn missing_type(entry: &ServerEntry, kind: Kind, right: &str, path: &str, report: &mut Report) {
    let client = entry.client;
    let takes_for_sse = kind == Kind::Http && client.bare_url == BareUrl::Sse;
    let message = if client.type_required {
        format!("without `type`, {}", refusal(entry))
    } else if kind != Kind::Stdio && client.bare_url == BareUrl::Refused {
        format!("{} skips an entry that has a `url` but no `type`", client.name)
    } else if takes_for_sse {
        format!("without `type`, {} uses the older SSE transport", client.name)
    } else {
        return;
    };
    let key = entry.url_entry().or(entry.node.entry("command"));
    let edit = edits::add_member(&entry.file.source.text, entry.node, "type", right);
    let draft = flag(report, entry, key.map_or(entry.name_span, |key| &key.key_span), message)
        .severity(error_if(!takes_for_sse))
        .hint(advice(entry, "add", right))
        .clients(reader(entry.file));
    // An entry that works over SSE today must not be switched on a guess.
    if takes_for_sse && !path.ends_with("/mcp") {
        draft.unsafe_fix(edit);
    } else {
        draft.safe_fix(edit);
    }
}

fn misspelt_type(entry: &ServerEntry, node: &Node, kind: Kind, right: &str, report: &mut Report) {
    let client = entry.client;
    let written = node.as_str().map_or(kind_of(node).into(), |text| format!("`{}`", short(text)));
    let refused = client.other_type == OtherType::Refused;
    let message = match node.as_str().and_then(|spelling| client.kind_of(spelling)) {
        _ if client.other_type == OtherType::Ignored => return,
        Some(known) if (known == Kind::Stdio) == (kind == Kind::Stdio) => return,
        Some(_) if kind == Kind::Stdio => {
            format!("the type {written} needs a `url`, not a `command`")
        }
        Some(_) => format!("the type {written} needs a `command`, not a `url`"),
        None if refused => format!("with the type {written}, {}", refusal(entry)),
        None => format!("{} does not know the type {written}", client.name),
    };
    let draft = flag(report, entry, node, message)
        .severity(error_if(refused))
        .hint(advice(entry, "write", right))
        .clients(reader(entry.file));
    let edit = [edits::replace(&node.span, edits::quoted(right))];
    // The command may start an HTTP server, and then it is the URL that is missing.
    if kind == Kind::Stdio && entry.declared_kind() != Some(Kind::Stdio) {
        draft.unsafe_fix(edit);
    } else {
        draft.safe_fix(edit);
    }
}
