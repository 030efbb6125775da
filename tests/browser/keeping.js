// Tests that nothing typed or chosen on the first page is lost.
import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, openForm, press, sees, start } from "./harness.js";

const PASSWORD = "correct-horse-battery";
const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const field = (page, name) => page.locator(`[name=${name}]`);
const values = (page, ...names) => Promise.all(names.map((name) => field(page, name).inputValue()));

async function demoLink(page) {
  await open(page, "/");
  assert.equal(await page.locator("main :is(input, select, textarea):visible:not([type=radio], [type=file], [name=web])").count(), 1);
  await field(page, "topic").fill("My own question");
  await page.getByRole("link", { name: "Try the demo" }).click();
  await page.locator(".seats .chip", { hasText: "demo" }).first().waitFor();
  assert.deepEqual(await values(page, "topic", "one_backend"), ["My own question", "demo"]);
  await inspect(page, "first-page");
}

async function seatsAndPresets(page) {
  await openForm(page, "/");
  await page.getByRole("radio", { name: "Critique" }).check();
  await field(page, "creator").selectOption("demo");
  await page.getByRole("link", { name: "Quick second opinion" }).click();
  assert.ok(await page.getByRole("radio", { name: "Critique" }).isChecked());
  assert.deepEqual(await values(page, "creator", "rounds"), ["demo", "1"]);

  await page.getByRole("link", { name: "Five-seat panel" }).click();
  await page.getByText("Set each seat").click();
  await field(page, "seat5_framing").fill("The lawyer");
  await field(page, "agents").fill("");
  await field(page, "agents").pressSequentially("10");
  await field(page, "seat10").waitFor();
  assert.deepEqual(await values(page, "seat5_framing"), ["The lawyer"]);

  const added = await page.request.post("/api/v1/backends", { data: { name: "lab", kind: "compatible", base_url: `${process.env.MOCK}/v1`, model: "plain" } });
  assert.ok(added.ok());
  await openForm(page, "/new?mode=panel");
  await field(page, "backend").selectOption("lab");
  for (const fold of ["Votes and judge", "Save these settings"]) await page.getByText(fold).click();
  await field(page, "options").fill("Build\nBuy");
  await field(page, "preset_name").fill("Ours");
  await Promise.all([page.waitForEvent("load"), press(page, "Save for the team")]);
  await page.request.delete("/api/v1/backends/lab");
  await open(page, "/new?preset=Ours");
  assert.deepEqual(await values(page, "options", "backend"), ["Build\nBuy", "lab"]);
  assert.equal(await page.locator("[name=backend] :checked").innerText(), "lab (not set up)");
}

async function contrarian(page) {
  await openForm(page, "/new?demo=1&mode=debate");
  await page.locator("summary", { hasText: "Contrarian" }).click();
  await field(page, "contrarian_backend").selectOption("openai");
  await sees(page, "will not speak until you say");
  await field(page, "contrarian_backend").selectOption("demo");
  await field(page, "contrarian_every").fill("5");
  await press(page, "Start");
  await sees(page, "The contrarian will not speak. It speaks between rounds");
}

async function filesAndSignIn(page) {
  await openForm(page, "/new?demo=1&mode=debate");
  await page.getByText("Budget, pace").click();
  await field(page, "max_budget").fill("$0.10");
  await field(page, "private").check();
  await field(page, "topic").fill("Kept through it all");
  page.on("request", (request) => assert.doesNotMatch(request.url(), /huge/));
  await field(page, "files").setInputFiles([file("huge.txt", "x".repeat(26e6)), file("a.pdf", "%PDF-1.4 torn"), file("b.docx", "PK\x03\x04")]);
  for (const name of ["huge.txt is 26", "a.pdf", "b.docx"]) await page.locator(".composer .error", { hasText: name }).waitFor();
  await inspect(page, "files-refused");
  await field(page, "files").setInputFiles(Array.from({ length: 150 }, (_, n) => file(`${n}.txt`, `Note ${n}`)));
  await field(page, "topic").evaluate((box) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File(["Pasted."], "pasted.txt"));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  });
  await page.waitForFunction(() => document.querySelectorAll(".documents li").length === 151);

  await page.context().clearCookies();
  await press(page, "Start");
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("Password").fill(PASSWORD);
  await press(page, "Sign in");
  await page.waitForFunction(() => document.querySelectorAll(".documents li").length === 151);
  await hydrated(page);
  assert.deepEqual(await values(page, "topic", "max_budget"), ["Kept through it all", "$0.10"]);
  assert.ok(await field(page, "private").isVisible());
  await start(page);
  await sees(page, "Context: 151 items");
  const session = await (await page.request.get("/api/v1/sessions/latest?wait=60")).json();
  assert.ok(session.private);
  assert.match(await (await page.request.get("/api/v1/sessions/latest/export?format=json")).text(), /"usd": ?0\.1\b/);
}

await journey(async (page) => {
  await page.request.post("/sign-in", { form: { name: "ada", password: PASSWORD } });
  for (const part of [demoLink, seatsAndPresets, contrarian, filesAndSignIn]) await part(page);
}, { expectedErrors: /status of 40[01]/ });
