//! Whether an entry has the shape that its client wants.

use super::{FROM_CLIENTS, FROM_NPM_TOOL, PLAIN, Profile, Subject};
use super::{edits, error_if, flag, kind_of, project, reader, refusal, short};
use crate::config::client::Kind;
use crate::config::{ServerEntry, clients};
use crate::document::{Data, Entry};
use crate::finding::Severity;
use crate::rules::{Check, Example, Report, Rule};
use crate::wording;

pub const RULES: &[Rule] = &[
    Rule {
        id: "C003",
        name: "entry-not-object",
        severity: Severity::Error,
        what: "A server's entry is not an object.",
        why: "The client cannot tell what to start.",
        source: FROM_NPM_TOOL,
        fires: project(r#"{"mcpServers": {"notes": "notes-mcp"}}"#),
        passes: PLAIN,
        check: Check::Config(entry_not_object),
    },
    Rule {
        id: "C004",
        name: "nothing-to-start",
        severity: Severity::Error,
        what: "An entry has neither a `command` nor a `url`.",
        why: "The client cannot tell what to start.",
        source: FROM_NPM_TOOL,
        fires: project(r#"{"mcpServers": {"notes": {"args": ["notes.js"]}}}"#),
        passes: PLAIN,
        check: Check::Config(nothing_to_start),
    },
    Rule {
        id: "C018",
        name: "foreign-entry",
        severity: Severity::Error,
        what: "An entry has another client's shape.",
        why: "OpenCode wants `command` as one array and the others as a string. Only Windsurf \
              reads `serverUrl`, and only Gemini CLI `httpUrl`. Claude Desktop's file takes no \
              remote servers. Codex refuses an entry that mixes local and remote keys.",
        source: FROM_CLIENTS,
        fires: project(r#"{"mcpServers": {"notes": {"command": ["notes-mcp", "serve"]}}}"#),
        passes: Example::new(
            "opencode.json",
            r#"{"mcp": {"notes": {"type": "local", "command": ["notes-mcp", "serve"]}}}"#,
        ),
        check: Check::Config(|subject, report| {
            for entry in subject.servers() {
                command_shape(entry, report);
                url_shape(entry, report);
                mixed_keys(entry, report);
            }
        }),
    },
    Rule {
        id: "C019",
        name: "ignored-key",
        severity: Severity::Warning,
        what: "An entry has a key that its client ignores.",
        why: "The setting has no effect: Claude Code, Codex and Gemini CLI start a server that \
              says `disabled`, Claude Code ignores `cwd`, and OpenCode ignores `env`.",
        source: FROM_CLIENTS,
        fires: project(r#"{"mcpServers": {"notes": {"command": "notes-mcp", "disabled": true}}}"#),
        passes: Example::new(
            ".roo/mcp.json",
            r#"{"mcpServers": {"notes": {"command": "notes-mcp", "disabled": true}}}"#,
        ),
        check: Check::Config(|subject, report| {
            for entry in subject.servers() {
                entry.node.entries().iter().for_each(|key| ignored_key(entry, key, report));
            }
        }),
    },
];

/// Keys that people add for readers, knowing that no client uses them.
const NOTES: &[&str] = &["name", "title", "description", "comment", "note", "notes"];
/// Keys that mean the same in different clients, or in people's memory.
const SYNONYMS: &[&[&str]] = &[
    &["env", "environment", "envs", "environmentVariables"],
    &["headers", "http_headers"],
    &["args", "arguments"],
    &["command", "cmd", "executable"],
    &["url", "uri", "endpoint", "baseUrl"],
    &["type", "transport", "transportType"],
    &["cwd", "workingDirectory", "workingDir", "workdir"],
];

fn entry_not_object(subject: &Subject, report: &mut Report) {
    for entry in subject.entries.iter().filter(|entry| !entry.node.is_map()) {
        let (name, kind) = (short(entry.name), kind_of(entry.node));
        let hint = match entry.client.reads(entry.name) {
            true => r#"the server's name is missing: "NAME": {"command": …}"#,
            false => r#"write {"command": …} or {"url": …}"#,
        };
        flag(
            report,
            entry,
            entry.node,
            format!("server `{name}` must be an object, but is {kind}"),
        )
        .hint(hint);
    }
}

fn nothing_to_start(subject: &Subject, report: &mut Report) {
    for entry in subject.servers() {
        let name = short(entry.name);
        if subject.profile == Profile::Doctor {
            let has_command =
                entry.word("command").is_some_and(|word| !word.text.trim().is_empty());
            if !has_command && !super::transport::is_remote_to_doctor(entry) {
                let at = entry.node.get("command").unwrap_or(entry.node);
                flag(report, entry, at, format!("server `{name}` has no `command`"));
            }
        } else if entry.kind().is_none() && !entry.is_override() {
            let hint = match entry.node.get("command") {
                Some(_) => "`command` must be the name of a program",
                None if crate::config::holds_servers(entry.node) => {
                    "its servers are nested one level too deep; move them up"
                }
                None => "add `command` for a local server, or `url` for a remote one",
            };
            let message = format!("server `{name}` has neither a `command` nor a `url`");
            flag(report, entry, entry.name_span, message).hint(hint);
        }
    }
}

fn command_shape(entry: &ServerEntry, report: &mut Report) {
    let Some(command) = entry.node.get("command").filter(|_| entry.command().is_some()) else {
        return;
    };
    let fits = match command.data {
        Data::List(_) => entry.client.command_is_list,
        Data::Map(_) => entry.client.is(&clients::ZED),
        _ => !entry.client.command_is_list,
    };
    if fits {
        return;
    }
    let words: Vec<String> = entry.line.iter().map(|word| edits::quoted(word.text)).collect();
    let (wanted, hint) = match entry.client.command_is_list {
        true => ("one array", format!(r#""command": [{}]"#, words.join(", "))),
        false => {
            ("a string", format!(r#""command": {}, "args": [{}]"#, words[0], words[1..].join(", ")))
        }
    };
    flag(report, entry, command, format!("`command` must be {wanted}, or {}", refusal(entry)))
        .hint(format!("write {}", short(&hint)))
        .clients(reader(entry.file));
}

fn url_shape(entry: &ServerEntry, report: &mut Report) {
    let client = entry.client;
    let Some(url) = entry.url_entry().filter(|_| entry.command().is_none()) else {
        return;
    };
    match client.url_keys.first() {
        None => {
            let message = format!("{} takes only `command` entries in this file", client.name);
            flag(report, entry, &url.key_span, message).clients(reader(entry.file)).hint(
                "add the URL as a connector in the app, or use a stdio bridge such as mcp-remote",
            );
        }
        Some(right) if !client.url_keys.contains(&url.key.as_str()) => {
            let message = format!("{} does not read `{}`", client.name, url.key);
            flag(report, entry, &url.key_span, message)
                .hint(format!("rename it to `{right}`"))
                .clients(reader(entry.file))
                .unsafe_fix([edits::replace(&url.key_span, edits::quoted(right))]);
        }
        Some(_) => {}
    }
}

fn mixed_keys(entry: &ServerEntry, report: &mut Report) {
    let is_codex = entry.client.is(&clients::CODEX);
    let (misplaced, kind): (&[&str], _) = match entry.command() {
        Some(_) if is_codex => {
            (&["url", "bearer_token_env_var", "http_headers", "env_http_headers"], "local")
        }
        None if is_codex && entry.url().is_some() => {
            (&["args", "env", "env_vars", "cwd"], "remote")
        }
        Some(_) => (&["url"], "local"),
        None => return,
    };
    for key in misplaced.iter().filter_map(|key| entry.node.entry(key)) {
        let effect = if is_codex { refusal(entry) } else { "only one of them is used".into() };
        let message = format!("`{}` does not belong in a {kind} entry: {effect}", key.key);
        flag(report, entry, &key.key_span, message)
            .severity(error_if(is_codex))
            .hint("an entry is either local, with `command`, or remote, with `url`");
    }
    if let Some(key) = entry.node.entry("bearer_token").filter(|_| is_codex) {
        flag(report, entry, &key.key_span, format!("with `bearer_token`, {}", refusal(entry)))
            .hint(r#"name a variable that holds it: bearer_token_env_var = "NAME""#)
            .clients(reader(entry.file));
    }
}

fn ignored_key(entry: &ServerEntry, member: &Entry, report: &mut Report) {
    let (client, key) = (entry.client, member.key.as_str());
    let is_idle = match &member.value.data {
        Data::Null => true,
        Data::Bool(on) => *on == (key == "enabled"),
        Data::List(items) => items.is_empty(),
        Data::Map(entries) => entries.is_empty(),
        _ => false,
    };
    let is_note = NOTES.contains(&key) || key.starts_with(['_', '$', '/', '#']);
    // Other rules explain these. Copilot CLI reads `tools` in the file that it shares.
    let is_explained = crate::config::URL_KEYS.contains(&key)
        || key == "bearer_token"
        || key == "args" && entry.word("command").is_some()
        || key == "tools" && entry.file.is_called(".mcp.json");
    let is_remote = entry.kind().is_some_and(|kind| kind != Kind::Stdio);
    let misplaced = key == client.env_key && is_remote && !client.is(&clients::CODEX);
    if is_idle || is_note || is_explained || client.reads(key) && !misplaced {
        return;
    }
    let synonyms = SYNONYMS.iter().find(|group| group.contains(&key)).copied().unwrap_or(&[]);
    let meant = client.entry_keys().find(|known| synonyms.contains(known));
    let meant = meant.or_else(|| wording::nearest(key, client.entry_keys()));
    let hint = match (key, meant) {
        _ if misplaced && !client.confirmed => return,
        _ if misplaced => {
            format!("a remote server gets no variables; use `{}`", client.headers_key)
        }
        ("disabled" | "enabled", _) if !client.confirmed => return,
        ("disabled", _) if client.reads("enabled") => {
            "the server still starts; set `enabled` to false".into()
        }
        ("enabled", _) if client.reads("disabled") => {
            "the server still starts; set `disabled` to true".into()
        }
        ("disabled" | "enabled", _) => "the server still starts; remove the entry".into(),
        ("cwd", None) if super::paths::ignored_folder_matters(entry) => {
            "give paths that do not depend on it, or pass the folder as an argument".into()
        }
        ("args", _) if client.command_is_list => "put the arguments in `command`".into(),
        (_, Some(meant)) if entry.node.get(meant).is_none() => format!("did you mean `{meant}`?"),
        _ if client.confirmed => "remove it".into(),
        _ => return,
    };
    let message = format!("{} ignores `{}` here", client.name, short(key));
    flag(report, entry, &member.key_span, message).hint(hint).clients(reader(entry.file));
}
