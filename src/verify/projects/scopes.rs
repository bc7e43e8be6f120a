//! Assigns each project to one of the contract's `tests` checks.

use super::discovery::{Project, Projects};
use crate::verify::check::TestScope;
use crate::verify::source::language::Language;
use crate::verify::suite::RunnerName;

/// Returns the project that a check defines by giving a `run` command, or by naming a runner that was not discovered.
fn stated_by(scope: &TestScope, found: &Projects) -> Option<Project> {
    let named = RunnerName::all().find(|runner| Some(runner.0.name) == scope.runner);
    let mut in_its_folder = found
        .all
        .iter()
        .filter(|project| project.folder == scope.folder || project.workspace.as_ref() == Some(&scope.folder));
    let Some(run) = &scope.run else {
        let is_found = |project: &Project| {
            project.folder.starts_with(&scope.folder) && project.runner.map(|runner| runner.0.name) == scope.runner
        };
        return named
            .filter(|_| !found.all.iter().any(is_found))
            .map(|runner| Project::new(&scope.folder, Some(runner)));
    };
    let runner = named
        .or_else(|| RunnerName::called_by(&run.to_string()))
        .or_else(|| in_its_folder.find_map(|project| project.runner));
    Some(Project { command: Some(run.clone()), ..Project::new(&scope.folder, runner.filter(|_| !scope.has_report)) })
}

/// Lists each project with the index in `scopes` of the check that runs it, or with None if no check does.
pub fn projects_of(scopes: &[TestScope], found: &Projects) -> Vec<(Project, Option<usize>)> {
    let stated = Vec::from_iter(
        scopes.iter().enumerate().filter_map(|(place, scope)| Some((stated_by(scope, found)?, Some(place)))),
    );
    let is_replaced = |project: &Project| {
        stated.iter().any(|(other, _)| {
            let takes_in_all_below = other.command.is_some() || project.language() == Some(Language::Rust);
            let is_alike = other.language().is_none()
                || project.language().is_none_or(|language| Some(language) == other.language());
            is_alike
                && (project.folder == other.folder || (takes_in_all_below && project.folder.starts_with(&other.folder)))
        })
    };
    let owner = |project: &Project| {
        let takes_it = |(_, scope): &(usize, &TestScope)| {
            scope.run.is_none() && (!scope.keeps_to_its_folder || project.folder.starts_with(&scope.folder))
        };
        let fit = |(_, scope): &(usize, &TestScope)| {
            let names_its_runner = scope.runner.is_some() && scope.runner == project.runner.map(|runner| runner.0.name);
            (scope.keeps_to_its_folder.then(|| scope.folder.iter().count()), names_its_runner, scope.runner.is_none())
        };
        scopes.iter().enumerate().rev().filter(takes_it).max_by_key(fit).map(|(place, _)| place)
    };
    let others = Vec::from_iter(
        found.all.iter().filter(|project| !is_replaced(project)).map(|project| (project.clone(), owner(project))),
    );
    stated.into_iter().chain(others).collect()
}
