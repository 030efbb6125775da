// Tests the mode in server/tests/brainstorm, for which the pages have no code of their own.

import assert from "node:assert/strict";
import { inspect, journey, openForm, sees, start } from "./harness.js";

await journey(async (page) => {
  await openForm(page, "/new?demo=1");
  assert.equal(await page.getByLabel("Daring").isVisible(), false);
  await page.getByRole("radio", { name: /Brainstorm/ }).check();
  await page.getByLabel("Rounds, at most").fill("");
  await page.getByLabel("Daring").selectOption("wild");
  await sees(page, "Up to 4 model calls");
  for (const [label, isShown] of [["Editor: backend", true], ["Every seat: backend", true], ["Seat A: backend", false], ["Style", false]]) {
    assert.equal(await page.getByLabel(label).isVisible(), isShown, label);
  }
  assert.match(await page.locator("#command").textContent(), /^modelrunner ideas .* --daring wild --editor demo --agents 3 /);
  await inspect(page, "added-mode-form");
  await start(page);
  await sees(page, "Ended at the round limit.");
  await sees(page, "Editor shortlists");
  await sees(page, "result.md");
  assert.equal(await page.locator(".turn").count(), 4);
  await inspect(page, "added-mode");
});
