// Tests the pages through nginx, at OTHER_SITE. Under a sub-path nginx has the manual's settings,
// and otherwise its defaults.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { hydrated, journey, open, openForm, openGate, press, sees, start, unfoldTurns } from "./harness.js";

const { OTHER_SITE: root, WELCOME } = process.env;
const hasSample = root.includes("modelrunner");

async function staysUnderRoot(page) {
  const addresses = await page.locator("a[href], form[action], link[href]").evaluateAll((all) => all.map((it) => it.getAttribute("href") ?? it.getAttribute("action")));
  assert.deepEqual(addresses.filter((address) => address.startsWith("/") && !address.startsWith(new URL(root).pathname)), [], page.url());
}

await journey(async (page, visitor) => {
  await open(page, WELCOME);
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("Password").fill("correct-horse-battery");
  await press(page, "Continue");
  await page.waitForURL(root);

  await openForm(page, `${root}new?topic=Behind+a+proxy&preset=Quick+second+opinion`);
  const padded = `<html><script>${"/* padding */".repeat(100_000)}</script><body><p>We are twelve.</p></body></html>`;
  await page.getByLabel("Add files").setInputFiles({ name: "big.html", mimeType: "text/html", buffer: Buffer.from(padded) });
  await (hasSample ? page.locator(".documents li").waitFor() : sees(page, "client_max_body_size"));
  const sockets = [];
  page.on("websocket", (socket) => socket.on("framereceived", () => sockets.push(socket)));
  await start(page);
  await sees(page, "Before the gate.");
  await page.getByText("Share", { exact: true }).click();
  await press(page, "Make a link");
  const guest = await visitor();
  await open(guest, await page.innerText(".link code"));
  await openGate();
  for (const reader of [page, guest]) {
    await sees(reader, "Ended at the round limit.");
    await reader.locator("#turn-2", { hasText: "After the gate." }).waitFor({ state: "attached" });
    await staysUnderRoot(reader);
  }
  assert.equal(sockets.length > 0, hasSample);
  await press(page, "Revoke");
  await sees(guest, "This link does not lead anywhere");

  await page.getByText("Export", { exact: true }).click();
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Markdown" }).click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /^# Behind a proxy/);
  await unfoldTurns(page);
  await page.locator("#turn-1").getByRole("link", { name: "Fork here" }).click();
  await hydrated(page);
  await staysUnderRoot(page);
  await press(page, "Fork");
  await sees(page, "Forked from");
  await page.locator("#recent a", { hasText: "fork" }).waitFor();
  const fork = page.url();
  await sees(page, "Ended at the round limit.");

  const plain = await visitor({ javaScriptEnabled: false, storageState: await page.context().storageState() });
  await plain.goto(fork);
  await press(plain, "Star");
  await plain.locator("[aria-pressed=true]").waitFor();
  const settings = ["", "/models", "/webhooks", "/retention?days=1", "/audit"].map((it) => `settings${it}`);
  for (const path of ["", "archive", "archive?trash=true", "activity", "runners", "api/v1/docs", ...settings, fork, `${fork}/compare`]) {
    assert.ok((await plain.goto(new URL(path, root).href)).ok(), path);
    await staysUnderRoot(plain);
  }

  await open(page, `${root}settings`);
  await press(page, "Sign out");
  await page.waitForURL(`${root}sign-in`);
  await open(page, fork);
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("Password").fill("correct-horse-battery");
  await press(page, "Sign in");
  await page.waitForURL(fork);
}, { expectedErrors: hasSample ? /status of 40[14]/ : /WebSocket connection|status of 4(01|04|13)/ });
