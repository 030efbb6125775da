// Tests the pages for decisions and data retention. bo has two sessions that are 40 days old, and
// ada is an admin.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { hydrated, inspect, journey, open, press, sees } from "./harness.js";

await journey(async (page) => {
  const submit = async (name) => {
    await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name, exact: true }).filter({ visible: true }).click()]);
    await hydrated(page);
  };
  await page.request.post("/sign-in", { form: { name: "ada", password: "correct-horse-battery" } });
  await open(page, "/s/latest");
  const other = await page.context().newPage();
  await page.getByText("Record what you decided").click();
  await page.getByLabel("What you decided").fill("We <b>lease</b>.");
  await page.getByLabel("Look again on").fill("2020-06-01");
  await press(page, "Record it");
  await sees(page, "Look at it again on 2020-06-01.");

  await open(other, "/archive");
  await inspect(other, "archive-due");
  await other.getByRole("link", { name: "1 decision to look at again" }).click();
  await other.locator("main").getByRole("link", { name: "Lease or buy?" }).click();
  await hydrated(other);
  await other.getByText("Record how it turned out").click();
  await other.getByLabel("How it turned out").selectOption("right");
  await other.getByLabel("What happened").fill("We grew.");
  await page.getByLabel("What you decided").fill("We lease for three years.");
  await press(other, "Record it");
  await sees(other, "It turned out right. We grew.");
  await press(page, "Record it");
  await sees(other, "We lease for three years.");
  await sees(page, "It turned out right. We grew.");
  await inspect(page, "decision");
  await other.close();
  await page.getByText("Edit", { exact: true }).click();
  await page.getByLabel("Keep it when").check();
  await Promise.all([page.waitForResponse(/page-data\/file/), press(page, "Save")]);

  await open(page, "/settings/retention");
  await page.getByLabel("Days to keep").fill("30");
  await submit("Preview");
  assert.deepEqual(await page.locator(".confirm a").allInnerTexts(), ["Old and unwanted"]);
  await inspect(page, "retention");
  // A number that was not previewed gets its own preview, and deletes nothing.
  await page.getByLabel("Days to keep").fill("300");
  await submit("Save the rule and delete them");
  await sees(page, "With 300 days, 0 sessions would be deleted now");
  await sees(page, "Sessions are kept for good.");
  await page.getByLabel("Days to keep").fill("30");
  await submit("Preview");
  await submit("Save the rule and delete them");
  await sees(page, "It has deleted 1 session.");
  await submit("Keep sessions for good");

  await open(page, "/settings");
  await page.locator("summary", { hasText: /^bo / }).click();
  await submit("Deactivate");
  await page.locator("summary", { hasText: /^bo / }).click();
  await page.getByRole("link", { name: "Download, hand over or erase" }).click();
  for (const summary of ["Hand them over", "Erase for good"]) await page.getByText(summary).click();
  await sees(page, "has a decision");
  await inspect(page, "erase");
  await submit("Hand over 1 session");
  await sees(page, "Choose who gets the sessions.");
  await page.getByLabel("Give their sessions").selectOption("ada");
  await submit("Hand over 1 session");
  await sees(page, "ada has been given 1 session.");
  await page.getByText("Erase for good").click();
  await submit("Erase bo and 0 sessions");
  await sees(page, "bo is erased");

  await open(page, "/settings");
  await page.getByRole("link", { name: "Audit log" }).click();
  await page.getByLabel("What", { exact: true }).fill("retention");
  await submit("Apply");
  assert.equal(await page.locator(".audit li").count(), 3);
  await inspect(page, "audit");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByRole("link", { name: "Export as CSV" }).click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /ada,turned retention off.*\n.*removed a session for good.*\n.*ada,set retention to 30 days/);
}, { expectedErrors: /status of (409|422)/ });
