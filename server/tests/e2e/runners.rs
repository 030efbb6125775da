//! Tests of the `runners` commands, which manage the runners (subagent definitions, each pinned to
//! one model) in the user's home folder.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;
use testkit::{assert_has, assert_lacks};

use crate::world;

#[test]
fn adding_asks_first_and_takes_its_models_from_the_arguments_the_file_or_the_usual_three() {
    world(|world| {
        let models = || -> Vec<_> {
            world
                .run("runners list --json")
                .json()
                .as_array()
                .unwrap()
                .iter()
                .map(|runner| runner["model"].clone())
                .collect()
        };
        assert_has!(world.run("runners add").exits(2).stderr, "opus", "sonnet", "haiku", "--yes");
        for name in ["../x", "a/b", "x\nmodel: y", "a b"] {
            assert_has!(
                world.start("runners add --yes opus", &[name]).finish().exits(2).stderr,
                "not a model's name"
            );
        }
        let at_terminal = |answer: &str| {
            let mut command = world.shell("python3 -c 'import pty; pty.spawn([\"modelrunner\", \"runners\", \"add\", \"opus\"])'");
            command.shows("[y/N]");
            command.type_in(answer);
            command.wait();
        };
        at_terminal("\n");
        assert!(!world.home.join(".agents").exists());
        at_terminal("y\n");
        world.write(".agents/aced/models.toml", "\u{feff}models = ['gpt-5.2', \"Opus\"]\r\n");
        assert_has!(world.run("runners add --yes").exits(0).stderr, "modelrunner sweep");
        assert_eq!(models(), ["gpt-5.2", "opus"]);
    });
}

#[test]
fn nothing_of_the_users_is_replaced_and_only_what_is_named_is_removed() {
    world(|world| {
        let home = &world.home;
        let file = world.home.join(".agents/agents/model-runner-opus.md");
        world.write(home.join("dotfiles/deep/claude/settings.json"), "{}");
        symlink("dotfiles/deep/claude", home.join(".claude")).unwrap();
        let theirs = world.write(home.join(".cursor/agents/model-runner-opus.md"), "Mine.");
        let added = world
            .run("runners add opus haiku --yes --runtime claude --runtime cursor,codex")
            .exits(1);
        assert_has!(added.stdout, "created", "linked", "left alone", "only TOML");
        let link = home.join(".claude/agents/model-runner-opus.md");
        assert!(fs::read_link(&link).unwrap().is_relative());
        assert_has!(
            world.read(&link),
            "name: model-runner-opus\n",
            "tools: \"*\"\nmodel: opus\n---",
            "exactly as it is stated"
        );
        assert_eq!(
            world.read(&file).replace("opus", "haiku"),
            world.read(home.join(".codex/agents/model-runner-haiku.md"))
        );

        let edited = world.read(&file) + "My own line.\n";
        world.write(&file, &edited);
        assert_lacks!(
            world.run("runners add opus --yes").exits(0).stdout,
            "created",
            "linked",
            "updated"
        );
        world.run("runners add opus --effort low --yes").exits(0);
        world.run("runners add opus --effort xhigh --yes").exits(0);
        assert_eq!(
            world.read(&file),
            edited.replace("model: opus\n", "model: opus\neffort: xhigh\n")
        );
        assert_eq!(
            world.run("runners list --json").json()[1],
            json!({"model": "opus", "path": file, "effort": "xhigh"})
        );

        assert_has!(
            world.run("runners remove opus").exits(2).stderr,
            ".codex/agents/model-runner-opus.md"
        );
        world.run(&format!("runners remove --yes haiku {}", theirs.display())).exits(2);
        world.run("runners remove ~/.claude/agents/model-runner-opus.md --yes").exits(0);
        let left = world.shell("cd; find . -name 'model-runner-*' | sort").finish().exits(0).stdout;
        assert_eq!((left.matches("haiku").count(), left.matches("opus").count()), (4, 1), "{left}");
        assert_eq!(world.read(theirs), "Mine.");
    });
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn claude_code_lists_a_runner_and_a_runner_fills_any_seat() {
    world(|mut world| {
        world.install_clis().run("runners add opus gpt-5.2 --effort high --yes").exits(0);
        let listed = world
            .shell("claude -p Hello --output-format stream-json --verbose")
            .finish()
            .exits(0)
            .stdout;
        assert_has!(
            listed.lines().find(|line| line.contains("\"init\"")).unwrap(),
            "\"model-runner-opus\""
        );

        world
            .run(
                "debate X --agent1 runner:opus --agent2 runner:gpt-5.2 --max-rounds 1 --no-verdict",
            )
            .exits(0);
        let claude = world.mock.call("A1").body;
        let codex = world.mock.call("B1").body;
        assert_has!(claude["model"], "opus");
        assert_eq!(
            (&codex["model"], &codex["reasoning"]["effort"]),
            (&json!("gpt-5.2"), &json!("high"))
        );
        assert_eq!(
            world.run("verdict latest --judge runner:gpt-5.2 --json").exits(0).json()["seats"][2]["agent"]
                ["backend"],
            "codex"
        );
        assert_has!(
            world.run("prompt X --backend runner:haiku").exits(2).stderr,
            "no runner \"haiku\""
        );
    });
}
