// Tests the pages for runners and studies, starting from an eval of four questions that has halted
// at its budget.

import assert from "node:assert/strict";
import { api, inspect, journey, open, press, sees } from "./harness.js";

await journey(async (page) => {
  await open(page, "/runners");
  await page.getByLabel("Models").fill("../up");
  await press(page, "Add");
  await sees(page, "is not a model's name");
  await page.getByLabel("Models").fill("anthropic.claude-v2:1 opnai:large");
  await press(page, "Add");
  await sees(page, 'There is no backend "opnai"');
  await page.getByLabel("Link for claude").uncheck();
  await page.getByLabel("Models").fill("openai:large, openai:small demo");
  await page.getByLabel("Effort").selectOption("high");
  await press(page, "Add");
  await sees(page, "effort high");
  assert.doesNotMatch(await page.innerText(".callout.good"), /linked/);
  await page.locator("summary", { hasText: "demo" }).click();
  await inspect(page, "runners");
  await page.locator("details[open]").getByRole("button").click();
  await sees(page, "removed");
  await page.locator("summary", { hasText: "demo" }).waitFor({ state: "detached" });
  assert.equal(await page.locator("details[open]").count(), 0);

  await page.getByRole("link", { name: "4 questions, 2 seats, 2 rounds" }).click();
  await sees(page, "The budget is spent");
  assert.doesNotMatch(await page.innerText("main"), /--max/);
  await page.getByLabel("New token limit").fill("1000000");
  await press(page, "Resume");
  await sees(page, /^openai.* 20 of 20 trials done · \d+ calls made, \d+ planned/);
  assert.equal(await page.locator(".plot circle").count(), 5);
  await inspect(page, "eval");
  await page.getByRole("link", { name: "unreadable" }).last().click();
  await sees(page, "I would rather not say");
  await inspect(page, "vote");
  await page.getByRole("link", { name: "Back to its study" }).click();
  await sees(page, "within the noise");

  const { id } = await api(page, "sweeps?wait=80", { task: "Number 4? <b>", repeat: 2, check: "grep Answer" });
  await open(page, `/studies/${id}`);
  assert.equal(await page.getByRole("link", { name: "passed" }).count(), 4);
  await inspect(page, "sweep");
  await page.getByText("Delete this study").click();
  await press(page, "Delete it for good");
  await page.waitForURL(/runners/);
  assert.equal(await page.locator("main .sessions li").count(), 1);
}, { expectedErrors: /status of 400/ });
