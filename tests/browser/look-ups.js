// WEBSITE has pages of prices and terms, and is a search service too. FOLDER is too large for a prompt.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, press, sees, start, unfoldTurns } from "./harness.js";

const { WEBSITE, FOLDER } = process.env;

await journey(async (page) => {
  await open(page, "/new");
  await page.getByLabel("The question").fill("What does the Team plan cost?");
  await page.getByLabel("Search the web").check();
  await sees(page, "can read web pages but cannot search");

  await open(page, "/settings/models");
  await page.getByText("Add a search service").click();
  await page.getByLabel("Address, for SearXNG").fill(WEBSITE);
  await Promise.all([page.waitForEvent("load"), press(page, "Test and use it")]);
  await hydrated(page);
  await sees(page, "The test search worked.");
  await inspect(page, "search-service");

  await open(page, "/new");
  await page.getByLabel("Search the web").uncheck();
  await page.getByLabel("The question").fill(`What does the Team plan cost? See ${WEBSITE}/gone`);
  await press(page, "Read the page");
  await sees(page, "The site answered 404");
  await page.getByLabel("The question").fill(`What does the Team plan cost? See ${WEBSITE}/terms`);
  await press(page, "Read the page");
  await page.getByLabel(`Send ${WEBSITE}/terms`).waitFor();
  await page.getByLabel("Add a folder").setInputFiles(FOLDER);
  await page.getByLabel("Send shop/").waitFor();
  await page.getByLabel("Search the web").check();
  await sees(page, "Search queries go to SearXNG");
  await inspect(page, "look-ups-form");
  await start(page);

  await sees(page, "rest on the models' memory");
  await unfoldTurns(page);
  await inspect(page, "look-ups-answer");
  await page.locator(".footnotes").getByRole("link", { name: /prices/ }).first().click();
  await page.locator("mark", { hasText: "costs 12 EUR a month" }).waitFor();
  await sees(page, "<script>window.hacked = 1</script>");
  assert.equal(await page.evaluate(() => window.hacked), undefined);
  await inspect(page, "saved-page");
}, { expectedErrors: /status of (400|422)/ });
