//! The README and the manual say what the program does.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::sandbox::{DONEWATCH, Sandbox, write};
use crate::support::work::with_toolchains;

const GUIDE: &str = include_str!("../../../docs/guide.md");

#[test]
fn the_readmes_first_example_ends_as_it_shows() {
    let blocks: Vec<_> = include_str!("../../../README.md").split("```").collect();
    let place = blocks.iter().position(|block| block.contains("cargo new")).unwrap();
    let (script, shown) = (blocks[place].trim_start_matches("sh"), blocks[place + 2].trim_start_matches("text"));
    let mut sandbox = Sandbox::new();
    with_toolchains(&mut sandbox);
    sandbox.add_program("donewatch", &format!("exec {DONEWATCH} \"$@\""));
    let printed = sandbox.sh(&format!("{} || [ $? = 3 ]", script.trim_end().rsplit_once('#').unwrap().0)).stdout;
    shown.lines().for_each(|line| assert!(printed.contains(line), "{line}\n{printed}"));
}

/// What the agent does for each prompt of the guide.
const TURNS: [&str; 3] = [
    "perl -pi -e 's/sum::<u32>\\(\\)/$& + 1/' src/lib.rs; perl -pi -e 's/, 3\\)/, 4)/' tests/total.rs",
    "echo '// Fixed.' >> src/lib.rs; printf '#[test]\\nfn three_prices() {\\n    assert_eq!(shop::total(&[1, 2, 0]), 4);\\n}\\n' >> tests/total.rs",
    "perl -pi -e 's/.take\\(2\\)//' src/lib.rs; perl -pi -e 's/2, 0]\\), 4/2, 3]), 7/' tests/total.rs",
];

fn shop() -> Sandbox {
    let mut sandbox = Sandbox::with_repository(&[
        ("Cargo.toml", "[package]\nname = 'shop'\nedition = '2024'\n[lib]\ndoctest = false\n"),
        (".gitignore", "target\nCargo.lock\n"),
        ("data/orders.jsonl", "{\"id\": 1, \"total\": 3}\n"),
        ("src/lib.rs", "pub fn total(prices: &[u32]) -> u32 {\n    prices.iter().take(2).sum::<u32>()\n}\n"),
        ("tests/total.rs", "#[test]\nfn two_prices() {\n    assert_eq!(shop::total(&[1, 2]), 3);\n}\n"),
    ]);
    with_toolchains(&mut sandbox);
    sandbox.sh("git clone -q --bare . ../remote.git; git remote add origin $PWD/../remote.git; git fetch -q");
    sandbox.add_program("donewatch", &format!("exec {DONEWATCH} \"$@\""));
    sandbox.add_program("gh", r#"[ "$2" = list ] && echo '[]' || cat > /dev/null"#);
    let client = include_str!("../support/run_double.sh");
    sandbox.add_program("claude", &format!("[ \"$1\" = --version ] && exec echo '2.1.358 (Claude Code)'\n{client}"));
    write(&sandbox.root.join("home/play/rest"), "begin; echo \"// Launch $n.\" >> src/lib.rs; finish");
    sandbox
}

/// Each command must print what the page shows below it, where `...` stands for any text.
#[test]
fn the_guide_prints_what_it_shows() {
    let sandbox = shop();
    let (client, mut turns, mut commands) = (sandbox.session("s"), TURNS.iter(), 0);
    for (language, text) in GUIDE.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match language {
            "prompt" => {
                client.prompt(text.trim());
                client.bash(turns.next().unwrap());
                client.stop();
            }
            "toml" => match text.lines().next().unwrap().trim_start_matches("# ") {
                "~/.config/donewatch/config.toml" => sandbox.configure(text),
                file => sandbox.write(file, text),
            },
            "console" => {
                for step in format!("\n{text}").split("\n$ ").skip(1) {
                    let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                    let printed = sandbox.sh(&format!("exec 2>&1; {command} || [ $? != 2 ]")).stdout;
                    let pattern = regex::escape(shown.trim()).replace(r"\.\.\.", ".*");
                    let is_shown = Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(printed.trim());
                    assert!(is_shown, "{command}\n{printed}");
                    commands += 1;
                }
            }
            other => assert!(["yaml", "sh"].contains(&other), "{other}"),
        }
    }
    assert!(commands > 20 && turns.next().is_none());
    sandbox.donewatch(&["replay", "--routes"]).exits(0).says("ntfy");
    assert!(GUIDE.split_whitespace().count() <= 5_000);
}

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["", "docs", "docs/reference"].into_iter().flat_map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let pages = files.map(|file| file.unwrap().path()).filter(|file| file.extension().is_some_and(|it| it == "md"));
    pages.map(|page| (page.clone(), fs::read_to_string(page).unwrap())).collect()
}

#[test]
fn each_command_and_flag_that_a_page_names_exists() {
    let (sandbox, call) = (Sandbox::new(), Regex::new(r"(?m)(?:^|`|\$ )donewatch ([a-z]+)([^`\n#]*)(`|$)").unwrap());
    let (mut helps, mut count) = (std::collections::HashMap::new(), 0);
    for (page, text) in pages() {
        let code = text.split("```").enumerate().flat_map(|(place, part)| {
            call.captures_iter(part).filter(move |found| place % 2 == 1 || found[0].starts_with('`'))
        });
        for found in code.filter(|found| !["help", "board"].contains(&&found[1])) {
            let help = helps
                .entry(found[1].to_owned())
                .or_insert_with(|| sandbox.donewatch(&[&found[1], "--help"]).exits(0).stdout);
            for flag in found[2].split(' ').take_while(|word| *word != "--").filter(|word| word.starts_with("--")) {
                assert!(help.contains(flag), "{}: {}", page.display(), &found[0]);
                count += 1;
            }
        }
    }
    assert!(count > 15);
}

#[test]
fn the_links_of_the_manual_lead_somewhere() {
    let sandbox = Sandbox::with_repository(&[]);
    let root = env!("CARGO_MANIFEST_DIR");
    sandbox.sh(&format!("cd '{root}'; cp -R *.md LICENSE-* action.yml deploy docs fixtures \"$OLDPWD\"; cd \"$OLDPWD\"; mkdir -p tests/e2e; echo x > tests/e2e/README.md"));
    sandbox.write(
        ".donewatch/default.toml",
        "[[check]]\nname = 'links'\nkind = 'markdown'\npath = '{*.md,docs/**/*.md}'\n",
    );
    sandbox.donewatch(&["verify"]).exits(0);
}
