//! Tests of the tools with which seats look things up in files and on the web.

mod backends;
mod files;
mod pages;
mod replays;
mod search;

use serde_json::{Value, json};
use testkit::{MockWebsite, ScriptedReply, TestMachine};

const ALLOW: &str = "[web]\nallow = ['127.0.0.1']\n";
const PRICES: &str = "<html><title>Prices</title><nav>Home</nav><main><h1>Prices</h1>\
    <p>The Team plan costs 12 EUR a month. It includes &lt;script&gt;window.hacked = 1&lt;/script&gt;.</p>\
    <p><a href='/terms'>Terms</a></p></main></html>";

/// Starts a site with a page of prices, which links to a page of terms.
pub(crate) fn website() -> MockWebsite {
    let site = MockWebsite::start("127.0.0.1");
    site.serve(MockWebsite::RESULT, "text/html", PRICES);
    site.serve("/terms", "text/plain", "Notice is three months.");
    site
}

/// Returns the settings that allow `site`, and make it the search service.
pub(crate) fn search_settings(site: &MockWebsite) -> String {
    format!("{ALLOW}search = 'searxng'\nbase_url = '{}'\n", site.url(""))
}

/// Starts the [`website`], and makes it the search service too. `more` is added to `config.toml`.
fn web_with_search(world: &TestMachine, more: &str) -> MockWebsite {
    let site = website();
    world.configure(&format!("{}{more}", search_settings(&site)));
    site
}

/// Writes the folder `shop`, which is too large for a prompt, and has files that no seat may read.
pub(crate) fn large_folder(world: &TestMachine) {
    for number in 0..60 {
        world.write(
            format!("shop/data/{number}.txt"),
            format!("Row {number} of the stock.\n").repeat(1_000),
        );
    }
    world.write("shop/cart.py", "import tax\n\nRATE = 0.19  # The rate is fixed by law.\n");
    world.write("shop/.gitignore", "draft.txt\n");
    for path in ["shop/draft.txt", "shop/.env", "outside.txt"] {
        world.write(path, "CANARY");
    }
}

fn search(query: &str) -> ScriptedReply {
    ScriptedReply::LookUp("web_search", json!({"query": query}))
}

fn read_page(url: &str) -> ScriptedReply {
    ScriptedReply::LookUp("read_page", json!({"url": url}))
}

fn read_file(path: &str) -> ScriptedReply {
    ScriptedReply::LookUp("read_file", json!({"path": path}))
}

/// Returns the result of each tool call so far, as the model received it.
fn tool_results(world: &TestMachine) -> Vec<String> {
    world.mock.calls().iter().filter_map(testkit::MockModelCall::tool_result).collect()
}

/// Returns the kinds of the steps in the report's first turn, each with `!` if it failed.
fn step_kinds(report: &Value) -> String {
    let kind = |step: &Value| {
        format!(
            "{}{}",
            step["kind"].as_str().unwrap(),
            if step["failed"] == true { "!" } else { "" }
        )
    };
    report["turns"][0]["steps"].as_array().unwrap().iter().map(kind).collect::<Vec<_>>().join(" ")
}

fn latest_id(world: &TestMachine) -> String {
    world.report("latest")["id"].as_str().unwrap().to_owned()
}
