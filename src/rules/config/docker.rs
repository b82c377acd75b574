//! Mistakes with docker and podman.

use super::invocation::{Invocation, after_words, among, each, offer, split_options};
use super::{MAX_FINDINGS, edits, flag, project, short};
use crate::config::{ServerEntry, Word};
use crate::finding::Severity;
use crate::rules::{Check, Report, Rule};

pub const RULES: &[Rule] = &[
    Rule {
        id: "C028",
        name: "docker-stdio",
        severity: Severity::Error,
        what: "`docker run` or `docker exec` lacks `-i`, or has `-t` or `-d`.",
        why: "Without `-i` the server's input is closed, `-t` needs a terminal where a client \
              gives a pipe, and `-d` leaves the server's input and output unconnected.",
        source: "<https://docs.docker.com/reference/cli/docker/container/run/>",
        fires: project(r#"{"mcpServers": {"a": {"command": "docker", "args": ["run", "notes"]}}}"#),
        passes: project(
            r#"{"mcpServers": {"a": {"command": "docker", "args": ["run", "-i", "notes"]}}}"#,
        ),
        check: Check::Config(|subject, report| each(subject, report, docker_stdio)),
    },
    Rule {
        id: "C036",
        name: "docker-env",
        severity: Severity::Warning,
        what: "A variable in `env` is not passed on to the container.",
        why: "`env` reaches the `docker` command alone. The container gets only what `-e` or \
              `--env-file` names.",
        source: "<https://docs.docker.com/reference/cli/docker/container/run/#env>",
        fires: project(
            r#"{"mcpServers": {"a": {"command": "docker", "args": ["run", "-i", "notes"], "env": {"REGION": "eu"}}}}"#,
        ),
        passes: project(
            r#"{"mcpServers": {"a": {"command": "docker", "args": ["run", "-i", "-e", "REGION", "notes"], "env": {"REGION": "eu"}}}}"#,
        ),
        check: Check::Config(|subject, report| each(subject, report, unforwarded_env)),
    },
];

const GLOBAL_OPTIONS: &str = "--context -c --host -H --config --log-level -l --tlscacert \
    --tlscert --tlskey --connection --url";
const SWITCHES: &str = "--rm --init --interactive --tty --detach --privileged --read-only \
    --publish-all --no-healthcheck --quiet --sig-proxy --oom-kill-disable --use-api-socket \
    --disable-content-trust --replace --rmi --env-host --no-hosts";
/// How the names start of variables that the command itself reads.
const OWN_VARIABLES: &str = "DOCKER_ CONTAINER PODMAN_ XDG_ SSH_ PATH HOME USERPROFILE TMP TEMP \
    APPDATA LOCALAPPDATA PROGRAM SYSTEMROOT HTTP_PROXY HTTPS_PROXY NO_PROXY MSYS";

/// The words after `run` or `exec`.
fn container_args<'c, 'a>(call: &'c Invocation<'a>) -> Option<&'c [Word<'a>]> {
    let verbs: [&[&str]; 4] = [&["run"], &["exec"], &["container", "run"], &["container", "exec"]];
    let words = split_options(&call.args, among(GLOBAL_OPTIONS)).1;
    let args = verbs.iter().find_map(|verb| after_words(words, verb));
    args.filter(|_| among("docker podman")(&call.program))
}

fn takes_value(option: &str) -> bool {
    match option.starts_with("--") {
        true => !among(SWITCHES)(option),
        false => switches(option).is_none() && option.len() == 2,
    }
}

/// The letters of a cluster of docker's short switches, such as `-it`.
fn switches(option: &str) -> Option<&str> {
    option.strip_prefix('-').filter(|letters| letters.chars().all(|c| "itdPq".contains(c)))
}

fn docker_stdio(entry: &ServerEntry, call: &Invocation, report: &mut Report) {
    let Some(args @ [first, ..]) = container_args(call) else {
        return;
    };
    let (program, options) = (&call.program, split_options(args, takes_value).0);
    let find = |letter: char, long: &str| {
        options.iter().find(|word| {
            word.text.strip_suffix("=true").unwrap_or(word.text) == long
                || switches(word.text).is_some_and(|letters| letters.contains(letter))
        })
    };
    let text = &entry.file.source.text;
    let is_unsplit = args.iter().any(|word| word.text.starts_with("-i "));
    if find('i', "--interactive").is_none() && !is_unsplit {
        let verb = call.args[call.args.len() - args.len() - 1];
        let message = format!("without `-i`, {program} closes the server's input");
        let draft = flag(report, entry, verb.span, message).hint(r#"add "-i" before the image"#);
        offer(draft, call, Some(edits::insert_before(text, first.span, r#""-i""#)));
    }
    if let Some(tty) = find('t', "--tty") {
        let edit = match switches(tty.text).filter(|letters| *letters != "t") {
            Some(_) => Some(edits::replace(tty.span, edits::quoted(&tty.text.replace('t', "")))),
            None => edits::remove_item(text, tty.span),
        };
        let message = "`-t` needs a terminal, but a client gives the server a pipe";
        offer(flag(report, entry, tty.span, message).hint("use `-i` alone"), call, edit);
    }
    if let Some(detach) = find('d', "--detach") {
        flag(report, entry, detach.span, "`-d` detaches the server from the client")
            .hint("remove it");
    }
}

fn unforwarded_env(entry: &ServerEntry, call: &Invocation, report: &mut Report) {
    let is_wholesale = |word: &Word| word.text.starts_with("--env-") || word.text.ends_with('*');
    if container_args(call).is_none_or(|args| args.iter().any(is_wholesale)) {
        return;
    }
    // Wherever the name stands on the line, it is probably put to use.
    let is_named = |name: &str| entry.line.iter().any(|word| word.text.contains(name));
    let is_own =
        |name: &str| OWN_VARIABLES.split(' ').any(|own| name.to_uppercase().starts_with(own));
    let mut given = entry.env().iter().take(MAX_FINDINGS);
    if let Some(lost) = given.find(|set| !is_named(&set.key) && !is_own(&set.key)) {
        let name = short(&lost.key);
        let message = format!("`{name}` reaches {}, but not the container", call.program);
        flag(report, entry, &lost.key_span, message)
            .hint(format!(r#"add "-e", "{name}" before the image, and the like for any other"#));
    }
}
