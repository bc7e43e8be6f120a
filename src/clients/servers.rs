//! Recognises the usual commands that never end by themselves: servers and watchers.

use crate::platform::{arguments_of, listening_sockets, listens_on_a_port};

/// The known servers and watchers, separated by commas. Each is a program and the words that follow it.
const COMMANDS: &str = "air,astro dev,browser-sync,cargo watch,docker compose up,docker-compose up,entr,fastapi dev,\
    flask run,gunicorn,http-server,http.server,hugo server,jekyll serve,live-server,manage.py runserver,mkdocs serve,\
    next dev,next start,ng serve,nodemon,nuxt dev,ptw,rails s,rails server,serve,storybook dev,streamlit run,tsx watch,\
    uvicorn,vite dev,vite preview,vite serve,watch,watchexec,webpack serve";
/// These run another program, or a package's script.
const LAUNCHERS: &str = "bundle bunx env exec node nohup npx pipenv poetry python python3 run uv uvx";
const SCRIPT_RUNNERS: &str = "bun npm pnpm yarn";
const SCRIPTS: &str = "dev preview serve start storybook watch";
const WATCH_FLAGS: &str = "--watch --watchAll --watch=true --watchAll=true";
/// These programs watch something only until it is over, so they are not servers even with `--watch`.
const WAITERS: &str = "gh glab kubectl";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Whether a shell line starts nothing but servers.
/// A line that does other work first counts as a job, until its processes show that the server has begun.
pub fn is_a_server_line(line: &str) -> bool {
    let commands = line.split(['\n', ';']).flat_map(|part| part.split("&&")).flat_map(|part| part.split(" & "));
    let only_prepares = |command: &&str| {
        command.split_whitespace().next().is_none_or(|program| is_among(". cd export nvm source", program))
    };
    let mut commands = commands.filter(|command| !only_prepares(command)).peekable();
    commands.peek().is_some()
        && commands.all(|command| is_a_server_command(command.split('|').next().unwrap_or_default().split_whitespace()))
}

fn is_a_server_command<'a>(words: impl Iterator<Item = &'a str>) -> bool {
    let (flags, words): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
    let names = words.iter().filter(|word| !word.contains(['=', '>', '&'])).filter_map(|word| word.rsplit('/').next());
    let names = Vec::from_iter(names.skip_while(|name| is_among(LAUNCHERS, name)));
    let has_flag = |list| flags.iter().any(|flag| is_among(list, flag));
    match names[..] {
        [program, ..] if is_among(WAITERS, program) => false,
        _ if has_flag("--abort-on-container-exit --exit-code-from") => false,
        _ if has_flag(WATCH_FLAGS) => true,
        ["tail", ..] => has_flag("-f -F --follow"),
        ["tsc", ..] => has_flag("-w"),
        ["vite"] => true,
        [runner, "run", script, ..] | [runner, script, ..] if is_among(SCRIPT_RUNNERS, runner) => {
            is_among(SCRIPTS, script) || script.ends_with(":watch") || script.starts_with("watch:")
        }
        _ => COMMANDS.split(',').any(|command| names.starts_with(&Vec::from_iter(command.split(' ')))),
    }
}

pub fn is_a_server(pid: u32) -> bool {
    let arguments = String::from_utf8_lossy(&arguments_of(pid).unwrap_or_default()).into_owned();
    // A `sh -c` line is skipped, since the shell's children show what runs.
    // Spaces split words too, since npm writes its whole command into its first argument.
    let is_usual = !arguments.contains("\0-c\0")
        && is_a_server_command(arguments.split(['\0', ' ']).filter(|word| !word.is_empty()));
    is_usual || listens_on_a_port(pid) || !listening_sockets(pid).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn servers_and_watchers_are_told_from_jobs_that_end() {
        let servers = [
            "npm run dev",
            "cd web && PORT=4000 pnpm dev > /tmp/log 2>&1 &",
            "npx tsc --watch",
            "npm start",
            "python3 -m http.server 8000",
            "uv run uvicorn app:app --reload",
            "python manage.py runserver",
            "tail -f log | grep error",
            "./node_modules/.bin/vite",
            "yarn test:watch",
            "python -m flask run",
        ];
        let jobs = [
            "python3 migrate.py",
            "npm run build",
            "python3 migrate.py && npm run dev",
            "vite build",
            "./deploy.sh dev",
            "npm run dev & sleep 5; python3 seed.py",
            "gh pr checks --watch",
            "jest --watchAll=false",
            "tail -n 5 log",
            "pytest server",
            "flask db upgrade",
            "docker compose up --abort-on-container-exit",
            "",
        ];
        assert_eq!(Vec::from_iter(servers.into_iter().filter(|line| !is_a_server_line(line))), [""; 0]);
        assert_eq!(Vec::from_iter(jobs.into_iter().filter(|line| is_a_server_line(line))), [""; 0]);
    }
}
