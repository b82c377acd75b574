//! Finding drill files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Never the project's own, even where nothing tells git so.
pub const FOREIGN_FOLDERS: [&str; 5] = [".git", "node_modules", ".venv", "venv", "__pycache__"];

pub fn is_drill_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // macOS leaves `._NAME` files in archives and on shares.
    (name.ends_with(".drill.yaml") || name.ends_with(".drill.yml")) && !name.starts_with("._")
}

/// Each file among `paths` and the drill files under each folder, once; by default under `.`.
pub fn discover(paths: &[PathBuf]) -> Vec<PathBuf> {
    let here = [PathBuf::from(".")];
    let roots = if paths.is_empty() { &here } else { paths };
    let mut found: Vec<PathBuf> = roots
        .iter()
        .flat_map(|path| if path.is_dir() { under(path) } else { vec![path.clone()] })
        .collect();
    let mut seen = HashSet::new();
    found.retain(|path| seen.insert(std::path::absolute(path).unwrap_or_else(|_| path.clone())));
    found
}

fn under(folder: &Path) -> Vec<PathBuf> {
    // What lies directly in a named folder was asked for, whatever git thinks of it.
    let mut found: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    if found.iter().any(|path| !is_drill_file(path) && path.is_dir()) {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.hidden(false).ignore(false).require_git(false);
        walk.filter_entry(|entry| !FOREIGN_FOLDERS.iter().any(|name| entry.file_name() == *name));
        found.extend(
            walk.build()
                .flatten()
                .filter(|entry| entry.depth() > 1)
                .map(ignore::DirEntry::into_path),
        );
    }
    found.retain(|path| is_drill_file(path) && !path.is_dir());
    found.sort();
    found
}
