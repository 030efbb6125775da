//! Measures the cost of large images, large repositories and a webhook receiver that never answers.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    thread::{scope, sleep},
    time::Duration,
};

use image::{RgbImage, codecs::jpeg::JpegEncoder};
use serde_json::json;
use testkit::{ScriptedReply, TestMachine, processes};

use crate::{megabytes, millis, world};

/// Returns a JPEG file of 12 megapixels and nearly 10 MB.
fn photo(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let pixels = RgbImage::from_fn(4_000, 3_000, |x, y| {
        [x / 32, y / 24, (x + y) / 56].map(|base| base as u8 + random.u8(..45)).into()
    });
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, 90).encode_image(&pixels).unwrap();
    assert!(bytes.len() < 9_900_000, "{}", bytes.len());
    bytes.resize(9_900_000, 0);
    bytes
}

/// Commits a repository of `files` files of `bytes` random bytes each, and then changes one line.
fn repository(world: &mut TestMachine, files: usize, bytes: usize) {
    world.set("PATH", "/usr/bin:/bin");
    for file in 0..files {
        let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect();
        world.write(format!("src/{}/{file}.txt", file % 100), text);
    }
    world.write("../.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
    world
        .shell("git init -q; git add .; git commit -qm First; echo 'a = 1' >a.py")
        .finish()
        .exits(0);
    world.mock.respond(|_| ScriptedReply::say("<finding>[]</finding>"));
}

const REVIEW: &str = "review --tools --seat openai:a --seat openai:b";

#[test]
fn twenty_photos() {
    world(|world| {
        world.configure("[backends.openai]\nimages = true\n");
        let mut line = "ask X --backend openai".to_owned();
        for number in 0..20 {
            world.write(format!("{number}.jpg"), photo(number));
            line += &format!(" --context {number}.jpg");
        }
        let mut command = world.start(&line, &[]);
        let mut peak: f64 = 0.0;
        let elapsed = millis(|| {
            while !command.has_ended() {
                let helpers =
                    processes().into_iter().filter(|(_, line)| line.contains("__read-document"));
                let helpers: f64 = helpers.map(|(pid, _)| megabytes(pid as u32, "VmHWM")).sum();
                peak = peak.max(megabytes(command.id(), "VmHWM") + helpers);
                sleep(Duration::from_millis(10));
            }
        });
        command.finish().exits(0);
        let request = world.mock.calls()[0].body.to_string();
        assert_eq!(request.matches("data:image/jpeg").count(), 20);
        println!(
            "`ask` with 20 photos of 9.9 MB: peak {peak:.0} MB, {:.1} s, {:.1} MB in a request",
            elapsed / 1e3,
            request.len() as f64 / 1e6
        );
    });
}

#[test]
fn two_large_reviews_with_tools() {
    world(|mut world| {
        repository(&mut world, 30_000, 100);
        let server = world.serve("");
        let line = format!("{REVIEW} --server {}", server.url());
        let mut reviews = [(); 2].map(|()| world.start(&line, &[]));
        let mut slowest: f64 = 0.0;
        while !reviews.iter_mut().all(|review| review.has_ended()) || !world.workspaces().is_empty()
        {
            slowest = slowest.max(millis(|| server.get("/health").is(200)));
            sleep(Duration::from_millis(20));
        }
        for review in reviews {
            review.finish().exits(0);
        }
        println!("two reviews with tools of 30,000 files: /health within {slowest:.0} ms");
    });
}

#[test]
fn webhooks_beside_a_silent_receiver() {
    world(|world| {
        world.configure("[webhooks]\nallow = ['127.0.0.1']\n");
        let server = world.serve("");
        let [silent, healthy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        for listener in [&silent, &healthy] {
            let url = format!("http://{}/", listener.local_addr().unwrap());
            server.client().post("/api/v1/webhooks", json!({"url": url})).is(201);
        }
        scope(|scope| {
            let receiver = scope.spawn(|| {
                let answer = |stream: std::io::Result<std::net::TcpStream>| {
                    let mut stream = stream.unwrap();
                    BufReader::new(&stream).read_line(&mut String::new()).unwrap();
                    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
                    stream
                };
                healthy.incoming().take(40).map(answer).collect::<Vec<_>>()
            });
            for _ in 0..40 {
                server.client().argue(json!({"mode": "prompt", "topic": "X", "backend": "openai"}));
            }
            let elapsed = millis(|| receiver.join().unwrap());
            println!(
                "beside a silent receiver, the last of 40 webhooks arrives {elapsed:.0} ms after its session"
            );
        });
    });
}
