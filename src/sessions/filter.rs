//! Which sessions a person asked for: by state, project and batch.

use std::path::Path;

use super::view::SessionView;
use crate::state::Selector;

#[derive(Debug, Default, clap::Args)]
pub struct Filter {
    /// Only these states, such as stalled,failed/rate_limit
    #[arg(long = "state", value_name = "STATE", value_delimiter = ',')]
    pub states: Vec<Selector>,
    /// Only this project: its folder's name, or a path such as .
    #[arg(long, value_name = "NAME", value_parser = folder_name)]
    pub project: Option<String>,
    /// Only the runs of this batch, however long ago they ended
    #[arg(long, value_name = "NAME")]
    pub batch: Option<String>,
}

fn folder_name(text: &str) -> Result<String, &'static str> {
    let path = Path::new(text.trim());
    let path = if path.file_name().is_some() { path.to_owned() } else { path.canonicalize().unwrap_or_default() };
    path.file_name().map(|name| name.to_string_lossy().into_owned()).ok_or("give the name or the path of a folder")
}

impl Filter {
    /// A project can be told only from a view that has its label.
    pub fn admits(&self, view: &SessionView) -> bool {
        let is_batch =
            |wanted: &String| view.session.supervision.batch().is_some_and(|it| it.eq_ignore_ascii_case(wanted.trim()));
        (self.states.is_empty() || self.states.iter().any(|state| state.matches(&view.status)))
            && self.project.as_ref().is_none_or(|name| view.label.as_ref().is_some_and(|it| it.is_of_project(name)))
            && self.batch.as_ref().is_none_or(is_batch)
    }

    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && self.project.is_none() && self.batch.is_none()
    }
}
