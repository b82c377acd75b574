//! Joins the JSON reports of shards. Whatever is missing or doubtful is refused, never green.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::files;
use crate::outcome::{Outcome, Row, Run, Status, Suite, Table, Tally};
use crate::report::json::REPORT_VERSION;
use crate::shard::Shard;
use crate::source::Source;
use crate::sweep::{self, Health};
use crate::wording::listed;

/// The fields of a report that say what it is, read before any whose shape may have changed.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    report_version: Option<u64>,
    error: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    #[serde(skip)]
    name: String,
    shard: Option<Shard>,
    #[serde(default)]
    exit_code: u8,
    files: Option<Vec<Suite>>,
    servers: Option<Vec<Health>>,
    #[serde(default)]
    duration_ms: f64,
    total: Option<usize>,
    passed: Option<usize>,
    mutation: Option<Mutation>,
}

#[derive(Default, Deserialize)]
struct Mutation {
    caught: usize,
    missed: Vec<Value>,
}

impl Part {
    pub fn read(path: &Path) -> Result<Self> {
        let name = files::shown(path);
        let source = Source::read(path).with_context(|| name.clone())?;
        let foreign = || format!("{name} is not a JSON report of `run` or `sweep`");
        let envelope: Envelope = serde_json::from_str(&source.text).with_context(foreign)?;
        let version = envelope.report_version.with_context(foreign)?;
        ensure!(
            version <= REPORT_VERSION,
            "{name} has reportVersion {version}, which needs a newer mcpcanary"
        );
        if let Some(error) = envelope.error {
            bail!("{name} is the report of a command that did not finish: {error}");
        }
        let part: Self = serde_json::from_str(&source.text).with_context(foreign)?;
        ensure!(part.files.is_some() != part.servers.is_some(), foreign());
        if let Some(suites) = &part.files {
            let tally = Tally::of(suites.iter().flat_map(|suite| &suite.cases));
            let adds_up = (part.total, part.passed) == (Some(tally.total), Some(tally.passed));
            ensure!(adds_up, "{name} is damaged: its results do not add up to its totals");
        }
        Ok(Self { name, ..part })
    }
}

pub fn join(mut parts: Vec<Part>, strict: bool) -> Result<Outcome> {
    let (runs, sweeps): (Vec<_>, Vec<_>) = parts.iter().partition(|part| part.files.is_some());
    if let (Some(run), Some(sweep)) = (runs.first(), sweeps.first()) {
        bail!("{} is the report of a run, but {} of a sweep", run.name, sweep.name);
    }
    let is_run = sweeps.is_empty();
    check_complete(&parts)?;
    parts.sort_by_key(|part| part.shard.map(Shard::index));
    let red: Vec<String> =
        parts.iter().filter(|part| part.exit_code == 1).map(|part| part.name.clone()).collect();
    let mut outcome = if is_run { join_runs(parts, strict)? } else { join_sweeps(parts, strict)? };
    if outcome.exit_code != 1 && !red.is_empty() {
        let why = "failed outside its results, as under --strict or --min-coverage";
        let row = |name| Row::line(format!("{name} {why}")).with_status(Status::Failed);
        outcome.tables.push(Table::list("shards", red.iter().map(row)));
        outcome = turn_red(outcome);
    }
    Ok(outcome)
}

fn turn_red(mut outcome: Outcome) -> Outcome {
    let (_, text) = outcome.summary.take().unwrap_or_default();
    outcome.conclude(false, "fail", text)
}

/// Every shard exactly once, or no shards at all.
fn check_complete(parts: &[Part]) -> Result<()> {
    let Some((first, count)) = parts.iter().find_map(|part| Some((part, part.shard?.count())))
    else {
        return Ok(());
    };
    let mut given = HashMap::new();
    for Part { name, shard, .. } in parts {
        let Some(shard) = shard.filter(|shard| shard.count() == count) else {
            bail!("{} is one of {count} shards, and {name} is not one of them", first.name);
        };
        if let Some(other) = given.insert(shard.index(), name) {
            bail!("shard {shard} is given twice: {other} and {name}");
        }
    }
    let absent = (1..=count).filter(|index| !given.contains_key(index));
    let named: Vec<String> = absent.take(10).map(|index| format!("{index}/{count}")).collect();
    match count - given.len() {
        0 => Ok(()),
        1 => bail!("the report of shard {} is missing", named[0]),
        missing => bail!("the reports of {missing} shards are missing: {}", listed(&named, 10)),
    }
}

/// Refuses an item that stands in two reports, as when shards were dealt from different lists.
fn check_distinct<'a>(items: impl Iterator<Item = (String, &'a str)>) -> Result<()> {
    let mut homes = HashMap::new();
    for (item, report) in items {
        if let Some(other) = homes.insert(item.clone(), report).filter(|other| *other != report) {
            bail!("{item} stands in both {other} and {report}, so they are not shards of one job");
        }
    }
    Ok(())
}

fn join_runs(parts: Vec<Part>, strict: bool) -> Result<Outcome> {
    let sharded = parts.iter().any(|part| part.shard.is_some());
    check_distinct(parts.iter().filter(|_| sharded).flat_map(|part| {
        let paths = part.files.iter().flatten().filter_map(|suite| suite.path.clone());
        paths.map(|path| (path, part.name.as_str()))
    }))?;
    let mut run = Run::default();
    let mut mutation: Option<Mutation> = None;
    for part in parts {
        run.suites.extend(part.files.into_iter().flatten());
        run.duration_ms = run.duration_ms.max(part.duration_ms);
        if let Some(Mutation { caught, missed }) = part.mutation {
            let all = mutation.get_or_insert_default();
            all.caught = all.caught.saturating_add(caught);
            all.missed.extend(missed);
        }
    }
    ensure!(run.cases().next().is_some(), "no drill ran in any of these reports");
    if sharded {
        run.suites.sort_by_cached_key(|suite| suite.path.as_ref().map(PathBuf::from));
    }
    if strict {
        run.suites.iter_mut().flat_map(|suite| &mut suite.cases).for_each(|case| case.harden());
    }
    let warned = strict && run.suites.iter().any(|suite| !suite.warnings.is_empty());
    let mut outcome = run.into_outcome("run");
    if let Some(Mutation { caught, mut missed }) = mutation {
        missed.sort_by_cached_key(|each| each["path"].as_str().map(PathBuf::from));
        outcome = outcome.with_fields(json!({"mutation": {"caught": caught, "missed": missed}}));
    }
    Ok(if warned { turn_red(outcome) } else { outcome })
}

fn join_sweeps(parts: Vec<Part>, strict: bool) -> Result<Outcome> {
    let sharded = parts.iter().any(|part| part.shard.is_some());
    check_distinct(parts.iter().filter(|_| sharded).flat_map(|part| {
        part.servers.iter().flatten().map(|server| (server.name.clone(), part.name.as_str()))
    }))?;
    let mut servers: Vec<Health> =
        parts.into_iter().flat_map(|part| part.servers).flatten().collect();
    ensure!(!servers.is_empty(), "there is no server in any of these reports");
    servers.sort_by_key(|server| server.position);
    servers.iter_mut().for_each(|server| server.position = None);
    Ok(sweep::outcome(servers, None, strict))
}
