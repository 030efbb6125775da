// Tests a realistic council and review.
import assert from "node:assert/strict";
import { api, inspect, journey, open, sees } from "./harness.js";

const seats = ["scripted:one", "scripted:two", "scripted:three"];

await journey(async (page) => {
  const review = await api(page, "sessions?wait=80", { mode: "review", seats: seats.slice(0, 2), diff: [{ text: process.env.DIFF }] });
  const council = await api(page, "sessions?wait=80", { mode: "council", topic: "Should we renew the office lease for five years?", seats });

  await open(page, `/s/${council.id}`);
  const parts = await page.locator("#verdict > h3").allInnerTexts();
  assert.deepEqual(parts, ["Where the models disagree", "Who agrees with what", "Quotations"]);
  assert.equal(await page.locator(".unchecked, .unfound").count(), 0);
  assert.ok(await page.evaluate(() => document.fonts.ready.then((fonts) => [...fonts].some((it) => it.family === "Inter" && it.status === "loaded"))));
  await inspect(page, "showcase-council");
  await page.getByRole("link", { name: "a six-figure sum" }).click();
  await inspect(page, "showcase-passage");
  await open(page, `/s/${review.id}`);
  await sees(page, "2 confirmed findings");
  await inspect(page, "showcase-review");
});
