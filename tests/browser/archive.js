// The original tool's sessions are imported, searched, given metadata, exported, deleted and
// restored.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, openForm, press, sees } from "./harness.js";

await journey(async (page, visitor) => {
  await open(page, "/");
  await sees(page, "3 sessions from the original tool");
  await inspect(page, "import");
  await press(page, "Import");
  await page.locator("#recent").getByText("Write a migration plan").waitFor();

  await page.keyboard.press("/");
  await page.keyboard.type("priced");
  await page.keyboard.press("Enter");
  await page.waitForURL(/archive\?q=priced/);
  await hydrated(page);
  await page.getByText("Filters", { exact: true }).click();
  await inspect(page, "archive");
  await page.locator(".match", { has: page.locator("mark") }).click();
  await page.waitForURL(/#turn-5$/);
  await hydrated(page);

  await press(page, "Star");
  await page.locator("[aria-pressed=true]").waitFor();
  await page.getByText("Edit", { exact: true }).click();
  await page.getByLabel("Title").fill("Our <repo> question");
  await page.getByLabel("Tags").fill("Tooling, 2026");
  await press(page, "Save");
  await page.getByRole("heading", { name: "Our <repo> question" }).waitFor();
  await inspect(page, "edit");
  await press(page, "Move to the trash");
  await sees(page, "The session is in the trash.");
  await hydrated(page);
  assert.doesNotMatch(await page.innerText("time"), /UTC/);
  assert.equal(await page.getByText("Our <repo> question").count(), 0);
  const other = await visitor();
  await open(other, "/archive?trash=true");
  await other.getByText("Empty the trash").click();
  await inspect(other, "trash");
  await press(page, "Undo");
  await page.waitForURL(/\/s\//);
  await hydrated(page);
  assert.equal(await page.title(), "Our <repo> question · modelrunner");
  await press(other, "Restore");
  await sees(other, "The trash is empty");
  // A form that is refused before hydration shows the reason, and the page still hydrates
  // afterwards.
  const early = await visitor();
  await early.route(/frontend\.js/, (script) => script.fulfill({ contentType: "text/javascript", body: "export default async () => {}; export function hydrate() {}" }), { times: 1 });
  await early.goto(`${page.url()}/fork`);
  await early.getByLabel("More rounds").fill("many");
  await press(early, "Fork");
  await hydrated(early);
  await sees(early, "is not a whole number");
  await page.getByText("Export", { exact: true }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "One HTML file" }).click()]);
  await page.getByRole("link", { name: "tooling" }).click();
  await page.waitForURL(/tag=tooling/);
  await sees(page, "Clear the filters");
  assert.equal(await page.locator(".sessions li").count(), 1);

  const reader = await visitor();
  await download.saveAs(`${process.env.HOME}/export.html`);
  await reader.goto(`file://${process.env.HOME}/export.html`);
  await sees(reader, "Neither of you has priced the migration.");
  await inspect(reader, "export");
  await reader.goto("/api/v1/docs");
  await sees(reader, "Start a session in any mode");
  await inspect(reader, "reference");

  await openForm(page, "/new?mode=debate");
  await page.getByLabel("The question, claim or task").fill("Is a monorepo the right move? It's $5");
  await page.locator(".similar").getByText("Our <repo> question").waitFor();
  await page.getByText("Budget, pace and privacy").click();
  await page.getByLabel("Keep it private").check();
  await page.getByRole("link", { name: "Review my design" }).click();
  await sees(page, "Up to 9 model calls");
  await sees(page, "Keep it private");
  assert.ok(await page.getByLabel("Keep it private").isChecked());
  await page.getByText("The same as a command").click();
  assert.match(await page.innerText("#command"), /^modelrunner chat .*monorepo.*Security analyst/s);
  await inspect(page, "preset");
  await page.getByLabel("Rounds, at most").fill("1");
  await page.getByText("Save these settings").click();
  await page.getByLabel("The preset's name").fill("Our review");
  await page.keyboard.press("Enter");
  await page.locator(".chip[aria-current]", { hasText: "Our review" }).waitFor();
  await hydrated(page);
  await sees(page, "Up to 5 model calls");
  const dataTransfer = await page.evaluateHandle(() => {
    const data = new DataTransfer();
    data.items.add(new File(["Twelve of us."], "team.txt"));
    return data;
  });
  await page.dispatchEvent("form.new textarea", "drop", { dataTransfer });
  await page.keyboard.press("Control+Enter");
  await sees(page, "Ended at the round limit.");
  await sees(page, "team.txt");
  await page.goBack();
  // A session's page updates its history entry when it is left, which makes goBack return too
  // early.
  await page.locator("form.new").waitFor();
  await hydrated(page);
  assert.equal((await page.reload()).request().method(), "GET");
  await hydrated(page);

  const plain = await visitor({ javaScriptEnabled: false });
  await plain.goto("/new?demo=1&mode=debate");
  await press(plain, "Start");
  await plain.request.get(`/api/v1/sessions/latest?wait=80`);
  await plain.reload();
  await press(plain, "Star");
  await plain.locator("[aria-pressed=true]").waitFor();
  await plain.locator("#verdict").waitFor();
});
