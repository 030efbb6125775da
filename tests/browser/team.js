// Two people and a guest watch one debate. B stops in its first turn until the gate is opened.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, openGate, press, sees, start, unfoldTurns } from "./harness.js";

async function identify(page, name, button) {
  await hydrated(page);
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill("correct-horse-battery");
  await press(page, button);
  await page.getByRole("link", { name: "Archive", exact: true }).waitFor();
  await hydrated(page);
}

await journey(async (ada, visitor) => {
  await open(ada, "/settings");
  await press(ada, "Make the first admin");
  await open(ada, await ada.innerText("#secret"));
  await inspect(ada, "first-admin");
  await identify(ada, "ada", "Continue");
  await open(ada, "/settings");
  await press(ada, "Make an invitation link");
  const bo = await visitor();
  await open(bo, await ada.innerText("#secret"));
  await identify(bo, "bo", "Continue");
  await bo.getByLabel("The question, claim or task").fill("A private thought");
  await open(bo, "/settings");
  await press(bo, "Sign out");
  await sees(bo, "lost your password");
  // The next person to use the tab does not get the draft.
  await identify(bo, "ada", "Sign in");
  assert.equal(await bo.getByLabel("The question, claim or task").inputValue(), "");
  await open(bo, "/settings");
  await press(bo, "Sign out");
  await sees(bo, "lost your password");

  await open(ada, "/new?topic=Hire+or+outsource%3F&preset=Quick+second+opinion");
  await start(ada);
  await open(bo, `${ada.url()}#round-1`);
  await inspect(bo, "sign-in");
  await identify(bo, "bo", "Sign in");
  assert.equal(bo.url(), `${ada.url()}#round-1`);
  assert.equal(await bo.getByRole("button", { name: "Stop" }).count(), 0);

  await sees(ada, "Before the gate.");
  await ada.getByText("Share", { exact: true }).click();
  await ada.getByRole("button", { name: "Make a link" }).dblclick();
  const guest = await visitor();
  await open(guest, await ada.innerText(".link code"));
  await sees(ada, "nobody else can open a link to it");
  await inspect(ada, "share");
  const everyone = [ada, bo, guest];
  for (const page of everyone) await sees(page, "Before the gate.");
  await ada.locator(".controls textarea").fill("We have no budget.");
  await ada.keyboard.press("Control+Enter");
  for (const page of everyone) await sees(page, "We have no budget.");
  await openGate();
  for (const page of everyone) {
    await sees(page, "Ended at the round limit.");
    await unfoldTurns(page);
    assert.deepEqual(await page.locator(".turn .prose").allInnerTexts(), ["Words of A1.", "Before the gate. After the gate."]);
  }

  await bo.locator("#turn-2").getByRole("link", { name: "Comment" }).click();
  await bo.getByLabel("A comment on turn 2").fill("I <em>doubt</em> this.");
  await press(bo, "Post");
  await sees(ada, "I <em>doubt</em> this.");
  // Scroll to the top, or the sticky outline may cover a link.
  await bo.evaluate(() => scrollTo(0, 0));
  await inspect(bo, "comment");
  await bo.getByLabel("A comment on turn 2").fill("Half typed");
  await press(bo, "Delete the comment");
  await sees(bo, "You have deleted a comment.");
  await ada.getByText("I <em>doubt</em> this.").waitFor({ state: "detached" });
  assert.equal(await bo.getByLabel("A comment on turn 2").inputValue(), "Half typed");
  await inspect(guest, "shared");
  assert.equal(await ada.locator(".link code").count(), 1);
  await ada.getByText("Share", { exact: true }).click();
  await press(ada, "Revoke");
  await sees(guest, "This link does not lead anywhere");
  await inspect(guest, "not-found");

  await open(ada, "/settings");
  await ada.getByLabel("What it is for").fill("My laptop");
  await press(ada, "Make a token");
  await ada.locator("summary", { hasText: "bo" }).click();
  await inspect(ada, "settings");
  await ada.locator("details[open]").getByRole("button", { name: "Deactivate" }).click();
  await bo.waitForURL(/sign-in/);
}, { expectedErrors: /status of 40[14]/ });
