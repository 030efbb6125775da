// Tests that a form's refusal is in view and beside its field, that its success is confirmed, and
// that nothing typed is lost.

import assert from "node:assert/strict";
import { api, hydrated, inspect, journey, open, openForm, press, sees, unfoldTurns } from "./harness.js";

const file = (name, text) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
const unfold = (page, text) => page.locator("summary", { hasText: text }).first().click();

// Waits until the element is inside the window, with nothing on top of it.
async function isInView(locator) {
  await locator.page().waitForFunction((element) => {
    const { left, top, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + 2, top + Math.min(height / 2, 8)));
  }, await locator.elementHandle());
}

async function refusedAt(page, name, text) {
  const error = page.locator(".field", { has: page.locator(`[name='${name}'][aria-invalid]:focus`) }).locator(".error", { hasText: text });
  await isInView(error);
}

async function editing(page, id) {
  await api(page, `sessions/${id}/shares`, {});
  await open(page, `/s/${id}`);
  await unfold(page, "Edit");
  await page.getByLabel("Private").check();
  await page.getByLabel("Tags").fill("x".repeat(300));
  await press(page, "Save");
  await refusedAt(page, "form[tags]", /tag/);
  await inspect(page, "edit-refused");
  await page.getByLabel("Tags").fill("short");
  await page.route(/page-data\/file/, (route) => route.abort(), { times: 1 });
  await press(page, "Save");
  await sees(page, "No answer came from the server.");
  await page.keyboard.press("Control+Enter");
  await isInView(page.locator(".done", { hasText: "Saved." }));
  await page.keyboard.press("Escape");
  await sees(page, "can still be read through 1 share link");
  await inspect(page, "private-with-link");
  await press(page, "Revoke every link");
  await page.getByText("can still be read").waitFor({ state: "detached" });
}

async function comments(page) {
  await unfoldTurns(page);
  await page.locator("#turn-1").getByRole("link", { name: "Comment" }).click();
  await page.getByLabel("A comment on turn 1").fill("Half typed");
  await page.locator("#turn-2").getByRole("link", { name: "Comment" }).click();
  await page.getByLabel("A comment on turn 2").fill("A remark");
  await page.keyboard.press("Control+Enter");
  await press(page, "Delete the comment");
  await press(page, "Undo");
  await page.locator(".comment", { hasText: "A remark" }).waitFor();
  assert.equal(await page.getByLabel("A comment on turn 1").inputValue(), "Half typed");
}

async function followUps(page) {
  await unfold(page, "Files, models and budget");
  await page.getByLabel("Drop documents").setInputFiles(file("later.txt", "More facts."));
  await page.getByLabel("Send later.txt").waitFor();
  await page.reload();
  await hydrated(page);
  await press(page, "Write the answer again");
  await isInView(page.locator(".error", { hasText: "can take new files" }));
  await page.getByLabel("Send later.txt").click();

  const box = page.locator(".controls textarea");
  await box.fill("Why?");
  await page.route(/page-data\/steer/, (route) => box.fill("And how?").then(() => route.continue()), { times: 1 });
  await press(page, "Quick reply");
  await page.locator(".verdict.quick").waitFor();
  assert.equal(await box.inputValue(), "And how?");

  await press(page, "Ask everyone again");
  await isInView(page.locator(".exchange", { hasText: "And how?" }).locator("#verdict"));

  await page.evaluate(() => {
    navigator.clipboard.writeText = () => Promise.reject(new Error("refused"));
    document.execCommand = () => false;
  });
  await page.locator("#verdict .icon-copy").first().click();
  await page.locator("[data-not-copied]").waitFor();
}

async function archive(page, id) {
  await open(page, "/archive?q=remark");
  await page.locator(".match").first().click();
  await page.waitForFunction(() => String(getSelection()) === "remark");

  const exported = file("session.json", await (await page.request.get(`/api/v1/sessions/${id}/export`)).text());
  assert.equal((await page.request.get(`/s/${id}/fork?turn=99`)).status(), 404);
  await open(page, "/archive");
  await page.getByLabel("Import").setInputFiles(exported);
  await sees(page, "is already here, and is left as it is");
  await page.request.delete(`/api/v1/sessions/${id}`);
  await page.getByLabel("Import").setInputFiles(exported);
  await sees(page, "is already here, in the trash");
}

async function startForm(page) {
  await page.setViewportSize({ width: 360, height: 640 });
  await openForm(page, "/new?mode=panel&topic=Build+or+buy");
  await page.getByLabel("Every seat: backend").selectOption("anthropic");
  await press(page, "Start");
  await refusedAt(page, "backend", /key/i);
  await hydrated(page);
  await inspect(page, "seat-refused");

  await openForm(page, "/new?mode=critique&topic=A+plan");
  await unfold(page, "Start from your own draft");
  const dataTransfer = await page.evaluateHandle(() => {
    const data = new DataTransfer();
    data.items.add(new File(["My own plan."], "plan.md"));
    return data;
  });
  await page.getByLabel("Or choose its file").dispatchEvent("drop", { dataTransfer });
  await page.getByLabel("Send plan.md").waitFor();

  // The fields of other modes are not sent, and are still there when the form comes back.
  await page.getByRole("radio", { name: "Review" }).check();
  await page.getByLabel("paste the diff").fill("A diff for later");
  await page.getByRole("radio", { name: "Debate" }).check();
  await page.getByLabel("Rounds, at most").fill("many");
  await press(page, "Start");
  await refusedAt(page, "rounds", "is not a whole number");
  assert.doesNotMatch(await page.locator("#seed").textContent(), /A diff for later|plan\.md/);
  await page.waitForFunction(() => document.querySelector("[name=diff]").value === "A diff for later");
  await page.getByRole("radio", { name: "Critique" }).check();
  await page.getByRole("link", { name: "Quick second opinion" }).click();
  await page.getByLabel("Send plan.md").waitFor();
  await sees(page, "Up to 1 model call");
  await page.getByLabel("Drop documents").setInputFiles(file("huge.txt", "word ".repeat(2e6)));
  await page.getByLabel("Drop documents").setInputFiles([file("b.txt", "more ".repeat(2e6)), file("c.txt", "last ".repeat(2e6))]);
  await page.getByLabel("Send c.txt").waitFor();
  await press(page, "Start");
  await page.waitForURL(/\/s\//);
}

async function settings(page) {
  await open(page, "/settings");
  await page.getByLabel("Monthly cap on the team's total").fill("lots");
  await press(page, "Save the cap");
  await refusedAt(page, "cap", "is not a number of dollars");
  assert.equal(await page.locator("[name=cap]").inputValue(), "lots");
}

await journey(async (page) => {
  const { id } = await api(page, "sessions?wait=80", { topic: "Lease or buy?", backend: "openai", rounds: 1 });
  for (const part of [editing, comments, followUps, archive, startForm, settings]) await part(page, id);
}, { expectedErrors: /status of (400|422)|ERR_FAILED/ });
