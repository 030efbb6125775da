// Nothing is ready. ANTHROPIC and OLLAMA are the addresses of mocks, and KEY is the right key.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, openForm, sees, start } from "./harness.js";

const { ANTHROPIC, OLLAMA, KEY } = process.env;

await journey(async (page) => {
  const form = page.locator(".adding");
  const submit = async (button) => {
    await Promise.all([page.waitForEvent("load"), button.click()]);
    await hydrated(page);
  };
  const save = () => submit(form.getByRole("button", { name: "Test and save" }));

  await open(page, "/");
  await submit(page.getByRole("link", { name: "Add a model" }));
  await sees(page, "ollama serve");
  await inspect(page, "models-empty");
  await form.getByLabel("Key", { exact: true }).fill("sk-wrong");
  await form.getByLabel("Set an address").check();
  await form.getByLabel("Address", { exact: true }).fill(ANTHROPIC);
  await form.getByLabel("Default model").fill("claude-opus-4-5");
  await save();
  await sees(page, "Check that the key is whole");
  assert.doesNotMatch(await page.content(), /sk-wrong/);
  await form.locator("[name=key][aria-invalid]").waitFor();
  await save();
  await sees(page, "Check that the key is whole");
  await inspect(page, "models-refused");
  await form.getByLabel("Key", { exact: true }).fill(KEY);
  await form.getByLabel("Context size").fill("large");
  await save();
  assert.ok(!(await page.content()).includes(KEY));
  // The key survives the refusal of another field.
  await form.getByLabel("Context size").fill("");
  await save();
  await sees(page, "anthropic:claude-opus-4-5 answered in");
  assert.ok(!(await page.content()).includes(KEY));

  await form.getByLabel("Ollama").check();
  await form.getByLabel("Address", { exact: true }).fill(OLLAMA);
  await save();
  await page.reload();
  await hydrated(page);
  assert.equal(await page.getByText("added here").count(), 2);
  await submit(page.getByRole("button", { name: "Test ollama" }));
  await sees(page, "ollama:plain answered in");
  await page.getByText("Its models").first().click();
  await page.getByText("Change or remove").first().click();
  await inspect(page, "models");
  const change = page.getByRole("form", { name: "Change anthropic" });
  await change.getByLabel("Address").fill(OLLAMA);
  await submit(change.getByRole("button", { name: "Test and save" }));
  await sees(page, "enter the key again");

  const ollama = page.getByRole("form", { name: "Change ollama", includeHidden: true });
  const edit = async (fields) => {
    if (!(await ollama.isVisible())) await page.getByText("Change or remove").nth(1).click();
    for (const [label, value] of Object.entries(fields)) await ollama.getByLabel(label).fill(value);
    await submit(ollama.getByRole("button", { name: "Test and save" }));
  };
  await edit({ "Context size": "12,000", Prices: "</textarea> = 1", Headers: "X-Team: a-private-value" });
  await sees(page, "is not a price");
  assert.equal(await ollama.getByLabel("Prices").inputValue(), "</textarea> = 1");
  const staleTab = await page.context().newPage();
  await open(staleTab, "/settings/models");
  await edit({ Prices: "plain = 1, 2" });
  // A tab that was opened before that change must not undo it.
  await staleTab.getByText("Change or remove").nth(1).click();
  const staleSave = staleTab.getByRole("form", { name: "Change ollama" }).getByRole("button", { name: "Test and save" });
  await Promise.all([staleTab.waitForEvent("load"), staleSave.click()]);
  await staleTab.close();
  await open(page, "/settings/models");
  await edit({ "Default model": "plain" });
  assert.equal(await ollama.getByLabel("Headers").inputValue(), "x-team: (stored)");
  assert.match(await page.content(), /\$1 in, \$2 out per million tokens · context 12,000/);
  await edit({ "Context size": "", "Default model": "", Prices: "", Headers: "" });
  assert.equal(await ollama.getByLabel("Headers").inputValue(), "");

  const table = { groq: { models: { next: { cost: { input: 1, output: 2 } } } } };
  await page.getByLabel("a saved copy").setInputFiles({ name: "api.json", mimeType: "application/json", buffer: Buffer.from(JSON.stringify(table)) });
  await submit(page.getByRole("button", { name: "Refresh prices" }));
  await page.getByRole("status").getByText("from models.dev.").waitFor();

  await openForm(page, "/new?mode=debate&topic=Build+or+buy");
  await sees(page, /Up to 11 model calls, for about \$0\.\d\d to \$\d\.\d\d\./);
  const listed = (label) => page.getByLabel(label).evaluate((field) => [...field.list.options].map((it) => `${it.value}: ${it.label}`));
  await page.getByLabel("Seat A: backend").selectOption("anthropic");
  assert.equal((await listed("Seat A: model"))[0], "claude-opus-4-5: $5 in, $25 out per million tokens · context 200,000");
  await page.getByLabel("Seat A: backend").selectOption("ollama");
  assert.equal((await listed("Seat A: model"))[1], "thinker: free");
  await sees(page, "ollama has several models and no default.");
  await page.getByLabel("Seat B: backend").selectOption("ollama");
  await page.getByLabel("Seat B: model").fill("plain");
  await page.getByLabel("Seat A: model").fill("thinkr");
  await page.getByLabel("Rounds, at most").fill("1");
  await sees(page, "Up to 3 model calls, at no cost.");
  await submit(page.getByRole("button", { name: "Start", exact: true }));
  await sees(page, "Did you mean ollama:thinker?");
  await page.getByLabel("Seat A: model").fill("thinker");
  await start(page);
  await sees(page, "Ended at the round limit.");
}, { expectedErrors: /status of 422/ });
