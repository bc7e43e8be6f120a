//! The runners that only need to be told to write a report. Each is described as data.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::names::{file_name, usual_role};
use super::runner::{Invocation, KnownRunner, Role, TestRun, TestRunner};
use super::{junit, reports};
use crate::core::words::pattern;
use crate::verify::source::language::Language;
use crate::verify::source::scripts::text_of;
use crate::verify::suite::results::TestResults;
use crate::work::baseline::find;
use crate::work::tree::{CLOCK_TICK, last_change};

#[derive(Clone, Copy)]
struct Described {
    name: &'static str,
    call: &'static str,
    /// Returns the usual command as shell text, in which `$1` is the report's path and `$2` is an empty folder.
    usual: fn(&TestRun) -> &'static str,
    /// The arguments that follow the command. They can use `$1` and `$2` too.
    arguments: &'static str,
    /// A regular expression for the paths of settings files, as `test_files` is for the paths of tests.
    settings_files: &'static str,
    test_files: &'static str,
    report: Report,
}

#[derive(Clone, Copy)]
enum Report {
    Junit,
    /// A glob for the JUnit files that the runner writes in the project.
    JunitFiles(&'static str),
    /// A function that reads the results, given the run and its output.
    Other(fn(&TestRun, &str) -> Result<TestResults>),
}

fn has(run: &TestRun, name: &str) -> bool {
    run.folder.join(name).exists()
}

macro_rules! runner {
    ($described:ident, $program:literal, $language:ident, $manifests:expr, $runs_nested_packages:literal, $is_in:expr) => {
        KnownRunner {
            name: $described.name,
            program: $program,
            language: Language::$language,
            manifests: $manifests,
            runs_nested_packages: $runs_nested_packages,
            call: $described.call,
            is_in: $is_in,
            open: |_, _| Box::new($described),
        }
    };
}

pub const CTEST: KnownRunner = runner!(OF_CTEST, "ctest", C, &["CMakeLists.txt"], true, |candidate| {
    pattern(r"(?i)enable_testing|include\(CTest").is_match(&text_of(candidate.folder, "CMakeLists.txt"))
});
const OF_CTEST: Described = Described {
    name: "ctest",
    call: "",
    // A CMake build folder records the path of its sources, so a copy needs a build folder of its own.
    usual: |run| match has(run, "build/CMakeCache.txt") && !run.is_in_a_copy() {
        true => "cmake --build build --parallel && ctest --test-dir build",
        false => r#"cmake -S . -B "$2/build" && cmake --build "$2/build" --parallel && ctest --test-dir "$2/build""#,
    },
    arguments: r#"--output-on-failure --output-junit "$1""#,
    settings_files: "^CTest",
    test_files: r"(?i)tests?\.c(c|pp|xx)?$",
    report: Report::Junit,
};

pub const MAVEN: KnownRunner = runner!(OF_MAVEN, "mvn", Java, &["pom.xml"], true, |candidate| candidate.has("pom.xml"));
const OF_MAVEN: Described = Described {
    name: "maven",
    call: r"(?:\./)?mvnw?(?: -\S+)* test",
    usual: |run| match (has(run, "mvnw"), run.is_in_a_copy()) {
        (true, true) => "./mvnw --offline test",
        (true, false) => "./mvnw test",
        (false, true) => "mvn --offline test",
        (false, false) => "mvn test",
    },
    arguments: "--batch-mode -Dmaven.test.failure.ignore=true",
    settings_files: r"(^|/)junit-platform\.properties$",
    test_files: "(^|/)src/test/",
    report: Report::JunitFiles("**/target/surefire-reports/TEST-*.xml"),
};

const GRADLE_FILES: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
pub const GRADLE: KnownRunner = runner!(OF_GRADLE, "java", Java, GRADLE_FILES, true, |candidate| GRADLE_FILES
    .iter()
    .any(|name| candidate.has(name)));
const OF_GRADLE: Described = Described {
    name: "gradle",
    call: "",
    usual: |run| match (has(run, "gradlew"), run.is_in_a_copy()) {
        (true, false) => "./gradlew cleanTest test",
        (false, false) => "gradle cleanTest test",
        // Gradle must write to its home folder, so it gets a new one that reads the user's dependency cache.
        (_, true) => {
            r#"home=${GRADLE_USER_HOME:-$HOME/.gradle}; gradle=gradle
            [ -e gradlew ] && gradle=$(ls "$home"/wrapper/dists/"$(sed -n 's,.*/\(gradle-.*\)\.zip.*,\1,p' gradle/wrapper/*.properties)"/*/*/bin/gradle)
            GRADLE_RO_DEP_CACHE=$home/caches GRADLE_USER_HOME=$2/home "$gradle" --offline --no-daemon cleanTest test"#
        }
    },
    arguments: "--continue --no-build-cache",
    report: Report::JunitFiles("**/build/test-results/**/TEST-*.xml"),
    ..OF_MAVEN
};

const RUBY_FILES: &[&str] = &["Gemfile", "Rakefile", "*.gemspec", ".rspec"];
pub const RSPEC: KnownRunner = runner!(OF_RSPEC, "ruby", Ruby, RUBY_FILES, false, |candidate| candidate
    .has_file(|name| name.ends_with("_spec.rb")));
const OF_RSPEC: Described = Described {
    name: "rspec",
    call: "(?:bundle exec |bin/)?rspec",
    usual: |run| if has(run, "Gemfile.lock") { "bundle exec rspec" } else { "rspec" },
    arguments: r#"--no-fail-fast --format progress --format json --out "$1""#,
    settings_files: r"^\.rspec$|(^|/)(spec|rails)_helper\.rb$",
    test_files: "^spec/",
    report: Report::Other(reports::of_rspec),
};

pub const MINITEST: KnownRunner = runner!(OF_MINITEST, "ruby", Ruby, RUBY_FILES, false, |candidate| {
    candidate.has_file(|name| name.ends_with("_test.rb") || (name.starts_with("test_") && name.ends_with(".rb")))
});
const OF_MINITEST: Described = Described {
    name: "minitest",
    call: "(?:bundle exec |bin/)rails test",
    usual: |run| match has(run, "bin/rails") {
        true => "bin/rails test",
        false => {
            r#"$([ -e Gemfile.lock ] && echo bundle exec) ruby -Ilib -Itest -e 'Dir["test/**/{*_test,test_*}.rb"].sort.each { |file| require "./#{file}" }' --"#
        }
    },
    arguments: "--verbose",
    settings_files: r"(^|/)test_helper\.rb$",
    test_files: "^test/",
    report: Report::Other(reports::of_minitest),
};

const PHP_FILES: &[&str] = &["composer.json", "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
pub const PHPUNIT: KnownRunner = runner!(OF_PHPUNIT, "php", Php, PHP_FILES, false, |candidate| candidate
    .has_file(|name| name.ends_with("Test.php")));
const OF_PHPUNIT: Described = Described {
    name: "phpunit",
    call: r"(?:(?:\./)?vendor/bin/)?phpunit",
    usual: |run| match (has(run, "vendor/bin/phpunit"), PHP_FILES[1..].iter().any(|name| has(run, name))) {
        (true, true) => "vendor/bin/phpunit",
        (true, false) => "vendor/bin/phpunit tests",
        (false, true) => "phpunit",
        (false, false) => "phpunit tests",
    },
    arguments: r#"--do-not-cache-result --log-junit "$1""#,
    settings_files: r"^phpunit\.",
    test_files: r"Test\.php$|(^|/)Tests/",
    report: Report::Junit,
};

pub const DOTNET: KnownRunner =
    runner!(OF_DOTNET, "dotnet", Dotnet, &["*.sln", "*.slnx", "*.csproj", "*.fsproj"], true, |candidate| {
        let mut own = candidate.files.iter().filter(|file| file.iter().count() == 1).map(|file| file_name(file));
        own.any(|name| {
            name.contains(".sln") || (name.ends_with("proj") && text_of(candidate.folder, name).contains("Test.Sdk"))
        })
    });
const OF_DOTNET: Described = Described {
    name: "dotnet",
    call: "dotnet test",
    usual: |_| "dotnet test",
    arguments: r#"--logger trx --results-directory "$2""#,
    settings_files: r"\.runsettings$|xunit\.runner\.json$",
    test_files: r"Tests?(/|\.[cf]s$)",
    report: Report::Other(reports::of_dotnet),
};

impl TestRunner for Described {
    fn name(&self) -> String {
        self.name.into()
    }

    fn role(&self, path: &Path) -> Role {
        let is_among = |files| pattern(files).is_match(&path.to_string_lossy());
        match (is_among(self.settings_files), is_among(self.test_files)) {
            (true, _) => Role::Settings,
            (_, true) => Role::Test,
            _ => usual_role(path),
        }
    }

    fn can_narrow(&self) -> bool {
        false
    }

    fn prints_its_report(&self) -> bool {
        matches!(self.report, Report::Other(_))
    }

    fn command(&self, run: &TestRun) -> Result<Invocation> {
        // This file's timestamp separates this run's reports from older ones.
        fs_err::write(run.out.join("began"), "")?;
        let line = format!("{} {}", run.program(self.call, (self.usual)(run)), self.arguments);
        Ok(Invocation::of(line, vec![run.report(), run.out.display().to_string()]))
    }

    fn read(&self, run: &TestRun, printed: &str) -> Result<TestResults> {
        match self.report {
            Report::Junit => junit::read_files([run.report().into()]).ok().context("the tests do not build"),
            Report::Other(read) => read(run, printed),
            Report::JunitFiles(glob) => {
                let began = last_change(&run.out.join("began")) + CLOCK_TICK;
                let files =
                    find(run.folder, glob)?.into_iter().map(|file| file.path).filter(|file| last_change(file) >= began);
                let results = junit::read_files(files)?;
                ensure!(run.exit == Some(0) || !results.failed().is_empty(), "the tests do not build");
                Ok(results)
            }
        }
    }
}
