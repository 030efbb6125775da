// Tests the pages for runners and studies, starting from an eval of four questions that has halted
// at its budget.

import assert from "node:assert/strict";
import { inspect, journey, open, press, sees } from "./harness.js";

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

  await page.getByRole("link", { name: "Studies" }).click();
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

  await open(page, "/studies");
  await page.getByText("New eval").click();
  const evaluation = page.getByRole("form", { name: "New eval" });
  await evaluation.getByLabel("Or choose their file").setInputFiles({ name: "questions.csv", mimeType: "text/csv", buffer: Buffer.from("question,answer\r\nTwo and two?,4\r\n") });
  await evaluation.getByRole("button", { name: "Show the cost" }).click();
  await sees(page, /Nothing has started yet. It runs openai.* Up to \d+ model calls/);
  assert.match(await evaluation.getByLabel("Questions with").inputValue(), /Two and two/);

  await page.getByText("New sweep").click();
  const sweep = page.getByRole("form", { name: "New sweep" });
  await sweep.getByLabel("The task").fill("Number 4? <b>");
  await sweep.getByLabel("Or a shell command").fill("grep Answer");
  await sweep.getByRole("button", { name: "Show the cost" }).click();
  await sees(page, "Up to 2 model calls");
  // A change after the cost was shown gets a new cost, and starts nothing.
  await sweep.getByLabel("Trials for each runner").fill("2");
  await press(page, "Start the sweep");
  await sees(page, "Up to 4 model calls");
  await inspect(page, "studies");
  await press(page, "Start the sweep");
  await page.getByRole("link", { name: "passed" }).nth(3).waitFor();
  await inspect(page, "sweep");
  await page.getByText("Delete this study").click();
  await press(page, "Delete it for good");
  await page.waitForURL(/studies$/);
  assert.equal(await page.locator("main .sessions li").count(), 1);
}, { expectedErrors: /status of 400/ });
