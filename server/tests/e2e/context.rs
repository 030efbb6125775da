//! Tests of giving files, images and text to a session as context.

use serde_json::json;
use testkit::{MockApiProtocol, assert_has, assert_lacks};

use crate::{PIXEL, debate, source, with_fields, world};

/// Builds a one-page PDF whose content stream is `drawing`.
fn pdf(drawing: &str) -> Vec<u8> {
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>".to_owned(),
        format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>".to_owned(),
    ];
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = "xref\n0 6\n0000000000 65535 f \n".to_owned();
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
        .into_bytes()
}

#[test]
fn files_and_text_reach_every_mode() {
    world(|world| {
        world.write("My CV.PDF", pdf(r"BT /F1 12 Tf 50 700 Td (Ran the caf\351) Tj ET"));
        world.write(
            "../notes.txt",
            "\u{feff}Zwölf\r\nLeute".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        );
        let context =
            ["--context", "My CV.PDF", "--context", "~/notes.txt", "--context", "We use CI/CD"];
        for line in [
            "debate X --max-rounds 1",
            "critique X --max-rounds 1",
            "chat X --agents 2 --rounds 1",
            "prompt X",
        ] {
            world
                .start(&format!("{line} --backend openai --context-mode strict"), &context)
                .finish()
                .exits(0);
        }
        assert_eq!(world.mock.calls().len(), 9);
        for call in world.mock.calls() {
            assert_has!(
                call.text,
                "<context name=\"My CV.PDF\">\n[Page 1]\nRan the café\n",
                "Zwölf\nLeute",
                "We use CI/CD",
                "Stay grounded"
            );
        }
        world.start("prompt X --backend openai --context-mode none", &context).finish().exits(0);
        assert_lacks!(world.mock.call("Assistant").text, "café", "CI/CD");
    });
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    world(|world| {
        world.write("scan.pdf", pdf("0 0 10 10 re f"));
        world.write("torn.pdf", &pdf("BT /F1 12 Tf (x) Tj ET")[..120]);
        world.write("empty/.env", "KEY=1");
        for (value, reason) in [
            ("notes/plan.md", "There is no file notes/plan.md"),
            ("scan.pdf", "scan.pdf is a PDF with no text"),
            ("torn.pdf", "torn.pdf is a PDF that is damaged"),
            ("/dev/zero", "over the limit of 20 MB"),
            ("empty/.env", "empty/.env looks like a file of secrets"),
            ("empty", "empty has no file that can be read. .env was left out"),
        ] {
            assert_has!(
                world.run(&format!("prompt X --backend openai --context {value}")).exits(2).stderr,
                reason
            );
        }
        assert_eq!(world.mock.labels(), "");
    });
}

fn write_scanned_pdf(world: &testkit::TestMachine) {
    world.write(
        "lease.pdf",
        std::fs::read(source("crates/documents/src/tests/data/halfscan.pdf")).unwrap(),
    );
}

#[test]
#[ignore = "needs the agent CLIs: run `make test`"]
fn a_scanned_page_goes_once_to_each_seat_that_can_see_it_and_the_others_are_named() {
    world(|mut world| {
        write_scanned_pdf(world.install_clis());
        let base = format!("base_url = '{}/v1'", world.mock.url());
        world.configure(&format!("[backends.seeing]\n{base}\nimages = true"));
        let seats = "--seat claude --seat codex --seat seeing --seat openai";
        let output = world
            .run(&format!("chat X {seats} --rounds 2 --no-verdict --context lease.pdf"))
            .exits(0);
        assert_has!(
            output.stderr,
            "lease.pdf: Page 2 could not be read as text",
            "User advocate will not see the images"
        );
        for call in world.mock.calls() {
            let kind = match call.api {
                MockApiProtocol::Messages => r#""type":"image""#,
                MockApiProtocol::Responses => r#""type":"input_image""#,
                MockApiProtocol::Chat => r#""type":"image_url""#,
                MockApiProtocol::Gemini => "inlineData",
            };
            let is_blind = call.label().starts_with("User advocate");
            assert_eq!(
                call.body.to_string().matches(kind).count(),
                usize::from(!is_blind),
                "{}",
                call.label()
            );
            assert_has!(call.text, "not_read=\"Page 2", "lease.pdf, page 2");
            assert_eq!(call.text.contains("an image that you cannot see"), is_blind);
        }
    });
}

#[test]
fn images_survive_a_fork_and_an_export_and_a_false_one_is_refused() {
    world(|world| {
        world.configure("[backends.openai]\nimages = true");
        let server = world.serve("");
        let with = |base64| {
            with_fields(
                debate("X"),
                json!({"context": {"images": [{"label": "chart", "base64": base64}]}}),
            )
        };
        assert_has!(
            server.client().post("/api/v1/sessions", with("bm90")).is(400).body,
            "is not a PNG"
        );
        server.client().argue(with(PIXEL));
        server.client().post("/api/v1/sessions/latest/fork?wait=140", "").is(201);
        let mut export = server.get("/api/v1/sessions/latest/export").json();
        assert_lacks!(export["events"], PIXEL);
        export["id"] = json!("20260101000000-aaaaaa");
        server.client().post("/api/v1/import", &export).is(200);
        server.client().post("/api/v1/sessions/aaaaaa/continue?wait=140", "").is(200);
        assert_has!(world.mock.call("A3").body, PIXEL);
    });
}

#[test]
fn a_file_that_is_only_named_is_pointed_out_and_a_dash_reads_stdin() {
    world(|world| {
        world.write("a.md", "Alpha");
        world.write("b.py", "Beta");
        let output =
            world.run("debate Why --context a.md b.py --backend openai --rounds 1").exits(0);
        assert_has!(output.stderr, "The topic names b.py", "`--context b.py`");
        let output = world.run("critique a.md --backend openai --rounds 1").exits(0);
        assert_has!(output.stderr, "The task names a.md");
        let mut command = world.start("continue latest -", &[]);
        command.type_in("Make it shorter\n");
        assert_lacks!(command.finish().exits(0).stderr, "names");
        assert_has!(world.mock.call("Creator2").text, "<follow_up>\nMake it shorter\n");
    });
}

#[test]
fn a_search_finds_notes_follow_ups_file_names_and_context_for_those_who_may_read_them() {
    world(|world| {
        let owner = world.add_account("owner", "member");
        let other = world.add_account("other", "member");
        let server = world.serve("");
        let owner = server.with_token(&owner);
        let other = server.with_token(&other);
        let text = "filler ".repeat(40_000) + "the zeppelin hangar";
        let context =
            json!({"private": true, "context": {"name": "q3-forecast.txt", "text": text}});
        let id = owner.argue(with_fields(debate("X"), context));
        let steer = |route: &str, body| {
            owner.post(&format!("/api/v1/sessions/{id}/{route}?wait=140"), body).is(200)
        };
        steer("continue", json!({"follow_up": "What of the quokka?"}));
        owner
            .post(
                &format!("/api/v1/sessions/{id}/fork?wait=140"),
                json!({"note": "Mind the walrus"}),
            )
            .is(201);
        let check = || {
            for (words, place) in [
                ("%22zeppelin+hangar%22", "context"),
                ("forecast", "context"),
                ("quokka", "follow-up"),
                ("walrus", "note"),
            ] {
                let path = format!("/api/v1/sessions?q={words}");
                let found = owner.get(&path).json();
                assert_eq!(found["sessions"][0]["matches"][0]["place"], place, "{found}");
                assert_eq!(other.get(&path).json()["sessions"], json!([]));
            }
        };
        check();
        // Put the search index in the partial state that an earlier release left it in.
        world.sql(
            "delete from passages where seq <> 1; update sessions set is_fully_indexed = false",
        );
        world.run("sessions").exits(0);
        check();
    });
}

#[test]
#[ignore = "needs Chromium: run `make test`"]
fn the_form_and_the_page_show_what_was_read() {
    world(|world| {
        write_scanned_pdf(&world);
        world.browse("files.js");
        assert_eq!(world.mock.labels(), "A1 B1 Judge A1 B1 Judge");
        assert_lacks!(world.mock.calls()[0].text, "Withdrawn");
    });
}
