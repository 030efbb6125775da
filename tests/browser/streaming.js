// Tests streamed Markdown. Seat A writes a long reply. Seat B, which is last, stops half way
// through its reply until the gate is opened.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { api, inspect, journey, open, openGate, press, sees, unfoldTurns } from "./harness.js";

const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());
const top = async (locator) => (await locator.boundingBox()).y;

async function watch(page, other) {
  const words = page.locator(".turn.open .prose");
  await words.locator("strong", { hasText: "half bold" }).waitFor();
  assert.doesNotMatch(await words.innerText(), /[*`#]/);
  assert.equal(await words.locator("li").count(), 2);
  await page.waitForFunction(() => {
    const { bottom } = document.querySelector(".turn.open .prose").getBoundingClientRect();
    return bottom > 0 && bottom < document.querySelector(".controls").getBoundingClientRect().top;
  });
  await page.getByLabel("No seat has a turn left").fill("Too late.");
  await press(page, "Send note");
  await page.locator(".note .unread").waitFor();

  await open(other, page.url());
  assert.equal(await other.locator(".turn.open .prose").innerHTML(), await words.innerHTML());
  await inspect(other, "streaming");
  await other.locator(".turn.open li").first().selectText();

  await other.evaluate(() => scrollTo(0, 300));
  const before = await top(other.locator(".turn.open li").first());
  await page.mouse.wheel(0, -2000);
  await press(page, "Jump to the latest");
  await openGate();
  await sees(page, "Ended at the round limit.");
  await page.waitForFunction(() => {
    const { top } = document.querySelector("#verdict").getBoundingClientRect();
    return top >= 0 && top < innerHeight && !document.querySelector(".working[open]");
  });
  // Selected text keeps its contents and position, and does not stop the page from updating.
  await sees(other, "Ended at the round limit.");
  const after = await other.evaluate(() => getSelection().getRangeAt(0).getBoundingClientRect().top);
  assert.ok(Math.abs(after - before) < 30, `it moved from ${before} to ${after}`);
  assert.equal(await other.locator(".doing").count(), 0);
  assert.equal(await other.evaluate(() => String(getSelection()).trim()), "The build is slow");
}

async function read(page) {
  await open(page, page.url());
  await unfoldTurns(page);
  await page.locator("#turn-1").getByRole("button", { name: "Copy the code" }).click();
  assert.equal(await clipboard(page), "cargo build --timings\n");
  await press(page, "Copy turn 2");
  assert.match(await clipboard(page), /^## My view\n\n1\. The build is slow/);
  await press(page, "Copy the answer");
  assert.match(await clipboard(page), /^Move, \*\*in steps\*\*\.\[1\]\n.*Cost\..*the last words of all/s);
  const start = (text) => page.locator("#turn-1 p", { hasText: text }).evaluate((it) => {
    const range = new Range();
    range.selectNodeContents(it);
    return range.getBoundingClientRect().left - it.getBoundingClientRect().left;
  });
  assert.deepEqual([(await start("שלום")) > 100, await start("Paragraph 1.")], [true, 0]);

  const link = page.locator("#verdict").getByRole("link", { name: "(A), turn 1" });
  await link.scrollIntoViewIfNeeded();
  const place = await top(link);
  await link.click();
  const words = await page.evaluate(() => [String(getSelection()), getSelection().getRangeAt(0).getBoundingClientRect().toJSON()]);
  assert.equal(words[0], "the last words of all");
  const verdict = await page.locator("#verdict").boundingBox();
  assert.ok(words[1].top > 0 && words[1].bottom < 900 && words[1].left > verdict.x + verdict.width && verdict.x >= 0);
  assert.equal(await top(link), place);
  await inspect(page, "passage");
  await page.keyboard.press("Escape");
  await page.locator("#quoted").waitFor({ state: "hidden" });

  await page.evaluate(() => scrollTo(0, 1500));
  await page.getByRole("link", { name: "Archive", exact: true }).click();
  await page.waitForURL(/archive/);
  await page.goBack();
  await page.waitForFunction(() => scrollY === 1500);
}

async function forward(page, reader) {
  await open(page, page.url());
  await page.getByText("Forward", { exact: true }).click();
  await press(page, "Copy it as text");
  await page.locator(".forward [data-copied]").waitFor();
  assert.match(await clipboard(page), /Should we move\?.*Move, \*\*in steps.*Cost/s);
  await page.evaluate(() => (window.print = () => {}));
  await press(page, "Print it");
  await page.emulateMedia({ media: "print" });
  assert.deepEqual(await Promise.all(["#verdict", "#turn-1", ".masthead"].map((it) => page.isVisible(it))), [true, false, false]);
  await page.emulateMedia({ media: "screen" });
  await inspect(page, "forward");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Save it as a brief" }).click()]);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".forward[open]").count(), 0);

  const path = `${process.env.HOME}/brief.html`;
  await download.saveAs(path);
  assert.doesNotMatch(readFileSync(path, "utf8"), /Paragraph/);
  await reader.goto(`file://${path}`);
  await sees(reader, "Still disputed");
  await inspect(reader, "brief");
  assert.equal((await reader.pdf({ format: "A4" })).toString("latin1").match(/\/Type \/Page\b/g).length, 1);
}

await journey(async (page, visitor) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const { id } = await api(page, "sessions", { topic: "Should we move?", backend: "openai", rounds: 1 });
  await open(page, `/s/${id}`);
  const other = await visitor();
  await watch(page, other);
  await read(page);
  await forward(page, other);
});
