// Tests steering a debate. Seat B stops in the middle of its first turn until the gate is opened,
// and has no credit in round 2.

import assert from "node:assert/strict";
import { inspect, journey, open, openGate, press, sees, start, unfoldTurns } from "./harness.js";

await journey(async (page) => {
  await open(page, "/new?mode=debate");
  await page.getByLabel("The question, claim or task").fill("Trunk or branches?");
  await start(page);
  await sees(page, "Before the gate.");
  const box = page.getByRole("region", { name: "Steering" }).locator("textarea");
  await box.fill("Mind the <i>budget</i>.");
  await press(page, "Send note");
  await page.locator(".note", { hasText: "Mind the <i>budget</i>." }).waitFor();
  await page.waitForFunction(() => document.querySelector(".controls textarea").value === "");
  await press(page, "Pause");
  await sees(page, "Pausing when");
  await openGate();
  await sees(page, "Paused.");

  const activity = await page.context().newPage();
  await open(activity, "/activity");
  await sees(activity, "Trunk or branches?");
  await inspect(activity, "activity");
  await activity.close();

  assert.deepEqual(await page.locator(".rows > :is(.turn, .note)").evaluateAll((rows) => rows.map((it) => it.id)), ["turn-1", "turn-2", ""]);
  await page.getByText("Change models, judge or budget").click();
  assert.ok(await box.evaluate((element) => element.getBoundingClientRect().bottom < innerHeight));
  await page.getByLabel("Budget in US dollars").fill("$90");
  await press(page, "Stop");
  await sees(page, "Stopped.");
  assert.equal(await page.getByLabel("Budget in US dollars").inputValue(), "$90");
  await press(page, "Resume");
  await page.locator(".controls", { hasText: "Add credit" }).waitFor();
  await page.locator(".heading .halt", { hasText: "Add credit" }).waitFor();
  await inspect(page, "failed");
  await page.getByLabel("B", { exact: true }).fill("nope");
  await press(page, "Resume");
  await sees(page, "There is no backend");
  await page.getByLabel("B", { exact: true }).fill("demo");
  await press(page, "Wrap up with an answer");
  await sees(page, "Wrapped up early.");

  await box.fill("What about cost?");
  await press(page, "Ask everyone again");
  await sees(page, "Ended at the round limit.");
  assert.equal(await page.locator(".verdict").count(), 2);

  const original = page.url();
  await unfoldTurns(page);
  await page.locator("#turn-1").getByRole("link", { name: "Fork here" }).click();
  await page.getByLabel("A note that the seats see next").fill("Start over.");
  await page.getByLabel("More rounds").fill("1");
  await page.getByLabel("B", { exact: true }).fill("demo");
  await inspect(page, "fork");
  await press(page, "Fork");
  await sees(page, "Forked from");
  assert.notEqual(page.url(), original);
  await sees(page, "Ended at the round limit.");
  await page.getByRole("link", { name: "Read them side by side" }).click();
  await sees(page, "the same up to turn 1");
  await inspect(page, "compare");

  await open(page, original);
  await page.locator("#recent").getByText("fork", { exact: true }).waitFor();
  await sees(page, "turn 4");
  await page.getByText("1 fork").click();
  const comparison = await page.getByRole("link", { name: "Compare" }).getAttribute("href");
  await page.getByText("Files, models and budget").click();
  await page.getByLabel("Judge", { exact: true }).fill("demo");
  await press(page, "Write the answer again");
  await page.locator("#verdict > header", { hasText: "demo" }).waitFor();
  await page.goto("/archive");
  await sees(page, "debate, forked");
  await page.request.delete(`/api/v1/sessions/${original.split("/").pop()}`);
  assert.match(await (await page.request.get(comparison)).text(), /The original is in the trash/);
}, { expectedErrors: /status of 400/ });
