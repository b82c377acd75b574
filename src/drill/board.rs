//! The results of a run so far, which files that run side by side post and one reader follows.

use std::cell::{Ref, RefCell};

use crate::outcome::{Case, Suite};

/// The results of one file.
#[derive(Default)]
pub struct Posted {
    pub suites: Vec<Suite>,
    /// How many of them are complete.
    pub finished: usize,
    pub is_done: bool,
}

pub struct Board(RefCell<Vec<Posted>>);

impl Board {
    pub fn new(files: usize) -> Self {
        Self(RefCell::new(std::iter::repeat_with(Posted::default).take(files).collect()))
    }

    pub fn posted(&self) -> Ref<'_, Vec<Posted>> {
        self.0.borrow()
    }

    pub(super) fn edit(&self, file: usize, edit: impl FnOnce(&mut Posted)) {
        edit(&mut self.0.borrow_mut()[file]);
    }

    pub fn into_suites(self) -> Vec<Suite> {
        self.0.into_inner().into_iter().flat_map(|posted| posted.suites).collect()
    }
}

impl Posted {
    pub(super) fn add(&mut self, case: Case) {
        if let Some(suite) = self.suites.last_mut() {
            suite.cases.push(case);
        }
    }
}
