// Tests "Answer now" on a session whose third model never finishes, with a second tab open.

import assert from "node:assert/strict";
import { api, inspect, journey, open, press, sees } from "./harness.js";

await journey(async (page) => {
  const { id } = await api(page, "sessions", { mode: "ask", topic: "X", seats: ["openai:gpt", "openai:qwen", "openai:slow"] });
  const other = await page.context().newPage();
  for (const tab of [other, page]) {
    await open(tab, `/s/${id}`);
    await sees(tab, "Waiting for slow.");
  }
  await sees(page, "Before the gate");
  await inspect(page, "answer-now");
  await press(page, "Answer now");
  for (const tab of [page, other]) {
    await sees(tab, "slow was missing from round 1.");
    assert.equal(await tab.getByRole("button", { name: "Answer now" }).count(), 0);
  }
  await inspect(page, "answered-now");
});
