//! `NAME.drill.snap.json`: the stored snapshots of one drill file.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::DrillFile;
use crate::assertion::Test;
use crate::document::{LOAD_RULE, Reader};
use crate::finding::{Finding, Problems, Severity};
use crate::wording::{count, listed};
use crate::{files, secrets};

const VERSION: u64 = 1;

#[derive(Clone, Default)]
pub struct Snapshots {
    path: PathBuf,
    stored: BTreeMap<String, Value>,
    /// Stored under a name that no drill with a snapshot has.
    unused: Vec<String>,
    /// Taken in this run, so that later variants are compared with them.
    taken: HashSet<String>,
    changed: usize,
}

impl Snapshots {
    pub fn of(file: &DrillFile) -> Result<Self, Problems> {
        let path = file.path.with_extension("snap.json");
        if !path.exists() {
            return Ok(Self { path, ..Self::default() });
        }
        let source = Reader::open(&path)?;
        let refuse = |why: String| {
            Problems(vec![Finding::new(LOAD_RULE, Severity::Error, &source.name, why)])
        };
        let mut root: Value = serde_json::from_str(&source.text)
            .map_err(|error| refuse(format!("the snapshots are not valid JSON ({error}); mend the file, or delete it and run --update")))?;
        let stored: BTreeMap<String, Value> = match (
            root["snapshotVersion"].as_u64(),
            root.get_mut("snapshots").map(Value::take),
        ) {
            (Some(VERSION), Some(Value::Object(stored))) => stored.into_iter().collect(),
            (Some(newer @ 2..), _) => {
                return Err(refuse(format!(
                    "the snapshots have version {newer}, and this mcpcanary reads up to {VERSION}: upgrade it"
                )));
            }
            _ => {
                return Err(refuse(
                    "this is no snapshot file: it needs `snapshotVersion` and `snapshots`".into(),
                ));
            }
        };
        let with_snapshot = file
            .all_drills()
            .filter(|drill| drill.expectations.iter().any(|each| each.test == Test::Snapshot));
        let wanted: HashSet<&String> = with_snapshot.map(|drill| &drill.name).collect();
        let unused = stored.keys().filter(|name| !wanted.contains(name)).cloned().collect();
        Ok(Self { path, stored, unused, ..Self::default() })
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.stored.get(name)
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    pub fn take(&mut self, name: &str, snapshot: Value) {
        self.taken.insert(name.to_owned());
        self.changed += usize::from(self.stored.get(name) != Some(&snapshot));
        self.stored.insert(name.to_owned(), snapshot);
    }

    pub fn unused_note(&self) -> Option<String> {
        let (number, names) =
            (count(self.unused.len(), "unused snapshot"), listed(&self.unused, 5));
        (!self.unused.is_empty()).then(|| {
            format!("{} holds {number} ({names}); --update removes them", files::shown(&self.path))
        })
    }

    /// Writes the file if anything changed, and gives a note that says so.
    pub fn save(mut self) -> Result<Option<String>, String> {
        if self.changed == 0 && self.unused.is_empty() {
            return Ok(None);
        }
        self.unused.iter().for_each(|name| _ = self.stored.remove(name));
        let text = secrets::inert_json(&format!(
            "{:#}\n",
            json!({ "snapshotVersion": VERSION, "snapshots": self.stored })
        ));
        let name = files::shown(&self.path);
        files::write_atomically(&self.path, text.as_bytes())
            .map_err(|error| format!("cannot write {name}: {error}"))?;
        Ok(Some(format!(
            "{name}: {} written, {} unused removed",
            count(self.changed, "snapshot"),
            self.unused.len()
        )))
    }
}
