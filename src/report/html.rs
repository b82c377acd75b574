//! One self-contained page. It reads without its script, which only filters.

use askama::Template;

use super::digest::{Digest, Entry, Origin, Section};
use crate::outcome::{Column, Outcome, Status, Tone};
use crate::wording::duration;

/// With more failures than this, opening them all would bury the list.
const MAX_OPEN_FAILURES: usize = 8;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    digest: Digest,
    /// Each status that occurs, with its count.
    parts: Vec<(usize, &'static str)>,
    open_failures: bool,
}

pub fn render(outcome: &Outcome) -> String {
    let mut digest = Digest::of(outcome);
    // Tables keep their place, since one may lead up to the next.
    digest.sections.sort_by_cached_key(|section| match section.origin {
        Origin::Table => (true, false),
        _ => (false, section.counts().failed == 0),
    });
    let counts = digest.counts();
    let open_failures = counts.failed <= MAX_OPEN_FAILURES;
    Page { digest, parts: counts.parts(), open_failures }.to_string()
}

impl Entry {
    /// The word of [`super::digest::Counts::parts`] under which this entry is counted.
    fn class(&self) -> &'static str {
        match self.status {
            Some(Status::Passed) => "passed",
            Some(Status::Warned) => "warned",
            Some(Status::Failed | Status::Errored) => "failed",
            Some(Status::Skipped) => "skipped",
            None => "remark",
        }
    }

    fn time(&self) -> String {
        self.latency_ms.map(duration).unwrap_or_default()
    }
}

impl Section {
    /// The CSS tracks of a grid. Rows are laid out one by one, so that thousands stay quick.
    fn tracks(&self) -> String {
        let track = |(index, column): (usize, &Column)| {
            let cells = self.entries.iter().filter_map(|entry| entry.cells.get(index));
            let widest = cells.map(|cell| cell.plain().chars().count()).max().unwrap_or(0);
            match widest.max(column.title().len()) {
                short @ ..=12 => format!("{}ch", short + 2),
                long => format!("minmax(10ch,{}fr)", long.min(60)),
            }
        };
        self.columns.iter().enumerate().map(track).collect::<Vec<_>>().join(" ")
    }

    fn is_numeric(&self, column: &usize) -> bool {
        matches!(self.columns.get(*column), Some(Column::Right(_)))
    }

    fn time(&self) -> String {
        self.duration_ms.map(duration).unwrap_or_default()
    }
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Strong => "strong",
            Self::Dim => "dim",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Code => "code",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }
}
