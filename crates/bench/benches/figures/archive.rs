//! Measures listing, opening and searching in a large archive. One real session is copied in SQL,
//! and each copy's turns get different text.

use serde_json::json;
use sqlx::{AssertSqlSafe, Executor};
use testkit::{RunningServer, TestMachine};

use crate::{median, millis, quantile, world};

const VOCABULARY: usize = 50_000;
const SENTENCES: usize = 100_000;
const REQUESTS: usize = 100;
const RUNS: usize = 3;

/// Returns the invented word with this frequency rank, where 0 is the commonest.
fn word(rank: usize) -> String {
    let syllable =
        |n: usize| format!("{}{}", b"bdfgklmnprtvz"[n % 13] as char, b"aiou"[n / 13 % 4] as char);
    [rank, rank / 52, rank / 52 / 52].map(syllable).concat()
}

/// Returns a random sentence whose word frequencies follow Zipf's law, as in a natural language.
fn sentence(random: &mut fastrand::Rng) -> String {
    (0..15)
        .map(|_| word((VOCABULARY as f64).powf(random.f64()) as usize - 1))
        .collect::<Vec<_>>()
        .join(" ")
}

async fn add_sessions(world: &TestMachine, model: &str, from: usize, to: usize) {
    let mut db = world.database().await;
    let mut random = fastrand::Rng::with_seed(from as u64);
    let sentences: Vec<String> = (0..SENTENCES).map(|_| sentence(&mut random)).collect();
    db.execute("set temp_buffers = '400MB'; set work_mem = '200MB'; set maintenance_work_mem = '1GB'; set jit = off").await.unwrap();
    let pool = "create temp table pool as select n, text, to_tsvector('archive', text) as words from unnest($1::text[]) with ordinality p (text, n)";
    sqlx::query(pool).bind(sentences).execute(&mut db).await.unwrap();
    let script = include_str!("archive.sql")
        .replace(":from", &from.to_string())
        .replace(":to", &to.to_string());
    db.execute(AssertSqlSafe(
        script
            .replace(":model", &format!("'{model}'"))
            .replace(":sentences", &SENTENCES.to_string()),
    ))
    .await
    .unwrap();
    for statement in ["vacuum analyze", "checkpoint"] {
        db.execute(statement).await.unwrap();
    }
}

fn measure(server: &RunningServer, sessions: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut p95 = |name: &str, path: &dyn Fn(&mut fastrand::Rng) -> String| {
        let mut unfinished: usize = 0;
        let run = || {
            let mut get = |path: String| {
                let body = server.get(&path).is(200).body;
                if body.contains("searched_back_to") {
                    unfinished += 1;
                }
            };
            let paths = (0..REQUESTS).map(|_| path(&mut random));
            quantile(paths.map(|path| millis(|| get(path))).collect(), 0.95)
        };
        let p95 = median(RUNS, run);
        let share = unfinished * 100 / (RUNS * REQUESTS);
        println!("{sessions} sessions, {name}: p95 {p95:.1} ms; {share}% out of time");
    };
    let id =
        |random: &mut fastrand::Rng| format!("20250101000000-{:06}", random.usize(1..=sessions));
    p95("list", &|_| "/api/v1/sessions".to_owned());
    p95("list page", &|_| "/archive".to_owned());
    p95("open", &|random| format!("/api/v1/sessions/{}", id(random)));
    p95("open page", &|random| format!("/s/{}", id(random)));
    let search = |query: String| format!("/api/v1/sessions?q={query}");
    for (name, ranks) in [
        ("a common word", 0..20),
        ("a middling word", 20..2_000),
        ("a rare word", 2_000..VOCABULARY),
    ] {
        p95(&format!("search for {name}"), &|random| search(word(random.usize(ranks.clone()))));
    }
    for (name, form, second) in [
        ("two common words", "A B", 0..100),
        ("a phrase of common words", "\"A B\"", 0..100),
        ("a common word without another", "A -B", 20..100),
        ("a common word without one of the commonest", "A -B", 0..20),
        ("sessions without one of the commonest words", "-B", 0..20),
        ("a common word in a hundredth of the sessions", "A&mode=panel", 0..1),
    ] {
        p95(&format!("search for {name}"), &|random| {
            search(
                form.replace('A', &word(random.usize(..100)))
                    .replace('B', &word(random.usize(second.clone()))),
            )
        });
    }
    p95("new page, with sessions on the same question", &|random| {
        let distinctive_words = (0..6).map(|_| word(random.usize(100..5_000)));
        format!("/new?topic={}", distinctive_words.collect::<Vec<_>>().join("+"))
    });
}

#[test]
fn a_hundred_thousand_sessions() {
    world(|world| {
        let server = world.serve("");
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let model =
            server.client().argue(json!({"topic": "TEXT", "backend": "openai", "verdict": false}));
        for (from, to) in [(1, 10_000), (10_001, 100_000)] {
            runtime.block_on(add_sessions(&world, &model, from, to));
            measure(&server, to);
        }
    });
}
