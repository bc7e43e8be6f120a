//! Which files count as a session's work, in repositories as people really use them.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::sandbox::Sandbox;
use crate::support::work::{
    Install, MISSING, UNSTABLE, VERIFIED, any_work, await_note, check, command, project, src_changed, text,
    under_both_installs,
};

const REPOSITORY: &str = "printf 'out/\\n' > .gitignore; for f in a b c; do seq 20 > $f; done
    git init -q; git add .gitignore a b c; git commit -qm start";

/// `theirs FILE` makes a commit upstream, and `mine FILE` one here.
const VERBS: &str =
    "theirs() { (cd ../up; git pull -q; echo theirs >> $1; git add $1; git commit -qm theirs; git push -q); }
    mine() { echo mine >> $1; git add $1; git commit -qm mine; }
    by_tool() { echo tool >> $1; sleep 0.02; git add $1; git update-ref HEAD $(git commit-tree -p HEAD -m tool $(git write-tree)); }";
const REMOTE: &str = "git clone -q --bare . ../origin; git clone -q ../origin ../up
    git remote add origin ../origin; git fetch -q; git branch -qu origin/main";
const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; echo x > x; echo y > y; git add .; git commit -qm lib)
    git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib";

struct Case {
    before: String,
    work: &'static str,
    /// As the check lists them.
    files: &'static str,
}

fn case(before: &str, work: &'static str, files: &'static str) -> Case {
    Case { before: format!("{REPOSITORY}\n{before}"), work, files }
}

fn with_remote(before: &str, work: &'static str, files: &'static str) -> Case {
    case(&format!("{REMOTE}\n{before}"), work, files)
}

impl Case {
    fn play(self, install: Install) {
        let mut sandbox = Sandbox::new();
        install.choose(&mut sandbox, "task");
        sandbox.sh(&format!("{VERBS}\n{}", self.before));
        // A file that is named is remembered whether it is dirty or not.
        sandbox.contract("task", &any_work(&check("unchanged", "paths = ['**', 'c', 'd', 'out/named']")));
        let client = sandbox.session("s");
        install.ask(&client, "task");
        sandbox.sh(&format!("{VERBS}\n{}", self.work));
        let state = client.finish();
        let found = text(&client.details()[0]["found"]).replace(" was changed", "").replace(" was deleted", " gone");
        assert_eq!(if state == VERIFIED { "" } else { &found }, self.files);
    }
}

under_both_installs! {
    edits_new_files_and_removals_count: case("", "echo x >> a; rm b; mkdir e; echo x > e/f", "a, b gone, e/f");
    what_was_dirty_staged_or_untracked_does_not: case("echo x >> a; echo x >> b; git add b; echo x > d", "true", "");
    a_further_edit_of_it_does: case("echo x >> a; echo x >> b; echo x > d", "echo y >> a; echo y >> d", "a, d");
    an_earlier_removal_does_not: case("rm b", "echo x >> a", "a");
    an_ignored_file_counts_only_by_name: case("mkdir out; echo x > out/named", "echo y | tee out/named out/other", "out/named");
    a_new_ignored_file_counts_by_name: case("", "mkdir out; echo y > out/named", "out/named");
    an_old_ignored_file_does_not: case("mkdir out; echo x > out/named", "true", "");
    commits_count: case("", "mine a; mine d; echo x >> b", "a, b, d");
    an_amend_counts_for_what_it_adds: case("mine a", "echo x >> b; git commit -qa --amend -m more", "b");
    a_squash_of_earlier_commits_does_not: case("mine a; mine b", "git reset -q --soft HEAD~2; git commit -qm one", "");
    a_rename_is_both_names: case("", "git mv a z; git commit -qm moved", "a gone, z");
    a_symbolic_link_counts_by_its_target: case("ln -s a l; ln -s a m; git add l; git commit -qm l", "ln -sf b l", "l");
    odd_names_are_real_paths: case(
        "echo x > 'old é'; echo x > 'old\n\"name'",
        "for f in 'a b' '-rf' 'q\"\\' 'x\ny' 'é*'; do echo x > \"./$f\"; done; git add 'a b' é*; git commit -qm odd",
        "-rf, a b, q\"\\, x\ny, é*"
    );
    line_ends_that_git_converts_do_not: case("git config core.autocrlf true", "rm a c; git checkout -q a c", "");

    a_pull_does_not_count: with_remote("theirs b; theirs c; theirs d", "git pull -q", "");
    work_after_a_pull_does: with_remote("theirs b; theirs c", "git pull -q; mine a; echo x >> c", "a, c");
    a_rebase_brings_no_work: with_remote("theirs b; theirs c", "mine a; git pull -q --rebase", "a");
    a_rebase_of_earlier_commits_brings_none: with_remote("mine d; theirs b", "mine a; git pull -q --rebase", "a");
    a_merge_brings_no_work: with_remote("mine d; theirs b", "mine a; git pull -q --no-rebase; theirs c; git pull -q --no-rebase", "a");
    a_resolved_conflict_is_work: with_remote(
        "mine a; theirs a; theirs b",
        "git pull -q --no-rebase || true; seq 22 > a; git commit -qam merged",
        "a"
    );
    a_subagents_merged_commits_are_work: case("", "git worktree add -q ../w -b worktree-agent-a1; (cd ../w; mine b); git merge -q worktree-agent-a1", "b");
    an_unfinished_merge_brings_no_work: with_remote("mine d; theirs b", "git pull -q --no-rebase --no-commit", "nothing there changed");
    pushed_work_survives_a_pull: with_remote("", "mine a; git push -q; theirs b; git pull -q", "a");
    work_that_was_squashed_upstream_survives_a_pull: with_remote(
        "",
        "git switch -qc fix; mine a; git push -q origin fix; theirs b
        (cd ../up; git pull -q --squash --no-rebase origin fix; git commit -qm squashed; git push -q); git switch -q main; git pull -q",
        "a"
    );
    backups_and_the_clients_local_settings_are_no_work: case("", "cp a a.orig; cp a a.bak; mkdir .claude; echo {} > .claude/settings.local.json", "");
    work_that_was_merged_upstream_survives_a_pull: with_remote(
        "",
        "git switch -qc fix; mine a; git push -q origin fix; theirs b
        (cd ../up; git pull -q --no-rebase origin fix; git push -q); git switch -q main; git pull -q",
        "a"
    );
    a_new_branch_keeps_the_work: case("mine b", "mine a; git switch -qc fix; mine d", "a, d");
    a_branch_that_is_left_is_no_work: case("git switch -qc old; mine b; mine c", "git switch -qc fix main; mine a", "a");
    a_branch_that_is_entered_is_no_work:
        case("git switch -qc old; mine b; git switch -q main; mine d", "git switch -q old; mine a", "a");
    a_look_at_an_old_commit_is_no_work: case("mine b", "mine a; git checkout -q HEAD~2; git switch -q main", "a");
    a_cherry_pick_is_work: case("git switch -qc old; mine b; git switch -q main; mine d", "git cherry-pick old", "b");

    a_worktree_inside_is_not_ours: case("", "git worktree add -q inner; echo x >> inner/a", "");
    an_edit_in_a_submodule_counts: case(&format!("{SUBMODULE}; echo old >> lib/y"), "echo x >> lib/x", "lib/x");
    a_commit_in_a_submodule_counts: case(SUBMODULE, "(cd lib; mine x); git commit -qam bump", "lib, lib/x");
    with_no_commits_new_files_count: Case { before: "git init -q; echo x > a".into(), work: "echo x > b", files: "b" };
    so_does_the_first_commit: Case { before: "git init -q; echo x > a".into(), work: "git add a; mine b", files: "b" };
    with_no_repository_edits_count:
        Case { before: "echo x > a; echo x > b".into(), work: "echo y > b; echo x > c", files: "b, c" };
    so_they_do_when_one_is_made:
        Case { before: "echo x > a".into(), work: "git init -q; git add a; mine b", files: "b" };
}

const NO_REFLOG: &str = "git config core.logAllRefUpdates false; rm -r .git/logs";
const FILTER: &str = "echo 'a filter=f' > .git/info/attributes; git config filter.f.smudge cat";

/// Makes a test of each case, under a full install.
macro_rules! with_a_prompt_hook {
    ($($name:ident: $case:expr;)*) => {$(
        #[test]
        fn $name() {
            $case.play(Install::Full);
        }
    )*};
}

with_a_prompt_hook! {
    a_commit_counts_with_no_reflog: case(NO_REFLOG, "mine a", "a");
    a_commit_counts_when_its_reflog_has_expired: with_remote("theirs b", "mine a; git reflog expire --expire=now --all; git pull -q --no-rebase", "a");
    another_tools_commit_counts: case("", "by_tool a; mine b", "a, b");
    so_it_does_when_it_is_pushed_and_fetched_again: with_remote("", "by_tool a; git push -q; theirs b; git pull -q", "a");
    a_pull_does_not_count_with_no_reflog: with_remote(NO_REFLOG, "mine a; theirs b; git pull -q --no-rebase", "a");
    a_branch_that_is_left_is_no_work_with_no_reflog:
        case(&format!("{NO_REFLOG}; git switch -qc old; mine b"), "git switch -q main; mine a", "a");
    a_commit_in_a_worktree_that_the_session_made_counts:
        case("", "git worktree add -q ../w; (cd ../w; mine b); git worktree remove ../w; git merge -q w; mine a", "a, b");
    a_packed_fetch_does_not_count: with_remote("", "theirs b; git fetch -q; git gc -q; git merge -q", "");

    an_index_flag_hides_no_edit: case("", "git update-index --assume-unchanged a; git update-index --skip-worktree b; echo x | tee -a a b", "a, b");
    an_index_flag_hides_no_removal: case("git update-index --skip-worktree a; git update-index --assume-unchanged b", "rm a b", "a gone, b gone");
    an_old_edit_behind_a_flag_is_no_work:
        case("git update-index --assume-unchanged a b; echo x | tee -a a b", "touch a; git update-index --no-assume-unchanged b", "");
    a_time_that_is_put_back_hides_no_edit:
        case("git config core.trustctime false; touch -t 202001010000 a; git status", "sed s/7/x/ a > ../t; cat ../t > a; touch -t 202001010000 a", "a");
    a_sparse_checkout_removes_nothing: case("", "git sparse-checkout set --no-cone /a; echo x >> a", "a");
    to_leave_a_sparse_checkout_adds_nothing: case("git sparse-checkout set --no-cone /a", "git sparse-checkout disable", "");
    a_clean_filter_hides_no_edit: case(&format!("{FILTER}; git config filter.f.clean 'sed /x/d'"), "echo x >> a", "a");
    a_filtered_file_that_is_written_again_is_no_work: case(&format!("{FILTER}; git config filter.f.clean cat"), "rm a; git checkout -q a", "");
    a_submodule_that_a_pull_moves_or_leaves_is_no_work: case(
        &format!("{SUBMODULE}; git switch -qc next; (cd lib; mine x); git commit -qam bump; git switch -q main; git submodule -q update"),
        "git merge -q next",
        ""
    );

    litter_is_no_work: case("", "echo x | tee .DS_Store .a.swp a~ '#a#'; : > .bashrc; chmod 444 .bashrc; : > empty", "empty");
    lock_files_and_caches_are_none_unless_they_are_tracked: case(
        "mine go.sum",
        "mkdir __pycache__ t; echo x | tee -a Cargo.lock go.sum __pycache__/a.pyc t/CACHEDIR.TAG t/built",
        "go.sum"
    );
}

#[test]
#[ignore = "needs git-lfs"]
fn files_in_lfs_count_like_any_other() {
    let before =
        "git lfs install --local; git lfs track '*.bin'; seq 3 | tee x.bin y.bin; git add .; git commit -qm lfs";
    case(before, "rm x.bin; git checkout -q x.bin; echo 4 >> y.bin", "y.bin").play(Install::Full);
}

#[test]
fn the_earlier_lines_of_a_filtered_file_are_those_that_were_checked_out() {
    let sandbox = project("task", &check("diff", "adds = 'old'"));
    sandbox.sh("for step in clean smudge; do git config filter.f.$step 'tr a-z n-za-m'; done
        echo 'src/* filter=f' > .git/info/attributes; git add --renormalize src; git commit -qm filter");
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.write("src/lib.txt", "old\nnew\n");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn a_stash_that_is_popped_or_a_move_that_keeps_the_time_is_seen_for_what_it_is() {
    case("echo x >> a", "git stash -q; git stash pop -q", "").play(Install::Full);
    case("echo x > d", "mv d e", "d gone, e").play(Install::Full);
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_remembered() {
    let (old, new) = ("echo x > \"$(printf 'old\\377')\"", "echo x > \"$(printf 'new\\377')\"");
    case(old, new, "new\u{fffd}").play(Install::Full);
}

#[test]
fn the_tree_that_is_checked_is_the_worktree_that_the_session_is_in() {
    let sandbox = project("task", &(src_changed() + &command("here", "grep -q new src/lib.txt")));
    sandbox.sh("git worktree add -q ../linked");
    let mut client = sandbox.session("s");
    client.cwd = sandbox.root.join("linked/src");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new, but in the main checkout");
    assert_eq!(client.finish(), MISSING);
    client.bash("git checkout -q src; echo new > ../linked/src/lib.txt");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_session_is_followed_into_a_worktree_that_it_makes_and_out_of_one_that_is_gone() {
    let sandbox = project("task", &(src_changed() + &command("later", "test -e ~/go")));
    let mut client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.sh("git worktree add -q ../fix; cd ../fix; echo new > src/lib.txt; git commit -qam fix");
    client.cwd = sandbox.root.join("fix");
    client.finish();
    assert_eq!(client.results(), ["changed=passed", "later=failed"]);
    client.open_a_shell();
    sandbox.sh("git worktree remove ../fix; git merge -q --squash fix; touch ~/go");
    client.cwd = sandbox.project.clone();
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_stop_in_an_unrelated_folder_is_judged_where_the_work_began() {
    let sandbox = project("task", &src_changed());
    let mut client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new");
    client.cwd = sandbox.root.join("home");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn commands_are_told_a_base_that_shows_only_the_work() {
    let sandbox = Sandbox::new();
    sandbox.sh(&format!("{VERBS}\n{REPOSITORY}\n{REMOTE}; mine d; theirs b"));
    sandbox.contract("task", &command("diff", "git diff --name-only $DONEWATCH_BASE > ~/diff"));
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.sh(&format!("{VERBS}\nmine a; git pull -q --rebase; echo x >> c"));
    assert_eq!(client.finish(), VERIFIED);
    assert_eq!(await_note(&sandbox, "diff"), "a\nc");
}

#[test]
fn what_a_check_wrote_is_neither_work_nor_out_of_scope_until_the_agent_edits_it_by_name() {
    let build = command("build", "echo x | tee -a src/generated >> build.log; test -e ~/go");
    let sandbox = project("task", &(src_changed() + &check("scope", "paths = 'src/**'") + &build));
    let client = sandbox.session("s");
    client.work_on("done:task");
    for (work, results) in [
        ("echo new > src/lib.txt", ["changed=passed", "scope=passed", "build=failed"]),
        ("true", ["changed=passed", "scope=passed", "build=failed"]),
        ("git checkout -q src; touch ~/go", ["changed=failed", "scope=passed", "build=skipped"]),
        ("echo y | tee src/generated build.log", ["changed=passed", "scope=passed", "build=passed"]),
    ] {
        client.bash(work);
        client.finish();
        assert_eq!(client.results(), results, "after `{work}`");
    }
    client.edit("build.log", "by hand");
    client.finish();
    assert_eq!(client.results(), ["changed=failed", "scope=failed", "build=skipped"]);
}

#[test]
fn work_that_a_check_undoes_is_judged_as_it_is_left() {
    let sandbox = project("task", &(src_changed() + &command("format", "echo old > src/lib.txt")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.write("src/lib.txt", "old  \n");
    assert_eq!(client.finish(), MISSING);
}

#[test]
fn an_output_that_a_later_check_rewrites_is_fresh_only_if_the_agent_wrote_it() {
    let sandbox = project("task", &(check("file", "path = 'report'") + &command("format", "echo tidy > report")));
    let client = sandbox.session("s");
    client.work_on("done:task");
    assert_eq!([client.finish(), client.finish()], [MISSING, MISSING]);
    client.bash("printf untidy > report");
    assert_eq!([client.finish(), client.finish()], [VERIFIED, VERIFIED]);
}

#[test]
fn only_the_lines_that_the_session_added_are_its_own() {
    let sandbox = project("task", &check("diff", "adds = '^new$'\nforbids = 'TODO'\npaths = 'src'"));
    sandbox.write("src/lib.txt", "old\nTODO of the user's\n");
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "old\r\nTODO of the user's\r\nnew\r\nTODO\r\n");
    assert_eq!(client.finish(), MISSING);
    assert_eq!(client.details()[0]["found"], "src/lib.txt:4 matches /TODO/");
    sandbox.sh("rm src/lib.txt; printf \"old\\nTODO of the user's\\nnew\\n\" > src/moved.txt");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn the_index_is_never_rewritten_and_a_lock_on_it_is_left_alone() {
    let sandbox = project("task", &(src_changed() + &check("diff", "adds = 'new'")));
    let index = || fs::metadata(sandbox.project.join(".git/index")).map(|it| (it.ino(), it.mtime_nsec())).unwrap();
    let (client, before) = (sandbox.session("s"), index());
    // A stale time is what makes git refresh the index.
    for (name, lock) in [("a", "touch -t 202001010000 src/lib.txt"), ("b", "echo theirs > .git/index.lock")] {
        sandbox.sh(lock);
        client.work_on("done:task");
        sandbox.write(&format!("src/{name}"), "new");
        assert_eq!((client.finish(), index()), (VERIFIED.into(), before));
    }
    assert_eq!(fs::read_to_string(sandbox.project.join(".git/index.lock")).unwrap(), "theirs\n");
}

#[test]
fn stops_never_get_in_the_way_of_git_add() {
    let sandbox = project("task", &(src_changed() + &command("never", "false")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    std::thread::scope(|scope| {
        let adder = scope.spawn(|| sandbox.sh("for n in $(seq 150); do echo $n > src/$n; git add src; done"));
        while !adder.is_finished() {
            assert!([MISSING, UNSTABLE].contains(&client.finish().as_str()));
        }
    });
}
