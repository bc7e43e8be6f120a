//! Finds the text of a custom command or a skill, since the client's payloads hold only its name and arguments.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::facts::{FACTS, config_dir};
use super::plugin;
use crate::clients::payload::Payload;
use crate::platform::files::names_in;

/// The number of bytes that are read of a command's file. The rest is ignored.
const MAX_BYTES: u64 = 256 << 10;
/// The most skills that are read in one folder, in the search for a skill whose name differs from its folder's.
const MAX_SKILLS: usize = 200;
const MAX_ARGUMENTS: usize = 4096;

pub fn invoked_text(payload: &Payload) -> Option<String> {
    let (name, arguments) = match payload.prompt() {
        Some(prompt) => {
            let typed = prompt.trim().strip_prefix('/')?;
            let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
            (name.to_owned(), arguments.trim().to_owned())
        }
        None => {
            let skill =
                payload.text("tool_name").filter(|tool| tool == "Skill").and_then(|_| payload.tool_input("skill"));
            (skill?.into_owned(), payload.tool_input("args").unwrap_or_default().into_owned())
        }
    };
    let is_a_name = name.split(':').all(|part| !part.is_empty() && !part.starts_with('.') && !part.contains('/'));
    let file = find(&name, Path::new(&*payload.cwd().filter(|_| is_a_name)?))?;
    Some(file.filled_in(&arguments[..arguments.floor_char_boundary(MAX_ARGUMENTS)]))
}

/// Finds the file for a name. A skill wins over a command, and the user's own wins over the project's.
fn find(name: &str, cwd: &Path) -> Option<CommandFile> {
    let top = cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
    let of_project = cwd.ancestors().take(top + 1).map(|folder| folder.join(FACTS.project_folder));
    let of_plugin = name.split_once(':').and_then(|(plugin, name)| Some((plugin::root(plugin)?, name)));
    let places: Vec<(PathBuf, &str)> =
        config_dir().ok().into_iter().chain(of_project).map(|folder| (folder, name)).chain(of_plugin).collect();
    let skill = |folder: &Path, name: &str| CommandFile::read(&folder.join("skills").join(name).join("SKILL.md"));
    let command = |(folder, name): &(PathBuf, &str)| {
        CommandFile::read(&folder.join(format!("commands/{}.md", name.replace(':', "/"))))
    };
    let renamed_skill = |(folder, name): &(PathBuf, &str)| {
        let all = names_in(&folder.join("skills")).ok()?.into_iter().take(MAX_SKILLS);
        all.filter_map(|it| skill(folder, &it)).find(|file| file.words_of("name") == [*name])
    };
    (places.iter().find_map(|(folder, name)| skill(folder, name)))
        .or_else(|| places.iter().find_map(command))
        .or_else(|| places.iter().find_map(renamed_skill))
}

struct CommandFile {
    front_matter: String,
    body: String,
}

impl CommandFile {
    fn read(path: &Path) -> Option<Self> {
        let mut bytes = Vec::new();
        path.is_file().then(|| std::fs::File::open(path).ok())??.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        let (front_matter, body) = text.strip_prefix("---").and_then(|it| it.split_once("\n---")).unwrap_or(("", text));
        Some(Self { front_matter: front_matter.into(), body: body.into() })
    }

    /// Returns the value of a front matter key: one word, or a list in any of YAML's forms.
    /// A YAML parser would slow the hook's start.
    fn words_of(&self, key: &str) -> Vec<&str> {
        let mut lines = self.front_matter.lines().skip_while(|line| line.split(':').next() != Some(key));
        let first = lines.next().and_then(|line| line.get(key.len() + 1..));
        let items = lines.map_while(|line| line.trim_start().strip_prefix("- "));
        let words = first.into_iter().chain(items).flat_map(|text| text.split([' ', ',', '[', ']', '"', '\'']));
        words.filter(|word| !word.is_empty()).collect()
    }

    /// Returns the body, with the arguments filled in on the lines that can name a task, as in `done:bugfix test=$0`.
    fn filled_in(&self, arguments: &str) -> String {
        let words = shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(String::from).collect());
        let named =
            self.words_of("arguments").into_iter().zip(&words).map(|(name, word)| (format!("${name}"), &**word));
        let numbered = words.iter().enumerate().take(10).flat_map(|(place, word)| {
            [format!("$ARGUMENTS[{place}]"), format!("${place}")].map(|mark| (mark, &**word))
        });
        let marks: Vec<_> = numbered.chain([("$ARGUMENTS".into(), arguments)]).chain(named).collect();
        let fill = |piece: &str| {
            let piece = format!("${piece}");
            let found = marks.iter().find_map(|(mark, value)| Some(format!("{value}{}", piece.strip_prefix(mark)?)));
            found.unwrap_or(piece)
        };
        let line = |line: &str| match line.split_once('$').filter(|_| line.to_lowercase().contains("done:")) {
            Some((start, rest)) => rest.splitn(32, '$').map(fill).fold(start.to_owned(), |text, it| text + &it),
            None => line.to_owned(),
        };
        self.body.split_inclusive('\n').map(line).collect()
    }
}
