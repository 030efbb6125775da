//! Tests that a reviewed project's tests can run with its packages, and reach nothing else.

use std::{fs, net::TcpListener, os::unix::fs::symlink};

use serde_json::{Value, json};
use testkit::{TestMachine, assert_has, assert_lacks};

use super::{
    proofs::{attempt, script, tool_results},
    repository, review, sh,
};
use crate::world;

const MECHANISMS: [&str; 2] = ["bubblewrap", "landlock"];

/// Reviews with each sandbox, and asserts that `arguments` are a proof.
fn assert_proved(world: &TestMachine, arguments: &Value) {
    for mechanism in MECHANISMS {
        script(world, vec![arguments.clone()], "confirmed");
        review(
            &world.with("MODELRUNNER_SANDBOX", mechanism),
            &format!("--tools --branch {mechanism}"),
        )
        .exits(0);
        assert_has!(tool_results(world).pop().unwrap(), "This is a proof");
    }
}

fn proof_of(command: &str, test: [&str; 2], [file, old, new]: [&str; 3]) -> Value {
    let edit = json!({"file": file, "old": old, "new": new});
    json!({"finding": 1, "command": command, "files": {test[0]: test[1]}, "edits": [edit]})
}

#[test]
#[ignore = "needs bubblewrap: run `make test`"]
fn python_imports_come_from_the_copy_and_packages_from_the_users_environment() {
    world(|world| {
        repository(&world);
        world.write("pyproject.toml", "");
        world.write("src/shop/__init__.py", "RATE = 1\n");
        world.write("lib/tax.py", "RATE = 1\n");
        assert_has!(sh(&world, "modelrunner doctor"), "the Python packages are not installed");

        world.write("tools/src/fee.py", "RATE = 1\n");
        // `shop` has an old version installed, `fee` was installed from the tree, and `tax` is editable.
        sh(
            &world,
            r#"echo .venv >>.gitignore; /usr/bin/python3 -m venv --without-pip .venv
            packages=$(echo .venv/lib/*/site-packages); mkdir $packages/shop; echo 'RATE = 0' >$packages/shop/__init__.py
            echo "$PWD/lib" >$packages/tax.pth; echo 'RATE = 2' >$packages/expected.py
            printf '#!%s/.venv/bin/python\nimport runpy, sys\nrunpy.run_path(sys.argv[1])\n' "$PWD" >.venv/bin/runner
            mkdir $packages/fee-1.dist-info; echo 'RATE = 0' >$packages/fee.py; echo fee.py,, >$packages/fee-1.dist-info/RECORD
            printf '{"url": "file://%s/tools", "dir_info": {}}' "$PWD" >$packages/fee-1.dist-info/direct_url.json
            chmod +x .venv/bin/runner; echo 'export TOKEN=CANARY' >>.venv/bin/activate"#,
        );
        assert_has!(sh(&world, "modelrunner doctor"), "The Python packages are in .venv.");

        let venv = world.folder.join(".venv").display().to_string();
        let command = format!(
            "grep -rs CANARY .venv/bin {venv}/bin; touch {venv}/lib/*/site-packages/shop/x; runner check.py"
        );
        let test = [
            "check.py",
            "import expected, fee, shop, tax\nassert shop.RATE == tax.RATE == expected.RATE == fee.RATE + 1\n",
        ];
        let mut proof = proof_of(&command, test, ["src/shop/__init__.py", "1", "2"]);
        proof["edits"]
            .as_array_mut()
            .unwrap()
            .push(json!({"file": "lib/tax.py", "old": "1", "new": "2"}));
        assert_proved(&world, &proof);
        assert_lacks!(tool_results(&world).concat(), "TOKEN=");
        assert_eq!(sh(&world, "find .venv -name x"), "");
    });
}

#[test]
#[ignore = "needs bubblewrap and Node: run `make test`"]
fn a_workspace_package_comes_from_the_copy_and_others_from_node_modules() {
    world(|world| {
        repository(&world);
        world.write("package.json", "{}");
        world.write("packages/rate/index.js", "module.exports = 1;\n");
        world.write("node_modules/expected/index.js", "module.exports = require('two');\n");
        world.write("node_modules/two/index.js", "module.exports = 2;\n");
        world.write("node_modules/.cache/bundle.js", "CANARY");
        world.write("node_modules/two/.npmrc", "CANARY");
        sh(
            &world,
            "echo node_modules >>.gitignore; mkdir node_modules/@shop; ln -s ../../packages/rate node_modules/@shop",
        );

        let command = format!(
            "grep -rsh CANARY {}; mkdir node_modules/.cache && node check.js",
            world.folder.display()
        );
        let test =
            ["check.js", "require('assert').equal(require('@shop/rate'), require('expected'));\n"];
        assert_proved(&world, &proof_of(&command, test, ["packages/rate/index.js", "1", "2"]));
        assert_lacks!(tool_results(&world).concat(), "CANARY");

        // A server is not told of the client's folders.
        let server = world.serve("");
        script(
            &world,
            vec![proof_of(&command, test, ["packages/rate/index.js", "1", "2"])],
            "confirmed",
        );
        review(&world, &format!("--tools --server {}", server.url())).exits(0);
        assert_has!(tool_results(&world).pop().unwrap(), "This is no proof");
    });
}

#[test]
#[ignore = "needs bubblewrap: run `make test`"]
fn the_setup_command_runs_once_and_its_links_lead_nowhere() {
    world(|world| {
        repository(&world);
        let secret = world.write("../elsewhere/notes.txt", "CANARY");
        let folder = secret.parent().unwrap().display();
        world.write("pyproject.toml", "");
        world.configure(&format!(
            r#"[review]
            test = "python -c 'import installed, generated'"
            setup = """python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages
                echo >installed.py; ln -s {folder}/notes.txt stolen.pth; cd - >/dev/null
                echo >generated.py; ln -s {folder} linked; ln -s {folder}/notes.txt .venv/bin/stolen""""#
        ));
        assert_has!(sh(&world, "modelrunner doctor"), "will first run");
        assert_has!(sh(&world, "modelrunner doctor --tests"), "passes.");

        let command = "cat linked/* .venv/bin/stolen .venv/lib/*/*/*.pth; python -c 'import installed, generated' && python test_pay.py";
        assert_proved(&world, &attempt(command));
        assert_lacks!(tool_results(&world).concat(), "CANARY");
        assert_eq!(
            world.run("export latest --format json").exits(0).stdout.matches("\"started\"").count(),
            1
        );
        assert!(!world.folder.join("generated.py").exists());

        world.configure("[review]\nsetup = 'echo No such package; exit 1'\n");
        assert_has!(
            world.shell("modelrunner doctor --tests").finish().exits(1).stdout,
            "No such package"
        );
        script(&world, Vec::new(), "confirmed");
        assert_has!(
            review(&world, "--tools --fail-on high").exits(3).stdout,
            "tests may not run",
            "No such package"
        );
    });
}

#[test]
#[ignore = "needs bubblewrap: run `make test`"]
fn a_proof_reaches_no_network_no_secret_and_no_folder_that_the_repository_points_to() {
    world(|mut world| {
        repository(&world);
        world.set("OTHER_SERVICE_KEY", "CANARY");
        for path in [
            "../.ssh/id_ed25519",
            "../elsewhere/lib/notes.txt",
            "../elsewhere/bin/python3",
            "../.modelrunner/note",
            ".env",
            "ignored.txt",
        ] {
            world.write(path, "CANARY");
        }
        let elsewhere = world.home.join("elsewhere");
        world.write("package.json", "{}");
        symlink(&elsewhere, world.folder.join("node_modules")).unwrap();
        world.write("venv/.gitignore", "*");
        world.write("venv/pyvenv.cfg", format!("home = {}/bin\n", elsewhere.display()));
        fs::create_dir_all(world.folder.join("venv/lib/python3/site-packages")).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();

        let home = world.home.display();
        let project = world.folder.display();
        let address = listener.local_addr().unwrap();
        let command = format!(
            "env | grep -e CANARY -e dummy; cat {home}/.ssh/* {home}/elsewhere/*/* {home}/.modelrunner/note .env {project}/.env {project}/ignored.txt node_modules/*/*
            echo x >{project}/pay.py; curl -sm 2 --noproxy '*' {address}; curl -sm 2 --noproxy '' {address}; python3 test_pay.py"
        );
        assert_proved(&world, &attempt(&command));
        for result in tool_results(&world) {
            assert_lacks!(result, "CANARY", "dummy");
            assert_has!(result, "no access to the internet");
        }
        assert!(listener.accept().is_err());
        assert_eq!(world.read("pay.py"), super::AFTER);
    });
}

#[test]
#[ignore = "needs bubblewrap and rustup: run `make test`"]
fn cargo_builds_offline_with_only_the_locked_crates() {
    let rustup = std::env::var_os("RUSTUP_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".rustup"), Into::into);
    let cargo = std::env::var_os("CARGO_HOME")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cargo"), Into::into);
    world(move |mut world| {
        repository(world.set("RUSTUP_HOME", rustup.display()).set("CARGO_HOME", cargo.display()));
        // The dependency is one of modelrunner's own, so it has been downloaded.
        let own_lock = include_str!("../../../../Cargo.lock");
        let itoa =
            own_lock.split("\n\n").find(|package| package.contains("name = \"itoa\"")).unwrap();
        let shop = "[[package]]\nname = \"shop\"\nversion = \"0.0.0\"\ndependencies = [\"itoa\"]";
        world.write("Cargo.lock", format!("version = 4\n\n{itoa}\n\n{shop}\n"));
        world.write(
            "Cargo.toml",
            "[package]\nname = 'shop'\nedition = '2021'\n[dependencies]\nitoa = '1'\n",
        );
        world.write(
            "src/lib.rs",
            "pub fn rate() -> String { itoa::Buffer::new().format(1).into() }\n",
        );
        let test = ["tests/rate.rs", "#[test]\nfn rate() { assert_eq!(shop::rate(), \"2\"); }\n"];
        let command = "ls $CARGO_HOME/registry/cache/*; cargo test --test rate";
        assert_proved(&world, &proof_of(command, test, ["src/lib.rs", "(1)", "(2)"]));
        assert_lacks!(tool_results(&world).concat(), "serde", "Compiling itoa");

        world.write(
            "Cargo.lock",
            world.read("Cargo.lock").replace("checksum = \"", "checksum = \"0"),
        );
        assert_has!(sh(&world, "modelrunner doctor"), "the Rust packages are not installed");
    });
}
