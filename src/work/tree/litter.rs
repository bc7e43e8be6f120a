//! Recognizes litter, the files that are nobody's work: what editors, file managers and the client's sandbox leave
//! behind, and what tools keep for themselves.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::clients::CLIENTS;
use crate::core::words::pattern;

static DROPPED: LazyLock<Regex> = LazyLock::new(|| {
    let names =
        r"\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|\..+\.sw[a-px]|.+\.swp|.+~|\.#.+|#.+#|.+\.kate-swp|\.~lock\..+#";
    pattern(&format!("^({names})$"))
});

const CACHE_FOLDERS: &str = "__pycache__ node_modules .hypothesis .mypy_cache .nyc_output .pytest_cache .ruff_cache";
const LOCK_FILES: &str = "Cargo.lock Gemfile.lock Pipfile.lock bun.lock bun.lockb composer.lock go.sum go.work.sum \
    package-lock.json pdm.lock pnpm-lock.yaml poetry.lock uv.lock yarn.lock";
const KEPT_BY_TOOLS: &str = ".coverage .eslintcache coverage.xml lcov.info 4913";
/// The endings of copies that `patch`, `sed -i` and editors leave.
const BACKUPS: &str = ".bak .orig .rej ___jb_old___ ___jb_tmp___";

fn is_among(names: &str, path: &Path) -> bool {
    names.split(' ').any(|name| path.ends_with(name))
}

pub fn is_lock_file(path: &Path) -> bool {
    is_among(LOCK_FILES, path)
}

/// A folder that a tool fills by itself: a cache, build products or installed packages.
pub fn is_cache(folder: &Path) -> bool {
    is_among(CACHE_FOLDERS, folder) || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| folder.join(mark).exists())
}

/// Whether a tool would write this untracked file again if it were missing. That is not true of a backup.
pub fn can_be_made_again(path: &Path) -> bool {
    is_lock_file(path) || is_among(KEPT_BY_TOOLS, path) || path.ends_with(".DS_Store")
}

/// Whether a file is nobody's work. A lock file or a cache that git tracks belongs to the project, and is not litter.
pub fn is_litter(root: &Path, path: &Path, is_untracked: bool) -> bool {
    let is_cache = |folder: &Path| folder.parent().is_some() && is_cache(&root.join(folder));
    let is_stub = || root.join(path).symlink_metadata().is_ok_and(|it| it.len() == 0 && it.permissions().readonly());
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_a_clients =
        || CLIENTS.iter().filter_map(|client| client.facts().local_settings_file).any(|it| path.ends_with(it));
    let is_left = || {
        is_lock_file(path)
            || is_among(KEPT_BY_TOOLS, path)
            || is_a_clients()
            || BACKUPS.split(' ').any(|ending| name.ends_with(ending))
    };
    DROPPED.is_match(&name) || (is_untracked && (is_left() || path.ancestors().any(is_cache) || is_stub()))
}

pub fn is_prose(path: &Path) -> bool {
    static PROSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\.(md|markdown|mdx|rst|adoc)$|^(readme|changelog|changes|license|licence|notice|authors|contributing)(\.txt)?$",
        )
    });
    PROSE.is_match(&path.file_name().unwrap_or_default().to_string_lossy())
}

/// The endings of paths that tools write as reports for people, or for their own use.
const NO_SOURCE: &str = ".benchmarks .donewatch .egg-info .idea .log .nox .tox .vscode /coverage /htmlcov";

pub fn may_be_source(path: &Path) -> bool {
    let text = path.to_string_lossy();
    !NO_SOURCE
        .split(' ')
        .chain(CLIENTS.iter().map(|client| client.facts().project_folder))
        .any(|ending| text.ends_with(ending))
        && !is_cache(path)
        && !path.join(".git").is_file()
}
