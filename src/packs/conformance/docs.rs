//! Holds `docs/conformance.md` to the tables.

use std::collections::HashSet;

use super::check::Check;

fn row(check: &Check) -> String {
    let (first, last) = (check.revisions.start(), check.revisions.end());
    let revisions = match (first == last, last.is_modern()) {
        (true, _) => first.to_string(),
        _ if check.revisions == super::check::MUST.revisions => "all".to_owned(),
        (_, true) => format!("from {first}"),
        _ => format!("{first} to {last}"),
    };
    let transport = match check.carriers {
        [only] => only.name(),
        [_, _] => "HTTP",
        _ => "any",
    };
    let (id, level) = (check.id, check.level.name());
    let [title, section] = [check.title, check.section].map(|text| text.replace('_', "\\_"));
    format!("| `{id}` | {title} | {level} | {revisions} | {transport} | {section} |\n")
}

#[test]
fn the_manual_lists_every_check_as_it_is() {
    let table: String = super::all().map(row).collect();
    let manual = include_str!("../../../docs/conformance.md").replace('\r', "");
    assert!(manual.contains(&format!("|---|\n{table}\n")), "the table must be:\n{table}");
    let ids: HashSet<&str> = super::all().map(|check| check.id).collect();
    assert_eq!(ids.len(), super::all().count(), "an id is used twice");
}
