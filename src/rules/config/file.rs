//! Whether the client can read the file at all.

use super::{FROM_CLIENTS, FROM_NPM_TOOL, PLAIN, Subject, edits, error_if, project, reader};
use crate::config::client::{Syntax, Takes};
use crate::finding::Severity;
use crate::rules::{Check, Example, Report, Rule};

pub const BYTE_ORDER_MARK: &str = "C013";

pub const SYNTAX_ERROR: Rule = Rule {
    id: "C000",
    name: "syntax-error",
    severity: Severity::Error,
    what: "A file cannot be read, or does not parse.",
    why: "The client loads none of its servers, and often says nothing.",
    source: FROM_NPM_TOOL,
    fires: project(r#"{"mcpServers": {"notes": {"command": "C:\Users\me\notes.exe"}}}"#),
    passes: PLAIN,
    check: Check::Config(syntax_error),
};

pub const RULES: &[Rule] = &[
    SYNTAX_ERROR,
    Rule {
        id: "C012",
        name: "refused-syntax",
        severity: Severity::Error,
        what: "A comment or trailing comma stands in a file whose client takes none.",
        why: "VS Code, Zed and OpenCode take both, Gemini CLI takes comments only, and Claude \
              Code takes neither. It is a warning where a client's parser is not documented.",
        source: FROM_CLIENTS,
        fires: project(r#"{"mcpServers": {"notes": {"command": "notes-mcp"},}}"#),
        passes: Example::new(
            ".vscode/mcp.json",
            r#"{"servers": {"notes": {"command": "notes-mcp"},}}"#,
        ),
        check: Check::Config(refused_syntax),
    },
    Rule {
        id: BYTE_ORDER_MARK,
        name: "byte-order-mark",
        severity: Severity::Error,
        what: "A file starts with a byte order mark that its client refuses, or is UTF-16.",
        why: "Windows PowerShell and some editors write these, and no editor shows them. Gemini \
              CLI exits on the mark, and Copilot CLI loads no servers.",
        source: FROM_CLIENTS,
        fires: Example::new(".gemini/settings.json", "\u{feff}{\"mcpServers\": {}}"),
        passes: project("\u{feff}{\"mcpServers\": {}}"),
        check: Check::Config(byte_order_mark),
    },
    Rule {
        id: "C014",
        name: "unread-file",
        severity: Severity::Error,
        what: "Servers stand in a file where the client does not look for them.",
        why: "Claude Code reads servers from `.mcp.json` and `~/.claude.json`, never from \
              `~/.claude/settings.json`. In a project's settings it is a warning, as in \
              `.claude/mcp.json`, which counts only if `--mcp-config` names it.",
        source: FROM_CLIENTS,
        fires: Example::new(".claude/settings.json", PLAIN.text),
        passes: PLAIN,
        check: Check::Config(unread_file),
    },
];

fn syntax_error(subject: &Subject, report: &mut Report) {
    let file = subject.file;
    let Err(error) = &file.root else {
        return;
    };
    let is_blank = file.source.text.trim().is_empty();
    let text = file.source.text.to_lowercase();
    let mentions_servers = text.contains("mcp") || text.contains("context_servers");
    if file.is_general_settings() && !mentions_servers {
        return;
    }
    let format = if file.is_toml() { "TOML" } else { "JSON" };
    let hint = match is_blank {
        true => format!(r#"write {{"{}": {{}}}}, or delete the file"#, file.client.root_key),
        false => format!("{} loads nothing from this file until it parses", file.client.name),
    };
    report
        .add(error.offset..error.offset, format!("invalid {format}: {}", error.message))
        .hint(hint);
}

/// A settings file without servers is not ours to judge.
fn is_ours(subject: &Subject) -> bool {
    !(subject.file.is_general_settings() && subject.file.sections().is_empty())
}

fn refused_syntax(subject: &Subject, report: &mut Report) {
    let file = subject.file;
    let Syntax::Json { comments, trailing_commas } = file.client.syntax else {
        return;
    };
    let kinds = [
        (comments, &file.extras.comments, "comment"),
        (trailing_commas, &file.extras.trailing_commas, "trailing comma"),
    ];
    for (takes, spans, noun) in kinds {
        let Some(first) = spans.first().filter(|_| takes != Takes::Yes && is_ours(subject)) else {
            continue;
        };
        let message = match takes {
            Takes::No => format!("{} refuses a file with a {noun}", file.client.name),
            _ => format!("a {noun} is not JSON, and {} may refuse the file", file.client.name),
        };
        let hint = match spans.len() {
            1 => "remove it".to_owned(),
            all => format!("remove all {all}"),
        };
        let draft = report.add(first, message).severity(error_if(takes == Takes::No)).hint(hint);
        let draft = spans.iter().skip(1).take(10).fold(draft, |draft, span| draft.related(span));
        draft.clients(reader(file)).unsafe_fix(spans.iter().map(|span| edits::replace(span, "")));
    }
}

fn byte_order_mark(subject: &Subject, report: &mut Report) {
    let (file, client) = (subject.file, subject.file.client);
    let Some(encoding) = file.source.byte_order_mark.filter(|_| is_ours(subject)) else {
        return;
    };
    let (what, takes) = match (encoding.name(), client.byte_order_mark) {
        ("UTF-8", takes) => ("starts with a byte order mark", takes),
        (_, takes) if takes == Takes::No || file.is_toml() => ("is UTF-16", Takes::No),
        _ => ("is UTF-16", Takes::Unsure),
    };
    if takes != Takes::Yes {
        let verb = if takes == Takes::No { "refuses" } else { "may refuse" };
        report
            .add(0..0, format!("the file {what}, which {} {verb}", client.name))
            .severity(error_if(takes == Takes::No))
            .hint("save it as UTF-8 without a byte order mark")
            .clients(reader(file))
            .safe_fix([]);
    }
}

fn unread_file(subject: &Subject, report: &mut Report) {
    let file = subject.file;
    let key = subject.entries.first().and_then(|entry| entry.section.key);
    if let Some(key) = key.filter(|_| !file.is_read()) {
        let place = if file.is_user_level { "~/.claude.json" } else { ".mcp.json" };
        report
            .add(
                &key.key_span,
                format!("{} does not read servers from this file", file.client.name),
            )
            .severity(error_if(file.is_user_level && file.is_called("settings.json")))
            .hint(format!("move them to {place}"))
            .clients(reader(file));
    }
}
