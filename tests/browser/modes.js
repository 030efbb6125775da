// Tests a panel on the demo backend, and then a critique whose creator runs one command in each
// turn.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inspect, journey, openForm, press, sees, start, unfoldTurns } from "./harness.js";

await journey(async (page) => {
  await openForm(page, "/new?demo=1");
  await page.getByRole("radio", { name: /Panel/ }).check();
  await page.getByLabel("Rounds, at most").fill("2");
  await page.getByText("Votes and judge").click();
  await page.getByLabel("Options to vote on").fill("Four days\nFive days");
  await page.getByText("Budget, pace and privacy").click();
  await page.getByLabel("Wait for my guidance").check();
  await start(page);
  await sees(page, "Waiting for your guidance.");
  assert.equal(await page.locator(".turn").count(), 5);
  await page.getByLabel("Guidance for the seats").fill("Think of the parents.");
  await press(page, "Go on");
  await page.locator("#turn-10").waitFor();
  await sees(page, "Waiting for your guidance.");
  await press(page, "Go on");
  await sees(page, "Ended at the round limit.");
  assert.deepEqual(await page.locator(".votes tbody tr").allInnerTexts(), ["Four days\t3\t5", "Five days\t2\t0"]);
  await inspect(page, "panel");
  // A page of A4 is about 700 pixels wide.
  for (const [media, width] of [["print", 700], ["screen", 1200]]) {
    await page.emulateMedia({ media });
    await page.setViewportSize({ width, height: 900 });
    const edges = await page.locator(".claims tbody tr:first-child td").evaluateAll((cells) => cells.map((it) => it.getBoundingClientRect().right));
    const card = await page.locator("#verdict").boundingBox();
    assert.deepEqual(edges.map((edge) => edge <= card.x + card.width + 1), Array(5).fill(true));
  }

  await openForm(page, "/new");
  await page.getByLabel("The question, claim or task").fill("Write a <plan> & more");
  await page.getByRole("radio", { name: /Critique/ }).check();
  await page.getByLabel("Rounds, at most").fill("2");
  await page.getByText("Tools", { exact: true }).click();
  await page.getByLabel("Give seats a shell").check();
  await page.getByLabel("Drop documents").setInputFiles([
    { name: "Notes.TXT", mimeType: "text/plain", buffer: Buffer.from("The café team\r\n", "latin1") },
    { name: "broken.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.4 torn") },
  ]);
  await sees(page, "broken.pdf is a PDF that is damaged");
  await page.getByText("about 4 tokens").click();
  await sees(page, "The café team");
  assert.equal(await page.getByLabel("The question, claim or task").inputValue(), "Write a <plan> & more");
  await inspect(page, "new-refused");
  await start(page);
  await sees(page, "Ended at the round limit.");
  await sees(page, "Notes.TXT");
  assert.match(await page.innerText(".verdict"), /not accepted.*Words of Creator2\..*Words of Critic2\./s);
  await unfoldTurns(page);
  await page.locator("#turn-1 .step summary").click();
  await page.locator("#turn-1 .step pre", { hasText: /^made it/ }).waitFor();
  for (const [name, text] of [["result.md", "Words of Creator2.\n"], ["a b#.txt", "made it\n"]]) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name }).click()]);
    assert.equal(download.suggestedFilename(), name);
    assert.equal(readFileSync(await download.path(), "utf8"), text);
  }
  await inspect(page, "critique");
  await page.getByRole("link", { name: "See what changed" }).click();
  await sees(page, "Words of Critic1.");
  assert.deepEqual(await page.locator("del, ins").allInnerTexts(), ["Creator1.", "Creator2."]);
  await inspect(page, "changes");
}, { expectedErrors: /status of 400/ });
