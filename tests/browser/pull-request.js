// PULL_REQUEST is on a mock GitLab, for which TOKEN is the right token. The server has none yet.

import assert from "node:assert/strict";
import { hydrated, inspect, journey, open, press, sees, start } from "./harness.js";

const { PULL_REQUEST, TOKEN } = process.env;

await journey(async (page) => {
  const submit = (name) => Promise.all([page.waitForEvent("load"), press(page, name)]);

  await open(page, "/new?mode=review");
  await page.getByLabel("A pull request's address").fill(PULL_REQUEST);
  await submit("Start");
  await sees(page, "an admin adds a token under Settings, Code hosts");
  assert.equal(await page.getByLabel("A pull request's address").inputValue(), PULL_REQUEST);

  const settings = await page.context().newPage();
  await settings.goto("/settings/code-hosts");
  await settings.getByLabel("Kind").selectOption("gitlab");
  await settings.getByLabel("Address").fill(new URL(PULL_REQUEST).origin);
  await settings.getByLabel("Repositories").fill("shop/api, tools/*");
  for (const [token, outcome] of [["a-wrong-token", "Check that the token is whole"], [TOKEN, "Reviews are posted as bot."]]) {
    await settings.getByLabel("Token").fill(token);
    await Promise.all([settings.waitForEvent("load"), press(settings, "Test and save")]);
    await sees(settings, outcome);
    assert.ok(!(await settings.content()).includes(token));
  }
  await inspect(settings, "code-hosts");
  await settings.close();

  await hydrated(page);
  await inspect(page, "pull-request-form");
  await start(page);
  await sees(page, "4 confirmed findings");
  await inspect(page, "pull-request-review");
  await page.getByRole("link", { name: "Preview and post" }).click();
  await sees(page, "3 new comments on lines of the diff");
  await inspect(page, "pull-request-preview");

  const secondTab = await page.context().newPage();
  await secondTab.goto(page.url());
  await submit("Post as bot");
  await sees(page, "Posted the summary and 3 new comments.");
  await Promise.all([secondTab.waitForEvent("load"), press(secondTab, "Post as bot")]);
  await sees(secondTab, "Posted the summary and 0 new comments.");
}, { expectedErrors: /status of 422/ });
