// Uses the pages with the keyboard alone: a session from its question to the trash, and then every
// control of every page.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, sees } from "./harness.js";

const MAX_STOPS = 250;
const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

async function tabTo(page, locator) {
  const target = await locator.elementHandle();
  for (let stop = 0; stop < MAX_STOPS; stop++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${locator}`);
}

async function activate(page, locator) {
  await tabTo(page, locator);
  await page.keyboard.press("Enter");
}

// Tabs through the page with its sections open, and returns the controls whose focus cannot be seen.
async function unseenStops(page) {
  await page.evaluate(() => document.querySelectorAll("main details:not([name])").forEach((section) => (section.open = true)));
  await page.locator(".skip").focus();
  const unseen = [];
  for (let stop = 0; stop < MAX_STOPS; stop++) {
    await page.keyboard.press("Tab");
    const fault = await page.evaluate(() => {
      const focused = document.activeElement;
      if (focused === document.body || focused.matches(".skip")) return "end";
      const { top, bottom } = focused.getBoundingClientRect();
      const hasRing = [focused, focused.closest("label"), focused.closest(".composer")].some((it) => it && getComputedStyle(it).outlineStyle !== "none");
      // The button inside a date field draws its own ring.
      return (bottom > 0 && top < innerHeight && (hasRing || focused.matches("[type=date], [type=month]"))) || focused.outerHTML.slice(0, 120);
    });
    if (fault === "end") return unseen;
    if (fault !== true) unseen.push(fault);
  }
  return ["Tab never leaves the page"];
}

await journey(async (page) => {
  const button = (name) => page.getByRole("button", { name, exact: true });
  await open(page, "/new?demo=1&mode=debate");
  await page.keyboard.press("Control+a");
  await page.keyboard.type("We are twelve people with four services, and our releases block each other. ".repeat(3));
  await page.getByLabel("Drop documents").setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: Buffer.from(PIXEL, "base64") });
  await activate(page, page.locator(".documents summary"));
  await page.waitForFunction(() => document.querySelector(".documents img").naturalWidth > 0);
  await tabTo(page, page.getByLabel("Send dot.png"));
  await page.keyboard.press("Space");
  await activate(page, button("Start"));
  await sees(page, "Ended at the round limit.");
  await hydrated(page);
  const session = page.url();
  await inspect(page, "long-question");
  await activate(page, page.locator("#verdict .claims a").first());
  await page.locator("#quoted:focus").waitFor();
  await page.keyboard.press("Escape");
  await tabTo(page, page.getByLabel("Ask a follow-up"));
  await page.keyboard.type("Why?");
  await page.keyboard.press("Control+Enter");
  await page.locator(".verdict.quick").waitFor();

  const settings = ["", "/models", "/webhooks", "/code-hosts", "/retention?days=1", "/dismissals", "/audit"].map((path) => `/settings${path}`);
  for (const path of ["/", session, `${session}/fork`, "/archive", "/activity", "/runners", "/studies", ...settings]) {
    await open(page, path);
    assert.deepEqual(await unseenStops(page), [], path);
  }

  await open(page, session);
  await activate(page, page.getByText("Edit", { exact: true }));
  await activate(page, button("Move to the trash"));
  await activate(page, page.getByRole("link", { name: "Trash", exact: true }));
  await activate(page, page.getByText("Empty the trash"));
  await activate(page, button("Remove 1 session for good"));
  await sees(page, "Removed 1 session for good.");
});
