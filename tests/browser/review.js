// A pasted diff is reviewed, watched from two tabs, filtered and dismissed. The checks wait for the gate.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { inspect, journey, open, openGate, press, sees, start } from "./harness.js";

await journey(async (page, visitor) => {
  await open(page, "/new?mode=review");
  await page.getByLabel("paste the diff").fill(readFileSync("change.diff", "utf8"));
  await page.getByLabel("Branch").fill("main");
  await inspect(page, "new-review");
  await start(page);
  await page.locator("#finding-1", { hasText: "being checked" }).waitFor();
  await page.locator(".line.added", { hasText: "return int(price * 100)" }).locator("#lines-1").waitFor();
  const other = await visitor();
  await open(other, page.url());
  await inspect(page, "review-live");
  await page.getByLabel("Why finding 1 is dismissed").fill("Half typed");

  await openGate();
  await sees(page, "1 confirmed finding in 1 file");
  await sees(other, "A cent is <b>lost</b>");
  await other.waitForFunction(() => Math.abs(document.querySelector("#findings").getBoundingClientRect().top) < innerHeight / 2);
  await page.keyboard.type(", and on");
  assert.equal(await page.getByLabel("Why finding 1 is dismissed").inputValue(), "Half typed, and on");
  assert.doesNotMatch(await page.innerText("body"), /<finding>|<check>/);
  await inspect(page, "review");
  await page.locator("#finding-3").waitFor({ state: "hidden" });
  await other.goto(`${page.url()}#finding-3`);
  await other.locator("#finding-3").waitFor();
  await page.getByLabel("refuted 1").check();
  await page.locator("#finding-3").waitFor();
  await page.getByLabel("high 1").uncheck();
  await page.locator("#lines-1").waitFor({ state: "hidden" });
  await page.getByLabel("high 1").check();

  await sees(page, "Later reviews of “main” will know");
  await page.getByLabel("Why finding 1 is dismissed").fill("Prices are <i>whole</i>.");
  await page.getByRole("button", { name: "Dismiss" }).dblclick();
  await sees(other, "Prices are <i>whole</i>.");
  await sees(other, "No confirmed findings");

  await open(page, "/new?mode=review");
  await page.getByLabel("Drop documents").setInputFiles("change.diff");
  await sees(page, "change.diff");
  await page.getByLabel("Branch").fill("main");
  await start(page);
  await sees(page, "No confirmed findings in 1 file (1 refuted, 1 dismissed");
  await page.locator("#finding-1", { hasText: "from an earlier review" }).waitFor();

  await press(other, "Restore");
  await sees(other, "1 confirmed finding");
});
