//! Revisions that are known to be in the store, kept in memory with their compiled scripts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::Project;
use crate::sync::lock;

const MOST_KEPT: usize = 32;

/// The most recently added is first.
#[derive(Clone, Default)]
pub(crate) struct Revisions(Arc<Mutex<VecDeque<Project>>>);

impl Revisions {
    pub fn get(&self, revision: &str) -> Option<Project> {
        lock(&self.0).iter().find(|project| **project.revision() == *revision).cloned()
    }

    pub fn has(&self, revision: &str) -> bool {
        lock(&self.0).iter().any(|project| **project.revision() == *revision)
    }

    pub fn add(&self, project: &Project) {
        let mut projects = lock(&self.0);
        projects.retain(|known| known.revision() != project.revision());
        projects.truncate(MOST_KEPT - 1);
        projects.push_front(project.clone());
    }
}
