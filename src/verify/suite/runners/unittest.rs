//! `python -m unittest` and Django's `manage.py test`, with a reporter of donewatch's.

use std::path::Path;

use anyhow::Result;

use super::names::usual_role;
use super::runner::{Candidate, Invocation, KnownRunner, Role, TestRun, TestRunner};
use super::{events, pytest};
use crate::platform::on_path;
use crate::verify::check::{has_a_virtual_environment, project_has};
use crate::verify::source::scripts::{plain_calls, text_of};
use crate::verify::suite::results::TestResults;

const CALL: &str = r"python[\d.]* (?:-[bW]\S* )*-m unittest";
const DJANGO_CALL: &str = r"(?:python[\d.]* (?:-W\S* )?)?(?:\./)?manage\.py test";

pub const RUNNER: KnownRunner = KnownRunner {
    name: "unittest",
    call: CALL,
    is_in: |candidate| !has_pytest(candidate.folder) && !pytest::is_asked_for(candidate) && has_cases(candidate),
    open: |_, _| Box::new(Unittest { is_django: false }),
    ..pytest::RUNNER
};

pub const DJANGO: KnownRunner = KnownRunner {
    name: "django",
    call: DJANGO_CALL,
    is_in: |candidate| text_of(candidate.folder, "manage.py").contains("django") && !pytest::is_asked_for(candidate),
    open: |_, _| Box::new(Unittest { is_django: true }),
    ..pytest::RUNNER
};

fn has_pytest(folder: &Path) -> bool {
    let is_installed = || ["pytest", "pytest-3"].iter().any(|name| on_path(name).next().is_some());
    let sees_the_system = text_of(folder, ".venv/pyvenv.cfg").contains("include-system-site-packages = true");
    project_has(folder, "pytest") || ((sees_the_system || !has_a_virtual_environment(folder)) && is_installed())
}

fn has_cases(candidate: &Candidate) -> bool {
    let mut names = candidate
        .files
        .iter()
        .map(|file| file.to_string_lossy())
        .filter(|name| name.contains("test") && name.ends_with(".py"));
    names.any(|name| text_of(candidate.folder, &name).contains("TestCase"))
}

struct Unittest {
    is_django: bool,
}

impl TestRunner for Unittest {
    fn name(&self) -> String {
        if self.is_django { "manage.py test" } else { "unittest" }.into()
    }

    fn role(&self, path: &Path) -> Role {
        usual_role(path)
    }

    /// Plain unittest cannot run single tests, since a test's name depends on the folder where discovery began.
    fn can_narrow(&self) -> bool {
        self.is_django
    }

    fn suite_of(&self, path: &Path) -> String {
        path.with_extension("").to_string_lossy().replace('/', ".")
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        // Discovery enters only packages, so it must start inside a test folder that has no `__init__.py`.
        let plain_folder = ["tests", "test"]
            .into_iter()
            .find(|name| run.folder.join(name).is_dir() && !run.folder.join(name).join("__init__.py").exists());
        let (program, mut arguments) = match self.is_django {
            true => (run.program(DJANGO_CALL, "python3 manage.py test"), vec!["--noinput".to_owned()]),
            false => (
                run.program(CALL, &format!("python3 -m unittest discover -s {}", plain_folder.unwrap_or("."))),
                Vec::new(),
            ),
        };
        if self.is_django && run.stated.is_none() && plain_calls(run.folder, DJANGO_CALL).is_empty() {
            arguments
                .extend(run.only.iter().map(|id| format!("{}.{}", id.suite, id.name).trim_end_matches('.').to_owned()));
        }
        let mut invocation = Invocation::of(format!("{program} \"$@\""), arguments);
        invocation.env.extend([
            ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
            ("DONEWATCH_UNITTEST_REPORT".into(), run.report()),
        ]);
        Ok(invocation)
    }

    fn read(&self, run: &TestRun, _printed: &str) -> Result<TestResults> {
        events::read(run)
    }

    fn read_unfinished(&self, run: &TestRun, _printed: &str) -> TestResults {
        events::read_unfinished(run, true)
    }
}
