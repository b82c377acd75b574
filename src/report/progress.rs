//! A progress bar on stderr. It shows only on a terminal, and holds no text of a server's.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Cleared from the screen when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Counts up, with no end known.
    pub fn counting(noun: &'static str) -> Self {
        Self::start(ProgressBar::no_length().with_message(noun), "{spinner} {human_pos} {msg}")
    }

    pub fn towards(total: usize) -> Self {
        let template = "{spinner} {wide_bar} {human_pos}/{human_len} {elapsed} {msg}";
        Self::start(ProgressBar::new(total as u64), template)
    }

    fn start(bar: ProgressBar, template: &str) -> Self {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| bar.style());
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(120));
        }
        Self(bar)
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }

    pub fn show_failed(&self, failed: usize) {
        self.0.set_message(format!("{failed} failed"));
    }
}
