//! Which sessions a person asked for: by state, project and batch.

use std::path::Path;

use super::view::{SessionView, project_name};
use crate::core::state::Selector;
use crate::platform::WorkTree;

#[derive(Debug, Default, clap::Args)]
pub struct Filter {
    /// List only sessions in these states, such as stalled,failed/rate_limit
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    pub states: Vec<Selector>,
    /// List only the sessions of this project and its worktrees. Give the project's name or its path
    #[arg(long, value_name = "NAME", value_parser = folder_name)]
    pub project: Option<String>,
    /// List only the sessions of this batch, including old ones
    #[arg(long, value_name = "NAME")]
    pub batch: Option<String>,
}

fn folder_name(text: &str) -> Result<String, &'static str> {
    let path = Path::new(text.trim());
    let is_a_path = path.file_name().is_none() || path.components().count() > 1;
    let tree = WorkTree::around(path).filter(|_| is_a_path);
    let name = path.file_name().map(|name| name.to_string_lossy().into_owned());
    tree.and_then(|tree| project_name(&tree.repository)).or(name).ok_or("give the name or the path of a folder")
}

impl Filter {
    /// The view must have its label, or its project cannot be told.
    pub fn admits(&self, view: &SessionView) -> bool {
        let is_batch =
            |wanted: &String| view.session.supervision.batch().is_some_and(|it| it.eq_ignore_ascii_case(wanted.trim()));
        let is_project = |name: &String| {
            view.project().is_some_and(|it| it.to_lowercase() == name.to_lowercase())
                || view.label.as_ref().is_some_and(|it| it.is_of_project(name))
        };
        (self.states.is_empty() || self.states.iter().any(|state| state.matches(&view.status)))
            && self.project.as_ref().is_none_or(is_project)
            && self.batch.as_ref().is_none_or(is_batch)
    }

    /// Returns the filter as command-line arguments, for donewatch on another machine.
    pub fn arguments(&self) -> Vec<String> {
        let named = [("project", &self.project), ("batch", &self.batch)];
        let named = named.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value.as_ref()?)));
        self.states.iter().map(|state| format!("--state={state}")).chain(named).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.project.is_none() && self.batch.is_none()
    }
}
