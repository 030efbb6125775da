use std::collections::BTreeSet;

use modelrunner_review::source::{
    GitChangeSelection, GitRepository, TemporaryGitRepository, add_patch, mask_secrets_and_validate,
};
use protocol::{ConfiguredLimits, LocalChangeUpload};
use serde_json::json;

use crate::{TestFolder, default_files, outline};

const EVERY_KIND: &str = r#"
    seq 30 >old.txt; echo gone >gone.txt; echo run >run.sh; printf 'a\0' >logo.png
    printf 'a\r\nb\r\n' >dos.txt; echo a >unix.txt; echo a >tail.txt; echo a >'my café.txt'; echo a >'say "x".txt'
    printf -- '-- a\n' >dashes.sql
    git init -q sub; git -C sub -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m 1
    git add -A 2>/dev/null; git commit -qm First
    mv old.txt new.txt; rm gone.txt; chmod +x run.sh; printf 'b\0' >logo.png
    printf 'a\r\nc\r\n' >dos.txt; printf 'a\r\n' >unix.txt; printf b >tail.txt; echo b >'my café.txt'; echo b >'say "x".txt'
    printf -- '++ b\n' >dashes.sql; : >empty; ln -s /etc/hostname link; echo KEY=1 >.env
    git -C sub -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m 2
"#;

#[test]
fn every_kind_of_change_reads_the_same_from_the_tree_the_index_a_base_and_a_patch() {
    let expected = [
        "dashes.sql [] 1--- a 1+++ b",
        "dos.txt [] 2-b 2+c",
        "empty [new file]",
        "gone.txt [deleted] 1-gone",
        "link [new file, a symbolic link, no newline at its end] 1+/etc/hostname",
        "my café.txt [] 1-a 1+b",
        "new.txt [renamed from old.txt]",
        "run.sh [made executable]",
        "say \"x\".txt [] 1-a 1+b",
        "tail.txt [no newline at its end] 1-a 1+b",
        "unix.txt [lines now end in CRLF] 1-a 1+a",
        "logo.png: It is a binary file.",
        "sub: It is a submodule, and the change has only its commit's id.",
        ".env: Files of that name hold secrets.",
    ];
    let folder = TestFolder::with_script(EVERY_KIND);
    assert_eq!(outline(&folder.read(&GitChangeSelection::Uncommitted)), expected);
    assert_eq!(outline(&folder.read(&GitChangeSelection::Staged)), [""; 0]);
    folder.sh("git add -A");
    assert_eq!(outline(&folder.read(&GitChangeSelection::Staged)), expected);
    folder.sh("git switch -qc topic; git commit -qm 'Second' -m '- A list in the message'");
    assert_eq!(outline(&folder.read(&GitChangeSelection::Since("main".into()))), expected);
    for command in [
        "diff main",
        "diff main --binary",
        "diff main --no-prefix",
        "diff main --color=always",
        "diff main -U0",
        "show",
        "format-patch -1 --stdout",
    ] {
        let mut checkout = LocalChangeUpload::default();
        let limits = ConfiguredLimits::default();
        add_patch(&mut checkout, command, &folder.sh(&format!("git {command}")), &limits).unwrap();
        mask_secrets_and_validate(&mut checkout, &limits).unwrap();
        assert_eq!(outline(&checkout), expected, "{command}");
    }
}

#[test]
fn a_first_commit_has_its_untracked_files_and_not_its_ignored_ones() {
    let folder = TestFolder::with_script(
        "echo a >a; echo b >b; git add b; echo c >c; echo c >.git/info/exclude",
    );
    assert_eq!(
        outline(&folder.read(&GitChangeSelection::Uncommitted)),
        ["a [new file] 1+a", "b [new file] 1+b"]
    );
    assert_eq!(outline(&folder.read(&GitChangeSelection::Staged)), ["b [new file] 1+b"]);
}

#[test]
fn a_base_that_has_moved_on_adds_nothing_and_a_conflict_is_named() {
    let folder = TestFolder::with_script(
        "echo 1 >a; git add a; git commit -qm 1; git branch topic; echo 2 >a; git commit -qam 2
         git switch -q topic; echo 3 >a; git commit -qam 3",
    );
    assert_eq!(outline(&folder.read(&GitChangeSelection::Since("main".into()))), ["a [] 1-1 1+3"]);
    folder.sh("git merge -q main || true");
    assert_eq!(outline(&folder.read(&GitChangeSelection::Staged)), ["a: It has merge conflicts."]);
    assert!(outline(&folder.read(&GitChangeSelection::Uncommitted))[0].contains("+<<<<<<<"));
}

#[test]
fn nothing_that_a_repository_configures_is_run_and_it_cannot_hide_its_lines() {
    let folder = TestFolder::with_script(
        r#"echo 1 >a; echo 1 >b; printf '* -diff\nb filter=own\nsub/a filter=own\n' >.gitattributes
        git init -q sub; echo 1 >sub/a; cp .gitattributes sub; git -C sub add -A
        git -C sub -c user.name=T -c user.email=t@example.com commit -qm 1
        git add -A 2>/dev/null; git commit -qm 1; echo 2 >a; echo 2 >b; echo 2 >sub/a
        printf '#!/bin/sh\ntouch %s/.git/ran\n' "$PWD" >.git/hooks/post-index-change; chmod +x .git/hooks/*
        for place in . sub; do for key in core.fsmonitor filter.own.clean diff.external core.pager; do
            git -C $place config $key "$PWD/.git/hooks/post-index-change"
        done; done"#,
    );
    let listing = || folder.sh("find . -type f | sort | xargs cksum");
    let before = listing();
    assert_eq!(
        outline(&folder.read(&GitChangeSelection::Uncommitted)),
        ["a [] 1-1 1+2", "b: It has a git filter, such as git-crypt or LFS."]
    );
    folder.upload(json!({"tools": true}), &ConfiguredLimits::default()).unwrap();
    assert_eq!(listing(), before);
    // Plain git does run the commands that this repository configures, so the check above is
    // meaningful.
    folder.sh("git status >/dev/null 2>&1; test -e .git/ran");
}

#[test]
fn a_commit_or_a_range_is_read_without_the_working_tree() {
    let folder = TestFolder::with_script(
        "for n in 1 2 3; do echo $n >a; git add a; git commit -qm $n; done; echo 4 >a; echo b >b",
    );
    for (selection, expected, commit) in [
        (GitChangeSelection::Commit("HEAD~2".into()), "a [new file] 1+1", "HEAD~2"),
        (GitChangeSelection::Commit("HEAD".into()), "a [] 1-2 1+3", "HEAD"),
        (GitChangeSelection::Range("HEAD~2..".into()), "a [] 1-1 1+3", "HEAD"),
        (GitChangeSelection::Range("HEAD~2...HEAD~1".into()), "a [] 1-1 1+2", "HEAD~1"),
    ] {
        let checkout = folder.read(&selection);
        assert_eq!(outline(&checkout), [expected]);
        assert_eq!(checkout.commit.unwrap(), folder.sh(&format!("git rev-parse {commit}")).trim());
        assert!(!checkout.uncommitted);
    }
    assert!(folder.read(&GitChangeSelection::Uncommitted).uncommitted);
}

#[test]
fn a_file_that_matches_its_lfs_pointer_is_no_change() {
    let folder = TestFolder::with_script(
        r#"echo 'data filter=lfs' >.gitattributes; echo rows >rows
        printf 'version 1\noid sha256:%s\nsize 5\n' $(sha256sum rows | cut -c-64) >data
        git add .gitattributes data; git commit -qm 1; mv rows data"#,
    );
    assert_eq!(outline(&folder.read(&GitChangeSelection::Uncommitted)), [""; 0]);
    folder.write("data", "more\n");
    assert_eq!(folder.read(&GitChangeSelection::Uncommitted).unread[0].file, "data");
}

fn error_message(
    root: &std::path::Path,
    selection: &GitChangeSelection,
    limits: &ConfiguredLimits,
) -> String {
    let snapshot =
        TemporaryGitRepository::take(&GitRepository::find(root).unwrap(), selection, true, limits);
    snapshot
        .and_then(|it| {
            it.add_to(&mut LocalChangeUpload::default(), &default_files(), false, limits)
        })
        .unwrap_err()
        .message
}

#[test]
fn too_much_that_is_untracked_is_refused_with_its_largest_folders() {
    let folder = TestFolder::with_script(
        "echo a >a; mkdir .venv; for n in 1 2 3; do seq 999 >.venv/$n; done",
    );
    for limits in [
        ConfiguredLimits { change_bytes: 5_000, ..ConfiguredLimits::default() },
        ConfiguredLimits { change_files: 3, ..ConfiguredLimits::default() },
        ConfiguredLimits { repository_bytes: 5_000, ..ConfiguredLimits::default() },
    ] {
        let message = error_message(folder.0.path(), &GitChangeSelection::Uncommitted, &limits);
        assert!(message.contains("The most is in .venv/ (3 files"), "{message}");
    }
}

#[test]
fn a_clone_that_lacks_something_says_what_to_fetch() {
    let folder = TestFolder::with_script(
        r#"for n in 1 2; do echo $n >a; git add a; git commit -qm $n; done
        git config uploadpack.allowfilter true
        git clone -q --filter=blob:none "file://$PWD" partial; git clone -q --depth 1 "file://$PWD" shallow"#,
    );
    let error_message = |clone: &str| {
        error_message(
            &folder.0.path().join(clone),
            &GitChangeSelection::Commit("HEAD".into()),
            &ConfiguredLimits::default(),
        )
    };
    assert!(error_message("shallow").contains("Fetch more history"));
    let message = error_message("partial");
    folder.sh(&format!("cd partial; {}", message.split('`').nth(1).unwrap()));
    let repository = GitRepository::find(&folder.0.path().join("partial")).unwrap();
    let snapshot = TemporaryGitRepository::take(
        &repository,
        &GitChangeSelection::Commit("HEAD".into()),
        true,
        &ConfiguredLimits::default(),
    );
    snapshot
        .unwrap()
        .add_to(
            &mut LocalChangeUpload::default(),
            &default_files(),
            false,
            &ConfiguredLimits::default(),
        )
        .unwrap();
}

#[test]
fn clones_of_one_remote_are_one_repository_and_a_detached_checkout_is_its_own_branch() {
    let folder =
        TestFolder::with_script("git commit -q --allow-empty -m 1; git switch -q --detach");
    let repository = GitRepository::find(folder.0.path()).unwrap();
    let id = |url: &str| {
        folder.sh(&format!("git config remote.origin.url {url}"));
        repository.id()
    };
    let ids = [
        "git@example.com:shop/pay.git",
        "https://token@example.com/shop/pay",
        "ssh://git@example.com:2222/Shop/pay.git",
    ];
    assert_eq!(BTreeSet::from(ids.map(id)).len(), 1);
    assert_ne!(id("git@example.com:shop/tax.git"), id(ids[0]));
    assert_eq!(
        repository.branch(&GitChangeSelection::Uncommitted),
        folder.sh("git rev-parse HEAD").trim()
    );
    assert_eq!(repository.branch(&GitChangeSelection::Range("HEAD..main".into())), "main");
}
