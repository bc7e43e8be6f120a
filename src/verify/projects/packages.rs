//! Reads a package's names, and the workspace that it belongs to, from its manifests.

use std::path::{Path, PathBuf};

use toml::Value;

use crate::core::words::pattern;
use crate::platform::relative;
use crate::storage::config::Pattern;
use crate::verify::source::scripts::{package_json, text_of};

fn toml_of(folder: &Path, name: &str) -> Value {
    toml::from_str(&text_of(folder, name)).unwrap_or(Value::Boolean(false))
}

fn value_at<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    key.split('.').try_fold(value, |table, part| table.get(part))
}

pub fn crate_name(folder: &Path) -> Option<String> {
    Some(value_at(&toml_of(folder, "Cargo.toml"), "package.name")?.as_str()?.into())
}

/// Lists the names that the folder's manifests give the package. Other packages refer to it by these names.
pub fn names_of(folder: &Path) -> Vec<String> {
    let python = toml_of(folder, "pyproject.toml");
    let of_python = ["project.name", "tool.poetry.name"].into_iter().filter_map(|key| value_at(&python, key)?.as_str());
    let of_go = text_of(folder, "go.mod")
        .lines()
        .find_map(|line| Some(line.strip_prefix("module ")?.trim().trim_matches('"').to_owned()));
    let of_setup = pattern(r#"\bname *= *["']?([\w.-]+)"#)
        .captures(&(text_of(folder, "setup.py") + &text_of(folder, "setup.cfg")))
        .map(|found| found[1].to_owned());
    let of_node = package_json(folder)["name"].as_str().map(String::from);
    let names = of_python.map(String::from).chain([of_go, of_setup, of_node, crate_name(folder)].into_iter().flatten());
    names
        .flat_map(|name| [name.replace('-', "_"), name.replace('_', "-"), name])
        .filter(|name| !name.is_empty())
        .collect()
}

/// Returns the root of the Cargo workspace whose `cargo test` includes the crate in `folder`.
pub fn workspace_of(folder: &Path, top: &Path) -> Option<PathBuf> {
    let mut around = folder.ancestors().take_while(|above| above.starts_with(top));
    let (root, workspace) =
        around.find_map(|above| Some((above, toml_of(above, "Cargo.toml").get("workspace")?.clone())))?;
    let lists = |key: &str| {
        let globs = workspace.get(key)?.as_array()?.iter().filter_map(Value::as_str);
        let inner = relative(root, folder);
        Some(globs.into_iter().any(|glob| {
            if glob == "." { folder == root } else { Pattern::new(glob).is_ok_and(|glob| glob.matches(&inner)) }
        }))
    };
    // A path dependency is a member too, and the lock file is the only cheap way to find one.
    let is_locked =
        || crate_name(folder).is_some_and(|name| text_of(root, "Cargo.lock").contains(&format!("name = \"{name}\"\n")));
    let is_a_member = lists("default-members").unwrap_or_else(|| {
        folder == root || (lists("exclude") != Some(true) && (lists("members") == Some(true) || is_locked()))
    });
    is_a_member.then(|| root.to_owned())
}
