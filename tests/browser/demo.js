// Tests the demo as a new user meets it, on a machine with no model. With SCREENSHOTS set, this script
// also takes the README's picture.

import { inspect, journey, open, sees, start } from "./harness.js";

const LABEL = "It replays model-written replies";

await journey(async (page, visitor) => {
  await open(page, "/");
  await page.getByRole("link", { name: "Try the demo" }).click();
  await sees(page, LABEL);
  await page.locator(".seats:not(.outdated) .chip", { hasText: "demo" }).first().waitFor();
  await inspect(page, "demo-form");
  await start(page);
  await page.locator(".heading .status.completed").waitFor();
  for (const text of [LABEL, "Where the models disagree"]) await page.locator("#verdict").getByText(text).waitFor();
  await inspect(page, "demo");

  if (!process.env.SCREENSHOTS) return;
  const camera = await visitor({ viewport: { width: 1200, height: 760 }, deviceScaleFactor: 1.5 });
  await open(camera, page.url());
  await camera.screenshot({ path: `${process.env.SCREENSHOTS}/answer.png` });
});
