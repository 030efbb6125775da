// A PDF with a scanned page is given to seats that cannot see images, with and without JavaScript.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, press, sees, start, unfoldOptions } from "./harness.js";

async function fill(page) {
  await page.getByLabel("The question, claim or task").fill("Should we sign?");
  await unfoldOptions(page);
  await page.getByLabel("Rounds, at most").fill("1");
  await page.getByLabel("Drop documents").setInputFiles("lease.pdf");
}

await journey(async (page, visitor) => {
  await open(page, "/new?mode=debate");
  await fill(page);
  await sees(page, "Page 2 could not be read as text");
  await sees(page, /1 image, about [\d,]+ tokens/);
  await page.getByLabel("Drop documents").setInputFiles({ name: "old.txt", mimeType: "text/plain", buffer: Buffer.from("Withdrawn") });
  await page.getByLabel("Send old.txt").click();
  await press(page, "Start");
  await sees(page, "will not see the images");
  await hydrated(page);
  await inspect(page, "new-warned");
  await start(page);
  await sees(page, "Ended at the round limit.");
  await sees(page, "Context: 1 item, not all of it read");
  await inspect(page, "context-listed");
  await page.getByRole("link", { name: "lease.pdf" }).click();
  await sees(page, "[Page 1]");
  await page.waitForFunction(() => document.querySelector("img").naturalWidth > 0);
  await inspect(page, "context");

  const plain = await visitor({ javaScriptEnabled: false });
  await plain.goto("/new?mode=debate");
  await fill(plain);
  await press(plain, "Start");
  await sees(plain, "lease.pdf: Page 2 could not be read as text");
  await press(plain, "Start");
  await plain.waitForURL(/\/s\//);
  const session = await (await page.request.get("/api/v1/sessions/latest?wait=60")).json();
  assert.equal(session.status, "completed");
});
