// Tests reading a finished debate that ran on the demo backend.

import assert from "node:assert/strict";
import { api, inspect, journey, open } from "./harness.js";

await journey(async (page) => {
  const request = { topic: "Should we try a four-day week?", backend: "demo", rounds: 4, contrarian_every: 2 };
  const { id } = await api(page, "sessions?wait=80", request);
  await open(page, `/s/${id}`);
  assert.ok((await page.locator("#verdict").boundingBox()).y < 450);
  await inspect(page, "reading");
  await page.locator(".chart a[href='#turn-4']").first().click();
  await page.waitForURL(/#turn-4$/);
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy turn 4" }).click();
  await page.locator("[data-copied]").waitFor();
  const { turns } = await (await page.request.get(`/api/v1/sessions/${id}`)).json();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), turns[3].text);

  await open(page, "/settings");
  await page.getByLabel("Theme").selectOption("dark");
  await Promise.all([page.waitForNavigation(), page.getByRole("button", { name: "Save", exact: true }).first().click()]);
  assert.match(await (await page.request.get("/")).text(), /<html[^>]* data-theme="dark"/);
});
