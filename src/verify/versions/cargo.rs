//! Manages Cargo's `target` folder for other versions. It reuses only the dependencies that the user has built.
//!
//! Cargo builds in units. Each has a folder `.fingerprint/PACKAGE-HASH`, and its products carry the same hash.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use super::copy::copy_with_time;
use crate::platform::files::{names_in, remove_all};
use crate::platform::symlink;
use crate::storage::config::variable;

/// The size of the largest build-script file that is copied. Larger files are linked.
/// Small ones need a copy, since the script may run again and rewrite them.
const LARGEST_COPIED: u64 = 1 << 20;

#[derive(Deserialize)]
struct Package {
    name: String,
    /// Where the package comes from. In Cargo.lock, a path dependency has no source.
    source: Option<String>,
}

#[derive(Deserialize)]
struct WithPackage<T> {
    package: T,
}

fn read_package<T: DeserializeOwned>(file: &Path) -> Option<T> {
    toml::from_str::<WithPackage<T>>(&std::fs::read_to_string(file).ok()?).ok().map(|file| file.package)
}

/// Lists the profile folders in a target folder, such as `debug` and `TRIPLE/release`.
fn profile_folders(target: &Path) -> Vec<PathBuf> {
    let folders = WalkDir::new(target).min_depth(1).max_depth(2).into_iter().flatten().map(|found| found.into_path());
    folders.filter(|folder| folder.join(".cargo-lock").exists()).collect()
}

fn package_of(unit: &str) -> &str {
    unit.rsplit_once('-').map_or(unit, |(package, _hash)| package)
}

/// The hash in the name of a unit, or of one of its products.
fn hash_of(name: &str) -> &str {
    name.rsplit('-').next().and_then(|end| end.split('.').next()).unwrap_or_default()
}

pub struct CargoTarget {
    pub folder: PathBuf,
}

impl CargoTarget {
    /// Fills in missing units of registry and git packages from the user's build. `workspace` holds the Cargo.lock.
    pub fn borrow_dependencies(&self, workspace: &Path) -> io::Result<()> {
        let packages: Vec<Package> = read_package(&workspace.join("Cargo.lock")).unwrap_or_default();
        let mut foreign: HashSet<_> = packages.iter().map(|package| package.name.as_str()).collect();
        packages.iter().filter(|package| package.source.is_none()).for_each(|own| _ = foreign.remove(&*own.name));
        let stated = ["CARGO_BUILD_BUILD_DIR", "CARGO_TARGET_DIR"].into_iter().find_map(variable);
        let users_target = workspace.join(stated.unwrap_or("target".into()));
        for theirs in profile_folders(&users_target) {
            let ours = self.folder.join(theirs.strip_prefix(&users_target).map_err(io::Error::other)?);
            let mut units = names_in(&theirs.join(".fingerprint"))?;
            units.retain(|unit| foreign.contains(package_of(unit)) && !ours.join(".fingerprint").join(unit).exists());
            if !units.is_empty() {
                borrow_units(&units, &theirs, &ours)?;
            }
        }
        Ok(())
    }

    /// Forces a rebuild of the packages that hold these files. Cargo by itself would compare only the files' times.
    pub fn forget_builds_of<'a>(&self, files: impl Iterator<Item = &'a PathBuf>) -> io::Result<()> {
        let manifest_above = |file: &PathBuf| {
            file.ancestors().skip(1).map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.exists())
        };
        let manifests: HashSet<_> = files.filter_map(manifest_above).collect();
        let packages: Vec<Package> = manifests.iter().filter_map(|manifest| read_package(manifest)).collect();
        for fingerprints in profile_folders(&self.folder).iter().map(|profile| profile.join(".fingerprint")) {
            for unit in names_in(&fingerprints)? {
                if packages.iter().any(|package| package.name == package_of(&unit)) {
                    remove_all(&fingerprints.join(unit))?;
                }
            }
        }
        Ok(())
    }

    /// Removes what tests have written to the target folder, such as `target/tmp`.
    pub fn remove_all_but_builds(&self) -> io::Result<()> {
        let profiles = profile_folders(&self.folder);
        let entries = names_in(&self.folder)?.into_iter().map(|name| self.folder.join(name));
        let is_cargos = |entry: &PathBuf| {
            entry.ends_with(".rustc_info.json") || profiles.iter().any(|profile| profile.starts_with(entry))
        };
        entries.filter(|entry| !is_cargos(entry)).try_for_each(|entry| remove_all(&entry))
    }
}

fn borrow_units(units: &[String], theirs: &Path, ours: &Path) -> io::Result<()> {
    fs_err::create_dir_all(ours.join("deps"))?;
    fs_err::write(ours.join(".cargo-lock"), "")?;
    let hashes: HashSet<_> = units.iter().map(|unit| hash_of(unit)).collect();
    // The compiler replaces a library whole, so a link is safe. It rewrites a `.d` file in place, so those are skipped.
    for name in names_in(&theirs.join("deps"))? {
        if hashes.contains(hash_of(&name)) && !name.ends_with(".d") {
            remove_all(&ours.join("deps").join(&name))?;
            symlink(theirs.join("deps").join(&name), ours.join("deps").join(name))?;
        }
    }
    // The fingerprints are copied last, so that a partly copied unit counts as not built.
    for part in ["build", ".fingerprint"] {
        for unit in units.iter().filter(|unit| theirs.join(part).join(unit).exists()) {
            borrow_folder(&theirs.join(part).join(unit), &ours.join(part).join(unit))?;
        }
    }
    Ok(())
}

fn borrow_folder(theirs: &Path, ours: &Path) -> io::Result<()> {
    remove_all(ours)?;
    for found in WalkDir::new(theirs) {
        let found = found?;
        let (file, place) =
            (found.metadata()?, ours.join(found.path().strip_prefix(theirs).map_err(io::Error::other)?));
        if file.is_dir() {
            fs_err::create_dir_all(place)?;
        } else if file.is_file() && file.len() <= LARGEST_COPIED {
            copy_with_time(found.path(), &place, file.modified()?)?;
        } else {
            symlink(found.path(), place)?;
        }
    }
    Ok(())
}
