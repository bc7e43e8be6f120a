//! The order of the modules, as docs/architecture.md lists them.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

#[test]
fn a_module_imports_only_from_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = page.split_once("## Modules").unwrap().1.lines();
    let order: Vec<_> = rows.filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0)).collect();
    let place =
        |module: &str| order.iter().position(|it| *it == module).unwrap_or_else(|| panic!("{module} is not listed"));
    let import = Regex::new(r"\bcrate::(\{|\w+)").unwrap();
    let mut imports = 0;
    let files = WalkDir::new(root.join("src")).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    // A test may take its input from any module.
    for file in files.filter(|file| !file.ends_with("tests.rs")) {
        let module = file.strip_prefix(root).unwrap().iter().nth(1).unwrap().to_str().unwrap();
        let text = fs::read_to_string(&file).unwrap_or_default();
        for (_, [used]) in
            import.captures_iter(&text).map(|found| found.extract()).filter(|(_, [used])| *used != "fuzz")
        {
            let is_allowed = used == module || (place(used) < place(module) && module != "board");
            assert!(is_allowed, "{} imports {used}", file.display());
            imports += 1;
        }
    }
    assert!(imports > 100, "the pattern found only {imports} imports");
}
