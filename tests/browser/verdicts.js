// Tests how verdicts are shown. The judge quotes seat A, the context and a spliced sentence, and
// answers a follow-up in German.

import assert from "node:assert/strict";
import { api, inspect, journey, open, press, sees } from "./harness.js";

await journey(async (page) => {
  const context = [{ name: "lease.txt", text: "The rent rises every spring." }];
  const { id } = await api(page, "sessions?wait=80", { topic: "Should we stay?", backend: "openai", rounds: 1, context });
  await open(page, `/s/${id}`);
  const quote = page.locator("#verdict .quote").first();
  assert.equal(await quote.locator("q").innerText(), "Nobody thinks the roof is sound.");
  assert.equal(await quote.locator("mark").innerText(), "the roof is sound");
  await page.locator(".unfound", { hasText: "not found as one unbroken passage" }).waitFor();
  assert.equal(await page.locator(".asked").count(), 0);
  await inspect(page, "quotations");
  await page.getByRole("link", { name: "Build on it" }).click();
  await sees(page, "With 1 earlier session as context.");
  await inspect(page, "build-on-it");
  await open(page, `/s/${id}`);

  await page.getByRole("region", { name: "Steering" }).locator("textarea").fill("Wann ziehen wir <b>um</b>?");
  await press(page, "Ask everyone again");
  await sees(page, "Im Mai.");
  for (const again of [false, true]) {
    if (again) await open(page, `/s/${id}`);
    assert.equal(await page.innerText(".asked"), "Wann ziehen wir <b>um</b>?");
    assert.equal(await page.innerText("#verdict h3"), "Einigkeit");
    assert.match(await page.innerText("main"), /Should we stay\?.*Leave\..*Wann ziehen wir.*Im Mai\./s);
  }
  await inspect(page, "follow-up");
});
