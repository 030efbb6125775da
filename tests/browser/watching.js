// Tests watching a debate of 200 turns. The last turn stops half way until the gate is opened.

import assert from "node:assert/strict";
import { api, journey, open, openGate, press, sees } from "./harness.js";

await journey(async (page) => {
  await page.addInitScript(() => {
    window.notices = [];
    window.Notification = class {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(text) {
        window.notices.push(text);
      }
    };
  });
  const { id } = await api(page, "sessions", { topic: "The long one", backend: "openai", rounds: 100, verdict: false });
  while ((await (await page.request.get(`/api/v1/sessions/${id}?wait=1`)).json()).turns.length < 150);
  await open(page, `/s/${id}`);
  await sees(page, "Before the gate.");
  const atEnd = () => document.documentElement.scrollHeight - scrollY - innerHeight < 60;
  await page.waitForFunction(atEnd);
  assert.match(await page.title(), /^\(100\/100\) The long one/);
  await page.locator(".doing", { hasText: /writing · \d/i }).waitFor();
  await press(page, "Notify me");

  await page.locator(".turn.open .prose p").evaluate((text) => getSelection().setBaseAndExtent(text.firstChild, 0, text.firstChild, 6));
  await page.evaluate(() => scrollBy(0, -400));
  await sees(page, "Jump to the latest");
  const place = await page.evaluate(() => {
    window.changes = 0;
    const observer = new MutationObserver((records) => (window.changes += records.length));
    document.querySelectorAll(".turn:not(.open)").forEach((turn) => observer.observe(turn, { subtree: true, childList: true, characterData: true }));
    return scrollY;
  });
  await openGate();
  await page.request.get(`/api/v1/sessions/${id}?wait=80`);
  await sees(page, "After the gate.");
  assert.deepEqual(await page.evaluate(() => [String(getSelection()), scrollY, window.changes]), ["Before", place, 0]);

  await page.evaluate(() => getSelection().removeAllRanges());
  await page.locator("#turn-200").waitFor();
  await page.waitForFunction(() => document.title.startsWith("Done: The long one"));
  assert.deepEqual(await page.evaluate(() => window.notices), ["Done: The long one"]);
  assert.match(await page.textContent("#announcer"), /^B has finished turn 200/);
});
