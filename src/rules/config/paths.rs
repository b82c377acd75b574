//! Paths that lead nowhere, that only one machine has, or that grant too much.

use super::invocation::Invocation;
use super::{FROM_CLIENTS, PLAIN, Subject};
use super::{edits, flag, project, reader, short};
use crate::config::client::StartsIn;
use crate::config::{ServerEntry, Word, variables};
use crate::document::Node;
use crate::finding::Severity;
use crate::rules::{Check, Report, Rule};
use crate::secrets::detect;

pub const RULES: &[Rule] = &[
    Rule {
        id: "C006",
        name: "file-not-found",
        severity: Severity::Warning,
        what: "The client will not find a relative command or script.",
        why: "In a project it may only need a build. It is an error in Claude Desktop, which \
              starts servers in `/`, and in a plugin, whose servers start in the user's folder.",
        source: FROM_CLIENTS,
        fires: project(r#"{"mcpServers": {"notes": {"command": "./bin/notes"}}}"#),
        passes: PLAIN,
        check: Check::Config(|subject, report| {
            subject.servers().for_each(|entry| file_not_found(entry, report));
        }),
    },
    Rule {
        id: "C030",
        name: "placeholder",
        severity: Severity::Error,
        what: "A path or value from a README's template has not been filled in.",
        why: "With `/path/to/server` in its command line the server cannot start. In a variable, \
              a header or a disabled entry it is a warning.",
        source: "Configs in public repositories.",
        fires: project(r#"{"mcpServers": {"notes": {"command": "/path/to/notes-mcp"}}}"#),
        passes: PLAIN,
        check: Check::Config(placeholder),
    },
    Rule {
        id: "C031",
        name: "machine-path",
        severity: Severity::Info,
        what: "A project's config holds a path that only one machine is likely to have.",
        why: "The entry fails for everyone else who checks the project out.",
        source: "Configs in public repositories.",
        fires: project(r#"{"mcpServers": {"notes": {"command": "/Users/alex/bin/notes-mcp"}}}"#),
        passes: PLAIN,
        check: Check::Config(machine_path),
    },
    Rule {
        id: "C037",
        name: "escape-in-path",
        severity: Severity::Error,
        what: "A single backslash in a Windows path has made a tab, a newline or the like.",
        why: "`\\t`, `\\n`, `\\r`, `\\b` and `\\f` are valid escapes, so the file parses and \
              the path leads nowhere.",
        source: "RFC 8259, section 7.",
        fires: project(r#"{"mcpServers": {"notes": {"command": "C:\tools\notes.exe"}}}"#),
        passes: project(r#"{"mcpServers": {"notes": {"command": "C:\\tools\\notes.exe"}}}"#),
        check: Check::Config(escape_in_path),
    },
];

const INTERPRETERS: &str = "node bun deno tsx ts-node ruby php java dotnet bash sh py uv";
const SCRIPT_ENDINGS: &str = "js mjs cjs ts mts py rb php jar sh dll csproj";
const FOLDER_OPTIONS: &[&str] = &["--directory", "--cwd", "--prefix"];

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

/// Whether `path` is absolute on any system.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

fn is_relative(path: &str) -> bool {
    !is_absolute(path) && !path.contains("://") && variables::scan(path).is_empty()
}

/// Whether an entry that names a `cwd` which its client ignores seems to need it.
pub fn ignored_folder_matters(entry: &ServerEntry) -> bool {
    entry.client.starts_in != StartsIn::Unknown
        && (entry.client.confirmed || !entry.args().iter().any(|word| is_absolute(word.text)))
}

/// The file or folder that must exist for the server to start.
fn needed_path<'a>(call: &Invocation<'a>) -> Option<Word<'a>> {
    let is_interpreter = |name: &str| {
        name.starts_with("python") || INTERPRETERS.split(' ').any(|known| known == name)
    };
    if call.command.text.contains(['/', '\\']) && is_relative(call.command.text) {
        return Some(call.command);
    }
    let mut operands = call.args.iter().filter(|word| !word.text.starts_with('-'));
    let by_npx = call.program == "npx" && operands.next().is_some_and(|w| is_interpreter(w.text));
    if !is_interpreter(&call.program) && !by_npx {
        return None;
    }
    for (index, word) in call.args.iter().enumerate() {
        let (option, value) = word.text.split_once('=').unwrap_or((word.text, ""));
        let ending = word.text.rsplit_once('.').map_or("", |(_, ending)| ending);
        if FOLDER_OPTIONS.contains(&option) {
            let inline = Some(Word { text: value, span: word.span }).filter(|_| !value.is_empty());
            return inline.or(call.args.get(index + 1).copied());
        } else if ["-m", "-c", "-e", "x", "tool"].contains(&word.text) {
            return None;
        } else if SCRIPT_ENDINGS.split(' ').any(|known| known == ending) && !option.starts_with('-')
        {
            return Some(*word).filter(|word| !word.text.starts_with("npm:"));
        }
    }
    None
}

fn file_not_found(entry: &ServerEntry, report: &mut Report) {
    let Some(call) = Invocation::of(entry).filter(|call| !call.has_moved) else {
        return;
    };
    let (file, client) = (entry.file, entry.client);
    if super::command::holds_arguments(entry, call.command.text) {
        return;
    }
    let needed = needed_path(&call);
    // A user's own file is about this machine, so its absolute paths can be checked too.
    for word in [Some(call.command), needed].into_iter().flatten().filter(|_| file.is_user_level) {
        let path = std::path::Path::new(word.text);
        let exists = path.exists() || cfg!(windows) && which::which(path).is_ok();
        if path.is_absolute() && variables::scan(word.text).is_empty() && !exists {
            flag(report, entry, word.span, format!("`{}` does not exist", short(word.text)));
        }
    }
    let Some(word) = needed.filter(|word| is_relative(word.text) && !is_template(word.text)) else {
        return;
    };
    let path = word.text.replace('\\', "/");
    let (shown, inner) = (short(word.text), short(path.trim_start_matches("./")));
    let cwd = entry.node.get("cwd").and_then(Node::as_str);
    match client.starts_in {
        StartsIn::Root => {
            let why = if cwd.is_some() { "does not apply `cwd`" } else { "starts in no project" };
            let message = format!("{} {why}, so `{shown}` is looked up in /", client.name);
            let example = cwd.map_or(String::new(), |cwd| format!(": {}/{inner}", short(cwd)));
            flag(report, entry, word.span, message)
                .severity(Severity::Error)
                .hint(format!("use an absolute path{example}"))
                .clients(reader(file));
        }
        StartsIn::UsersFolder => {
            let message =
                format!("a plugin's servers start in the user's folder, not at `{shown}`");
            let right = format!("${{CLAUDE_PLUGIN_ROOT}}/{}", path.trim_start_matches("./"));
            let draft = flag(report, entry, word.span, message)
                .severity(Severity::Error)
                .hint(format!("write {}", short(&right)))
                .clients(reader(file));
            if file.source.text[word.span.clone()] == edits::quoted(word.text) {
                draft.unsafe_fix([edits::replace(word.span, edits::quoted(&right))]);
            }
        }
        _ if file.is_user_level => {}
        _ => {
            let cwd = cwd.filter(|_| client.reads("cwd")).unwrap_or(".");
            let cwd = cwd.replace("${workspaceFolder}", ".");
            if is_relative(&cwd) && !file.folder.join(cwd).join(&path).exists() {
                flag(report, entry, word.span, format!("`{shown}` does not exist"))
                    .hint("build it first, or give the path from the root of the project");
            }
        }
    }
}

fn is_template(text: &str) -> bool {
    let text = text.to_lowercase().replace(['\\', '_'], "/").replace('-', "/");
    let marks = "/path/to/ /absolute/path/ /full/path/ /your/username/ /yourusername/ /yourname/ \
        /your/user/ /your/name/ /your/path/ /your/project/ /users/username/ /home/username/";
    let padded = format!("/{text}/");
    let in_brackets = padded.contains("/<") && padded.contains(">/") && !text.contains(['=', '"']);
    in_brackets || marks.split(' ').any(|mark| padded.contains(mark))
}

fn placeholder(subject: &Subject, report: &mut Report) {
    for entry in subject.servers() {
        let cwd = entry.honoured("cwd").and_then(Word::of);
        let needed = entry.line.iter().copied().chain(cwd).chain(entry.url());
        let pairs = entry.env().iter().chain(entry.headers());
        let given = pairs.filter_map(|pair| Some((Word::of(&pair.value)?, pair.key.as_str())));
        for (word, name) in needed.map(|word| (word, "")).chain(given) {
            // Without a separator, `path-to-regexp` is a name.
            let is_path = word.text.contains(['/', '\\']) || !word.text.contains('-');
            let is_bracketed = word.text.starts_with('<');
            let is_template = (is_path || is_bracketed) && is_template(word.text);
            let is_unfilled = detect::asks_for_a_value(word.text)
                && (name.is_empty() || detect::is_secret_name(name));
            if (is_template || is_unfilled) && variables::scan(word.text).is_empty() {
                let breaks = is_template && name.is_empty() && !entry.is_disabled();
                let what = if word.text.contains(['/', '\\']) { "path" } else { "value" };
                flag(report, entry, word.span, format!("this is a placeholder, not a real {what}"))
                    .severity(super::error_if(breaks && what == "path"))
                    .hint(format!("replace it with your own {what}"));
            }
        }
    }
}

fn machine_path(subject: &Subject, report: &mut Report) {
    let is_local = |word: &Word| {
        let prefixes = ["/Users/", "/home/", "/mnt/", "/Volumes/", "/var/www/", "/opt/homebrew/"];
        let path = word.text.rsplit('=').next().unwrap_or_default();
        let is_windows = has_drive(path) && path[2..].starts_with(['/', '\\']) && path.len() > 3;
        let is_local = is_windows || prefixes.iter().any(|prefix| path.starts_with(prefix));
        (is_local || path.contains("venv/Scripts/")) && !is_template(path)
    };
    for entry in subject.servers().filter(|_| subject.file.is_shared()) {
        if let Some(word) = own_words(entry).find(is_local) {
            flag(
                report,
                entry,
                word.span,
                "other people's machines are unlikely to have this path",
            )
            .hint("use a path inside the project, or a variable");
        }
    }
}

fn escape_in_path(subject: &Subject, report: &mut Report) {
    let is_mangled = |word: &Word| {
        let path = word.text.rsplit('=').next().unwrap_or_default();
        let escapes = ['\t', '\n', '\r', '\u{8}', '\u{c}'];
        let is_root = |rest: &str| rest.starts_with(['\\', '/']) || rest.starts_with(escapes);
        has_drive(path) && is_root(&path[2..]) && path.trim_end().contains(escapes)
    };
    for entry in subject.servers() {
        for word in own_words(entry).filter(is_mangled) {
            flag(report, entry, word.span, "a backslash in this path is read as an escape")
                .hint(r"write each as \\, or use forward slashes");
        }
    }
}

/// The command line, the folder and the values of the variables.
fn own_words<'e, 'a>(entry: &'e ServerEntry<'a>) -> impl Iterator<Item = Word<'a>> + 'e {
    let env = entry.env().iter().filter_map(|pair| Word::of(&pair.value));
    entry.line.iter().copied().chain(entry.word("cwd")).chain(env)
}

/// The script that an entry's interpreter runs, as it is written.
pub fn script<'a>(entry: &ServerEntry<'a>) -> Option<&'a str> {
    Some(needed_path(&Invocation::of(entry)?)?.text)
}
