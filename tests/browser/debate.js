// Claude Code debates Codex. B stops in the middle of its first turn until the gate is opened.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, openGate, sees, start, unfoldTurns } from "./harness.js";

await journey(async (page) => {
  await open(page, "/");
  await inspect(page, "welcome");
  await page.getByLabel("The question, claim or task").fill("Should we move to a <b>monorepo</b>?");
  await page.getByRole("radio", { name: /Debate/ }).check();
  await page.getByRole("button", { name: "B codex" }).click();
  await page.getByLabel("Rounds, at most").fill("2");
  await inspect(page, "new");
  await start(page);

  const draft = (tab) => tab.locator(".turn.open .prose").filter({ hasText: "Before the gate." });
  await draft(page).waitFor();
  await inspect(page, "debate-live");
  await page.reload();
  await hydrated(page);
  assert.equal(await draft(page).innerText(), "Before the gate.");
  // With no timer left, only the session's own end can change the sidebar.
  await page.evaluate(() => {
    for (let timer = setInterval(() => {}); timer > 0; timer--) clearInterval(timer);
  });
  await page.mouse.move(800, 400);
  await page.locator("#recent .status.running").waitFor();

  // Open a second tab, whose connection is cut during the rest of the debate.
  const second = await page.context().newPage();
  let connection;
  let isCut = false;
  await second.routeWebSocket(/live/, (socket) => {
    connection = socket;
    if (isCut) socket.close();
    else socket.connectToServer();
  });
  await second.route(/live/, (events) => (isCut ? events.fulfill({ status: 204 }) : events.continue()));
  await open(second, page.url());
  assert.equal(await draft(second).innerText(), "Before the gate.");
  while (!connection) await second.waitForTimeout(50);
  isCut = true;
  await connection.close();
  await sees(second, "The connection is lost");

  await openGate();
  await sees(page, "Ended at the round limit.");
  await page.locator("#recent .status.running").waitFor({ state: "detached" });
  isCut = false;
  await sees(second, "Ended at the round limit.");
  const turns = async (tab) => {
    // The Copy buttons are hidden until the page is hydrated.
    await hydrated(tab);
    await unfoldTurns(tab);
    return tab.locator(".turn").allInnerTexts();
  };
  const watched = await turns(page);
  assert.equal(watched.length, 4);
  assert.match(watched[1], /\nBefore the gate\. After the gate\.\n/);
  assert.deepEqual(await turns(second), watched);
  await second.close();

  await page.getByRole("link", { name: "New session" }).click();
  await sees(page, "What are you deciding?");
  await inspect(page, "home");
  await page.getByRole("link", { name: "Should we move to a <b>monorepo</b>?" }).click();
  await sees(page, "Ended at the round limit.");
  assert.deepEqual(await turns(page), watched);
  await open(page, page.url());
  assert.deepEqual(await turns(page), watched);

  const first = page.locator("#turn-1");
  assert.equal(await first.locator("strong").innerText(), "one");
  assert.equal(await first.locator("pre .hl-keyword").first().innerText(), "return");
  assert.match(await first.innerText(), /<\/script><script>window.hacked/);
  assert.equal(await page.locator("main img").count(), 0);
  assert.equal(await page.evaluate(() => window.hacked), undefined);

  await sees(page, "quotation not found");
  await page.locator(".verdict").getByRole("link", { name: "(B), turn 2" }).click();
  await page.getByRole("link", { name: "Go to this turn" }).click();
  await page.waitForURL(/#turn-2$/);
  await inspect(page, "debate-done");
  // The second tab's connection may be cut before the server has accepted it.
}, { expectedErrors: /WebSocket is closed before the connection is established/ });
