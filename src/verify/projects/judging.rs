//! Judges the tests of each project that the work may have broken, and joins the results into one judgement.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::discovery::{Project, Projects};
use super::packages::crate_name;
use super::scopes::projects_of;
use super::selection::Reach;
use crate::core::record::{CheckOutcome, Doubt};
use crate::core::words::{first_few, listed};
use crate::platform::{relative, resolve};
use crate::storage::config::{Pattern, Patterns};
use crate::verify::check::{CheckContext, Finding, Judgement, Printed, Severity, TestScope};
use crate::verify::source::language::needs_a_test;
use crate::verify::suite::{
    Compared, Demands, ExitStatus, Junit, NoTests, SuiteRuns, TestConfig, TestRunner, compare, is_a_test_file,
};
use crate::verify::versions::Confinement;
use crate::work::author::Author;
use crate::work::baseline::EarlierFiles;
use crate::work::tree::Change;

const NO_PROJECT: &str = "no tests were found: set `runner` or `run` in the check";

/// The keys of a `tests` check that apply to each of its projects.
pub struct TestKeys<'a> {
    pub scope: TestScope,
    pub report: Option<&'a str>,
    pub test_paths: Option<&'a Patterns>,
    pub generated: Option<&'a Patterns>,
    pub limit: Duration,
    pub lock: Option<&'a str>,
    pub confinement: Confinement<'a>,
}

/// Builds one config for each chosen project, except that the members of a workspace share one.
/// `all` is needed to find the projects that are nested in a chosen one.
pub fn configs_of<'a>(
    keys: &TestKeys<'a>,
    contract_root: &Path,
    chosen: &[&Project],
    all: &[&Project],
) -> Vec<TestConfig<'a>> {
    let mut workspaces = BTreeSet::new();
    let config = |project: &&Project| {
        let root = project.workspace.as_ref().unwrap_or(&project.folder);
        let fellows = |projects: &[&Project]| {
            Vec::from_iter(
                projects
                    .iter()
                    .filter(|other| {
                        other.workspace.is_some() && other.workspace == project.workspace && other.nth_call == 0
                    })
                    .filter_map(|member| crate_name(&member.folder)),
            )
        };
        let runner: Box<dyn TestRunner + 'a> = match (project.runner, project.command.clone(), keys.report) {
            (Some(runner), ..) => (runner.0.open)(root, project.nth_call),
            (None, run, Some(report)) => Box::new(Junit { run: run?, report }),
            (None, run, None) => Box::new(ExitStatus(run?)),
        };
        let is_nested = |other: &&&Project| {
            other.language() == project.language() && other.folder.starts_with(root) && other.folder != *root
        };
        project.workspace.as_ref().is_none_or(|root| workspaces.insert((root.clone(), project.nth_call))).then(|| {
            TestConfig {
                runner,
                root: root.clone(),
                contract_root: contract_root.into(),
                language: project.language(),
                call: project.runner.map_or("", |runner| runner.0.call),
                nth_call: project.nth_call,
                members: Some(fellows(chosen)).filter(|members| *members != fellows(all)).unwrap_or_default(),
                nested: all.iter().filter(is_nested).map(|other| relative(root, &other.folder)).collect(),
                run: project.command.clone(),
                test_paths: keys.test_paths,
                generated: keys.generated,
                limit: keys.limit,
                lock: keys.lock,
                confinement: keys.confinement,
            }
        })
    };
    chosen.iter().filter_map(config).collect()
}

/// Lists the changed files by absolute path. An empty list means that every project must run, as after a rebase.
fn changed_files(context: &CheckContext, demands: &Demands) -> Result<Vec<PathBuf>> {
    let changes = context.changes(|_| true)?.into_iter().filter(|(_, change)| !change.clues.is_rewritten_by_checks);
    let files = changes.map(|(path, _)| resolve(context.root(), path));
    let top = context.place.git()?.root;
    Ok(match &context.baseline.earlier {
        _ if demands.named.is_some() => Vec::new(),
        Some(EarlierFiles::BeforeTheMove(_)) => Vec::new(),
        Some(EarlierFiles::BeforeUncheckedTurns(earlier, _)) => {
            files.chain(earlier.keys().map(|path| top.join(path))).collect()
        }
        None => files.collect(),
    })
}

pub fn judge_projects(context: &CheckContext, keys: &TestKeys, demands: &Demands) -> Result<Judgement> {
    let (git, found, scopes) = (context.place.git()?, Projects::find(context.place)?, &context.test_scopes);
    let shared_out = projects_of(scopes, &found);
    let all = Vec::from_iter(shared_out.iter().map(|(project, _)| project));
    let reach = Reach::of(&git, &found, &all, &changed_files(context, demands)?)?;
    let is_left_to_its_package = |project: &Project| {
        !demands.is_strict()
            && keys.scope.run.is_none()
            && context.tested_packages.iter().any(|package| project.folder.starts_with(package))
    };
    let is_own = |(project, owner): &&(Project, Option<usize>)| {
        owner.is_some_and(|place| scopes[place] == keys.scope) && !is_ignored(context, &project.folder.join("file"))
    };
    let own = Vec::from_iter(shared_out.iter().filter(is_own).map(|(project, _)| project));
    let mut chosen = Vec::from_iter(
        own.iter().copied().filter(|project| reach.includes(project) && !is_left_to_its_package(project)),
    );
    if chosen.is_empty() && demands.prove && scopes.len() == 1 {
        chosen.clone_from(&own);
    }
    ensure!(!own.is_empty() || shared_out.iter().any(|(_, owner)| owner.is_some()), NO_PROJECT);
    chosen.sort_by_key(|project| !reach.has_changed(project));
    let configs = configs_of(keys, context.root(), &chosen, &all);
    let mut joined = Joined::default();
    for config in &configs {
        let is_a_dependent = !chosen.iter().any(|project| {
            reach.has_changed(project) && *project.workspace.as_ref().unwrap_or(&project.folder) == config.root
        });
        let compared = compare(
            SuiteRuns::new(context, config),
            &Demands { seeks_a_proof: demands.seeks_a_proof || configs.len() > 1, ..*demands },
        );
        if joined.add(config, compared, is_a_dependent) == CheckOutcome::Failed {
            break;
        }
    }
    let is_tested = |file: &Path| {
        let mut run_by_a_check = shared_out.iter().filter(|(_, owner)| owner.is_some());
        run_by_a_check.any(|(project, _)| reach.covers(&git, project, file))
            || context.tested_packages.iter().any(|package| file.starts_with(package))
    };
    let unchecked =
        if scopes.first() == Some(&keys.scope) { unchecked(context, &shared_out, is_tested)? } else { None };
    joined.conclude(demands, unchecked)
}

fn is_ignored(context: &CheckContext, file: &Path) -> bool {
    let (globs, path) = (context.test_scopes.iter().flat_map(|scope| &scope.ignore), relative(context.root(), file));
    globs.into_iter().any(|glob| Pattern::new(glob).is_ok_and(|glob| glob.set.is_match(&path)))
}

/// Reports the source files that the session changed and that no project's tests cover. Returns None if there are none.
fn unchecked(
    context: &CheckContext,
    projects: &[(Project, Option<usize>)],
    is_tested: impl Fn(&Path) -> bool,
) -> Result<Option<Judgement>> {
    let (root, top) = (context.root(), context.place.git()?.root);
    let changes = context.changes(|path| !context.is_of_a_package || !path.starts_with(".."))?;

    let work = Vec::from_iter(changes.into_iter().filter(|(_, change)| change.author() == Author::Session));
    let has_moved = |gone: &Change| {
        work.iter().any(|(_, change)| {
            change.before.is_none() && change.now.as_ref() == gone.before.as_ref().map(|file| &file.blob)
        })
    };
    let files = work
        .iter()
        .filter(|(_, change)| change.now.is_some() || !has_moved(change))
        .map(|(path, _)| resolve(root, path));
    let mut files = Vec::from_iter(
        files.filter(|file| needs_a_test(&relative(&top, file)) && !is_ignored(context, file) && !is_tested(file)),
    );
    let gone = Vec::from_iter(files.extract_if(.., |file| !file.exists()).map(|file| relative(root, &file)));
    let gone = Vec::from_iter(gone.iter().filter(|path| is_a_test_file(path)).map(|path| path.display().to_string()));
    if !gone.is_empty() {
        let findings = gone
            .iter()
            .map(|file| {
                Finding::new("test_changed", Severity::Review, file.clone(), &context.digest_of_the_code())
                    .saying(&format!("removed together with its project: {file}"))
            })
            .collect();
        let found = format!("changed or removed together with its project: {}", listed(&gone));
        return Ok(Some(Judgement {
            doubt: Some(Doubt::NeedsReview),
            findings,
            ..Judgement::new(CheckOutcome::Error, found)
        }));
    }
    let Some(first) = files.first() else { return Ok(None) };
    let place_of = |file: &PathBuf| {
        let path = relative(root, file);
        let depth = path.iter().take_while(|part| *part == "..").count() + 1;
        if path.iter().count() > depth { PathBuf::from_iter(path.iter().take(depth)).join("**") } else { path }
    };
    let places = BTreeSet::from_iter(files.iter().map(|file| place_of(file).display().to_string()));
    let ignore =
        format!("`ignore = [{}]`", first_few(places.iter().map(|place| toml::Value::from(place.as_str())), 20));
    let folder = projects
        .iter()
        .rfind(|(project, owner)| owner.is_none() && first.starts_with(&project.folder))
        .map(|(project, _)| relative(root, &project.folder));
    let check = match folder {
        Some(folder) => format!(
            "`cwd = {}`",
            toml::Value::from(Path::new(".").join(folder).components().collect::<PathBuf>().display().to_string())
        ),
        None => "its command as `run`".into(),
    };
    let names = listed(files.iter().map(|file| relative(root, file).display().to_string()));
    let found = format!("no tests cover {names}. Add a `tests` check with {check}, or add {ignore} to this one");
    let findings =
        places.into_iter().map(|place| Finding::new("unchecked", Severity::Error, place, "").saying(&found)).collect();
    Ok(Some(Judgement { doubt: Some(Doubt::Unchecked), findings, ..Judgement::new(CheckOutcome::Error, found) }))
}

/// The results of the projects so far, each with the project's folder.
#[derive(Default)]
struct Joined {
    compared: Vec<(String, Compared)>,
    /// The projects that have no tests, or that only depend on the changed code and could not run before either.
    idle: Vec<(String, anyhow::Error)>,
}

impl Joined {
    fn add(&mut self, config: &TestConfig, compared: Result<Compared>, is_a_dependent: bool) -> CheckOutcome {
        let folder = relative(&config.contract_root, &config.root).display().to_string();
        match compared {
            Err(error)
                if error.is::<NoTests>()
                    || (is_a_dependent
                        && error.downcast_ref::<Printed>().is_some_and(|printed| printed.is_of_the_set_up)) =>
            {
                self.idle.push((folder, error));
                CheckOutcome::Skipped
            }
            // With only an exit status, an old failure looks the same as tests that cannot run on this machine.
            Ok(compared)
                if is_a_dependent
                    && config.language.is_none()
                    && !compared.alone.findings.is_empty()
                    && compared.alone.findings.iter().all(|finding| finding.rule == "old_failure") =>
            {
                self.idle.push((folder, anyhow::Error::msg(compared.alone.found)));
                CheckOutcome::Skipped
            }
            compared => {
                let compared = compared.unwrap_or_else(|error| Compared::of(Judgement::from(error)));
                let outcome = compared.beside_a_proof.outcome;
                self.compared.push((folder, compared));
                outcome
            }
        }
    }

    fn conclude(mut self, demands: &Demands, unchecked: Option<Judgement>) -> Result<Judgement> {
        if self.compared.is_empty() && !self.idle.is_empty() {
            let (folder, error) = self.idle.remove(0);
            self.compared.push((folder, Compared::of(Judgement::from(error))));
        }
        let has_the_named_test = self.compared.iter().any(|(_, compared)| compared.has_the_named_test);
        // The project with the strongest proof is the one that is judged on whether the work is proved.
        let prover = (0..self.compared.len()).rev().max_by_key(|place| self.compared[*place].1.proof);
        let is_proved = self.compared.iter().any(|(_, compared)| compared.proof.excuses(demands));
        let choose = |(place, (folder, compared)): (usize, (String, Compared))| {
            let judgement = if Some(place) != prover && (is_proved || demands.prove) {
                compared.beside_a_proof
            } else {
                compared.alone
            };
            in_folder(&folder, judgement)
        };
        let mut parts = Vec::from_iter(self.compared.into_iter().enumerate().map(choose).chain(unchecked));
        if let Some(name) = demands
            .named
            .filter(|_| !has_the_named_test && parts.iter().all(|part| part.outcome != CheckOutcome::Failed))
        {
            let findings = vec![Finding::new("named_test_missing", Severity::Failure, name.into(), "")];
            parts.push(Judgement {
                findings,
                ..Judgement::new(CheckOutcome::Failed, format!("no passing test has \"{name}\" in its name"))
            });
        }
        let mut joined = Judgement::joined(parts)
            .unwrap_or_else(|| Judgement::passed("no test had to run, since no test uses the changed files"));
        joined
            .notes
            .extend(self.idle.into_iter().map(|(folder, error)| format!("{}not checked: {}", prefix(&folder), error)));
        Ok(joined)
    }
}

fn prefix(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}: ") }
}

fn in_folder(folder: &str, mut judgement: Judgement) -> Judgement {
    if !folder.is_empty() {
        judgement
            .notes
            .iter_mut()
            .chain(&mut judgement.proofs)
            .chain([&mut judgement.found])
            .for_each(|text| text.insert_str(0, &prefix(folder)));
        for finding in &mut judgement.findings {
            let place = Some(
                format!("{folder}/{}", finding.place.as_deref().unwrap_or_default())
                    .trim_end_matches(['/', '.'])
                    .to_owned(),
            );
            let (subject, message) = (prefix(folder) + &finding.subject, prefix(folder) + &finding.message);
            *finding = Finding { place, subject, message, ..finding.clone().resting_on(folder) };
        }
    }
    judgement
}
