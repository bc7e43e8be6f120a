//! Finds the command that starts a project's server.

use std::path::Path;

use anyhow::Result;

use crate::core::words::pattern;
use crate::platform::relative;
use crate::verify::check::CheckContext;
use crate::verify::source::scripts::{package_json, text_of};
use crate::verify::suite::is_a_test_file;
use crate::work::tree::unignored_files;

/// The example command in the recipe, which stays if no start command is found.
const EXAMPLE: &str = "\"npm start\"";

pub fn fill(recipe: &str, context: &CheckContext) -> Result<String> {
    let (root, git) = (context.root(), context.place.git()?);
    let mut sources = Vec::from_iter(
        unignored_files(&git)?
            .iter()
            .map(|path| relative(root, &git.root.join(path)))
            .filter(|path| !path.starts_with("..") && !is_a_test_file(path)),
    );
    sources.sort_by_key(|path| path.iter().count());
    let of_files = [
        ("manage.py", "python3 manage.py runserver --noreload {port}"),
        ("bin/rails", "bin/rails server --port {port}"),
        ("src/main.rs", "cargo run"),
        ("main.go", "go run ."),
        ("server.js", "node server.js"),
    ];
    let script = ["start", "dev"].into_iter().find(|name| package_json(root)["scripts"][name].is_string());
    let found = (script.map(|name| if name == "start" { "npm start" } else { "npm run dev" }.to_owned()))
        .or_else(|| {
            text_of(root, "Procfile").lines().find_map(|line| Some(line.strip_prefix("web:")?.trim().to_owned()))
        })
        .or_else(|| of_files.into_iter().find(|(file, _)| root.join(file).exists()).map(|(_, line)| line.into()))
        .or_else(|| sources.iter().find_map(|path| of_python(root, path)));
    Ok(found.map_or(recipe.into(), |line| recipe.replacen(EXAMPLE, &toml::Value::from(line).to_string(), 1)))
}

fn of_python(root: &Path, path: &Path) -> Option<String> {
    let name = path.to_str()?.strip_suffix(".py")?;
    let text = text_of(root, path.to_str()?);
    let (_, [variable, framework]) =
        pattern(r"(?m)^(\w+)(?:: \w+)? = (?:\w+\.)?(FastAPI|Starlette|Flask)\(").captures(&text)?.extract();
    let (folder, module) = name.strip_prefix("src/").map_or(("", name), |module| (" --app-dir src", module));
    let line = match framework {
        "Flask" => format!(
            "python3 -m flask --app {} run --port {{port}}",
            shlex::try_quote(&format!("{name}.py:{variable}")).ok()?
        ),
        _ => format!(
            "python3 -m uvicorn {}{folder} --port {{port}}",
            shlex::try_quote(&format!("{}:{variable}", module.replace('/', "."))).ok()?
        ),
    };
    Some(line)
}
