// Tests a council with a rebuttal, a question, a follow-up with a file, and a critique of the
// user's own draft.

import assert from "node:assert/strict";
import { inspect, journey, open, openForm, press, sees, start, unfoldTurns } from "./harness.js";

await journey(async (page, visitor) => {
  await open(page, "/new");
  await page.getByLabel("The question, claim or task").fill("Should we move to a monorepo?");
  await page.getByLabel("Drop documents").setInputFiles("lease.pdf");
  await sees(page, "lease.pdf");
  await sees(page, "Up to 8 model calls");
  await inspect(page, "new-council");
  await start(page);
  await sees(page, "All agree, some after reading the others");
  await page.getByLabel("Ask a follow-up").waitFor();
  await open(page, page.url());
  const rows = page.locator("#verdict .claims tbody tr");
  assert.deepEqual(await rows.nth(2).locator("td strong").allInnerTexts(), ["unverified", "agrees", "did not say"]);
  await unfoldTurns(page);
  await page.locator("#turn-2 .prose", { hasText: "(not found in the document)" }).waitFor();
  await inspect(page, "council");

  await rows.first().getByRole("link", { name: "six weeks would settle it" }).click();
  await page.waitForFunction(() => String(getSelection()) === "six weeks would settle it");
  assert.ok(await page.evaluate(() => getSelection().anchorNode.parentElement.closest("#quoted")));
  await page.keyboard.press("Escape");

  const other = await visitor();
  await open(other, page.url());
  await page.getByRole("button", { name: "Reply to: The size of the team." }).click();
  assert.match(await page.getByLabel("Ask a follow-up").inputValue(), /The size of the team\./);
  await page.getByLabel("Ask a follow-up").fill("Why <b>six</b>?");
  await page.getByText("Files, models and budget").click();
  await page.getByLabel("A quick reply comes from").selectOption("P1");
  await page.getByRole("button", { name: "Quick reply" }).dblclick();
  await sees(other, "Why <b>six</b>?");
  await sees(other, "Words of Question.");
  await sees(page, "Words of Question.");
  assert.equal(await page.locator(".asked").count(), 1);

  await open(page, page.url());
  await page.getByText("Files, models and budget").click();
  await page.getByLabel("Drop documents").setInputFiles({ name: "v2.txt", mimeType: "text/plain", buffer: Buffer.from("The second version.") });
  await sees(page, "about 5 tokens");
  await page.getByLabel("Ask a follow-up").fill("Are your objections met?");
  await inspect(page, "council-follow-up");
  await press(page, "Ask everyone again");
  await sees(other, "Context: 2 items");
  await page.locator(".exchange", { hasText: "Are your objections met?" }).locator("#verdict").waitFor();
  await page.getByLabel("Ask a follow-up").waitFor();
  await page.goto(page.url().replace(/#.*|$/, "/context?words=rent+is+1450#passage"));
  assert.equal(await page.locator("#passage").innerText(), "Rent is 1450");

  await openForm(page, "/new?mode=critique&topic=A+plan");
  await page.getByLabel("Rounds, at most").fill("1");
  await page.getByText("Start from your own draft").click();
  await page.getByLabel("Or choose its file").setInputFiles({ name: "plan.md", mimeType: "text/plain", buffer: Buffer.from("My own plan.") });
  await start(page);
  await page.locator(".verdict", { hasText: "Words of Critic1." }).waitFor();
  await inspect(page, "objections");
});
