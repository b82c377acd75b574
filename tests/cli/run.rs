//! The flags of `run`, and how it finds files and servers.

use std::fs::File;

use serde_json::Value;

use crate::drills::on_showcase;
use crate::support::{BINARY, Project, Running, server, server_block, wait_for};

fn demo(drills: &str) -> String {
    server_block("demo.py", &[]) + drills
}

const GOOD: &str = "drills:\n- { tool: add, arguments: { a: 1, b: 1 } }\n";

fn of_files(report: &Value, field: &str) -> Vec<Value> {
    report["files"].as_array().unwrap().iter().map(|file| file[field].clone()).collect()
}

#[test]
fn folders_are_searched_in_name_order_but_not_where_git_ignores() {
    let project = Project::new().file(".gitignore", "build/\n").file("notes.yaml", "not: drills");
    for name in
        ["b.drill.yml", "a/z.drill.yaml", "build/x.drill.yaml", "node_modules/p/x.drill.yaml"]
    {
        project.write(name, demo(GOOD));
    }
    let report = project.run(&["run", "--json"]).exits(0).json();
    assert_eq!(of_files(&report, "path"), ["a/z.drill.yaml", "b.drill.yml"]);
    assert_eq!(of_files(&report, "file"), ["z.drill.yaml", "b.drill.yml"]);
    assert_eq!(
        project.run(&["run", "build", "build/x.drill.yaml", "--json"]).exits(0).json()["total"],
        1
    );
}

#[test]
fn a_file_without_a_server_takes_that_of_the_settings_or_the_project() {
    let settings = Project::new().file(
        "sub/a.drill.yaml",
        "drills:\n- { tool: read_file, arguments: { path: mcpcanary.yaml } }",
    );
    settings.write("mcpcanary.yaml", server_block("showcase", &[]));
    crate::support::Output::of(
        settings.command(BINARY).arg("run").current_dir(settings.path("sub")),
    )
    .exits(0);
    let line = server("demo.py", &[]);
    let entry = serde_json::json!({ "command": line[0], "args": line[1..] });
    let project = Project::new()
        .file("a.drill.yaml", GOOD)
        .file(".mcp.json", format!(r#"{{"mcpServers": {{"one": {entry}}}}}"#));
    project.run(&["run"]).exits(0);
    project.write(
        ".mcp.json",
        format!(r#"{{"mcpServers": {{"one": {entry}, "two": {{"command": "absent"}}}}}}"#),
    );
    project.run(&["run"]).exits(2).says("one, two");
    project.run(&["run", "--server", "one"]).exits(0);
    project.write("a.drill.yaml", format!("server: one\n{GOOD}"));
    project.run(&["run"]).exits(0);
}

#[test]
fn url_replaces_the_server_and_keeps_its_headers() {
    let drills = "server: { command: '${UNSET}', headers: { X-Team: '${TEAM}' } }\ndrills:\n- { tool: header, arguments: { name: x-team }, expect: { textEquals: blue } }";
    let project = Project::new().env("TEAM", "blue").file("a.drill.yaml", drills);
    let http = project.serve("showcase", &[]);
    project.run(&["run", "--url", &http.url]).exits(0);
    project.run(&["run", "--url", &http.url, "-H", "x-team: red"]).exits(1);
}

#[test]
fn a_selection_brings_the_drills_that_it_captures_from() {
    let project = on_showcase(
        "drills:
- { name: makes, tool: create_note, arguments: { title: a }, capture: { id: $.id } }
- { name: other, tool: fail, tags: [bad] }
- { name: Reads It, tool: get_note, arguments: { id: '${{ id }}' }, tags: good }",
    );
    project.run(&["run", "--filter", "reads"]).exits(0).says("2 drills, 2 passed");
    project.run(&["run", "--tag", "good"]).exits(0).says("2 drills, 2 passed");
    project.run(&["run", "--tag", "bad"]).exits(1).says("1 drill, 0 passed");
    project.run(&["run", "--filter", "absent"]).exits(2).says("no drill matches");
}

#[test]
fn a_run_that_skips_everything_is_not_green() {
    on_showcase("setup: [tool: cwd]\ndrills:\n- { tool: cwd, skip: true }")
        .run(&["run"])
        .exits(2)
        .says("nothing ran");
    let report = on_showcase("drills:\n- { tool: crash, skip: later }\n- tool: cwd")
        .run(&["run", "--json"])
        .exits(0)
        .json();
    assert_eq!([&report["total"], &report["passed"], &report["skipped"]], [2, 1, 1]);
    assert_eq!(report["files"][0]["results"][0]["skipped"], true);
}

#[test]
fn fail_fast_stops_at_the_first_failure() {
    let project = on_showcase("drills: [tool: fail, tool: cwd]\nteardown: [tool: cwd]")
        .file("b.drill.yaml", demo(GOOD));
    project
        .run(&["run", "--fail-fast"])
        .exits(1)
        .says("1 file, 3 drills, 1 passed, 1 failed, 1 skipped");
}

#[test]
fn jobs_run_files_side_by_side_and_keep_their_order() {
    // The first file passes only once the second has run.
    let waits = "drills:\n- { tool: read_file, arguments: { path: trace }, retry: { times: 2000, everyMs: 50 }, expect: { textContains: '\"demo\"' } }";
    let project = on_showcase(waits).file("b.drill.yaml", demo(GOOD));
    let output = project.run(&["run", "--jobs", "2", "--trace", "trace"]).exits(0);
    assert!(
        output.stdout.find("a.drill.yaml").unwrap() < output.stdout.find("b.drill.yaml").unwrap()
    );
}

#[test]
fn reuse_shares_a_server_unless_the_file_needs_its_own() {
    let counts = |count: u8| {
        format!(
            "drills:\n- {{ tool: list_notes, expect: {{ jsonPath: count, jsonEquals: {count} }} }}\n"
        )
    };
    let project = on_showcase("drills:\n- { tool: create_note, arguments: { title: a } }");
    project.write(
        "b.drill.yaml",
        server_block("showcase", &[]) + "vars: { t: '${{ tmp }}' }\n" + &counts(0),
    );
    project.write("c.drill.yaml", server_block("showcase", &[]) + &counts(1));
    project.run(&["run", "--reuse"]).exits(0);
    project.run(&["run"]).exits(1).says("2 passed, 1 failed");
}

#[test]
fn annotations_name_the_line_and_leave_json_alone() {
    let project = on_showcase("drills:\n- tool: cwd\n  expect:\n    textEquals: \"100%\\n\"")
        .env("GITHUB_ACTIONS", "true");
    project.run(&["run"]).exits(1).says("::error file=a.drill.yaml,line=5,").says("100%25");
    let output = project.run(&["run", "--json"]).exits(1);
    assert!(output.json()["failed"] == 1 && output.stderr.starts_with("::error "));
    project.run(&["run", "--watch"]).exits(2).says("--watch");
}

#[test]
fn colour_is_for_terminals_unless_asked_for() {
    let project = Project::new().file("a.drill.yaml", demo(GOOD));
    project.run(&["run"]).exits(0).never_says("\x1b");
    project.run(&["run", "--color", "always"]).exits(0).says("\x1b[32m✓");
}

fn logged(project: &Project, args: &[&str]) -> Running {
    let log = File::create(project.home().join("log")).unwrap();
    Running(
        project
            .command(BINARY)
            .args(args)
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap(),
    )
}

fn await_log(project: &Project, words: &str, times: usize) {
    wait_for(words, || (project.read("../home/log").matches(words).count() >= times).then_some(()));
}

#[test]
fn results_show_while_later_drills_still_run() {
    let waits =
        "- { tool: read_file, arguments: { path: go }, retry: { times: 4000, everyMs: 50 } }";
    let project = on_showcase(&format!("drills:\n- {{ name: early, tool: cwd }}\n{waits}"));
    let mut running = logged(&project, &["run"]);
    await_log(&project, "✓ early", 1);
    project.write("go", "now");
    assert!(running.0.wait().unwrap().success());
}

#[test]
fn watch_survives_a_broken_file_and_follows_the_servers_source() {
    let source = std::fs::read_to_string(crate::support::fixture("servers/demo.py")).unwrap();
    let good = format!(
        "server: {}\n{GOOD}",
        serde_json::json!({ "command": crate::support::python(), "args": ["server.py"] })
    );
    let project = Project::new().file("server.py", source).file("a.drill.yaml", &good);
    let _running = logged(&project, &["run", "--watch"]);
    await_log(&project, "watching for changes", 1);
    project.write("a.drill.yaml", "drills: [");
    await_log(&project, "invalid YAML", 1);
    project.write("a.drill.yaml", &good);
    await_log(&project, "ok: 1 file", 2);
    project.write("server.py", "raise SystemExit('edited source')");
    await_log(&project, "│ edited source", 1);
}

#[test]
fn a_header_that_no_server_would_get_is_refused() {
    let project = crate::drills::on_showcase("drills: [tool: cwd]");
    project.run(&["run", "-H", "X-Team: canary"]).exits(2).says("for an HTTP server");
}

#[test]
fn a_trace_replaces_only_a_trace() {
    let project = crate::drills::on_showcase("drills: [tool: cwd]").file("b.yaml", "mine");
    project.run(&["run", "--trace", "b.yaml"]).exits(2).says("is no trace");
    assert_eq!(project.read("b.yaml"), "mine");
    let lines = [(); 2].map(|()| {
        project.run(&["run", "--trace", "trace"]).exits(0);
        project.read("trace").lines().count()
    });
    assert_eq!(lines[0], lines[1]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_result_that_cannot_be_written_is_no_pass() {
    let project = crate::drills::on_showcase("drills: [tool: cwd]");
    let mut command = project.command(crate::support::BINARY);
    command.args(["run", "--json"]).stdout(std::fs::File::create("/dev/full").unwrap());
    crate::support::Output::of(&mut command).exits(2).says("cannot write to stdout");
}
