//! Showing results as they finish, in the order of the files whatever order they run in.

use std::time::Duration;

use crate::drill::Board;
use crate::report::Reporter;

/// Too short to notice, and long enough that a thousand quick drills share a few writes.
const INTERVAL: Duration = Duration::from_millis(25);

/// How far the board has been shown.
#[derive(Default)]
struct Cursor {
    file: usize,
    suite: usize,
    /// `None` before the heading.
    case: Option<usize>,
}

pub async fn showing<T>(
    board: &Board,
    reporter: &mut Reporter,
    work: impl Future<Output = T>,
) -> T {
    let mut cursor = Cursor::default();
    let mut work = std::pin::pin!(work);
    loop {
        let finished = tokio::time::timeout(INTERVAL, &mut work).await;
        cursor.advance(board, reporter);
        match finished {
            Ok(value) => return value,
            Err(_) => reporter.flush(),
        }
    }
}

impl Cursor {
    fn advance(&mut self, board: &Board, reporter: &mut Reporter) {
        for posted in &board.posted()[self.file..] {
            for suite in &posted.suites[self.suite..] {
                if self.case.is_none() {
                    reporter.suite_started(suite);
                }
                let shown = self.case.replace(suite.cases.len()).unwrap_or(0);
                suite.cases[shown..].iter().for_each(|case| reporter.case_finished(suite, case));
                if self.suite >= posted.finished {
                    return;
                }
                reporter.suite_finished(suite);
                (self.suite, self.case) = (self.suite + 1, None);
            }
            if !posted.is_done {
                return;
            }
            (self.file, self.suite) = (self.file + 1, 0);
        }
    }
}
