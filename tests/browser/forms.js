// Tests forms that are stale or are sent twice. LIVE says whether the pages get their WebAssembly.
// ada and bo are admins. Seat B stops in the middle of its first turn until the gate is opened.

import assert from "node:assert/strict";
import { api, hydrated, inspect, journey, openGate, press, sees, unfoldOptions } from "./harness.js";

const isLive = process.env.LIVE === "true";
const look = (page, name) => inspect(page, `${name}-${isLive ? "live" : "plain"}`);
const read = async (page, path) => (await page.request.get(`/api/v1/${path}`)).json();
const demo = (page, topic) => api(page, "sessions?wait=80", { topic, backend: "demo", rounds: 1 });
const unfold = (page, text) => page.locator("summary", { hasText: text }).click();

async function ready(page) {
  await (isLive ? hydrated(page) : page.waitForLoadState());
}

async function open(page, path) {
  await page.goto(path);
  await ready(page);
}

// Presses a button whose form submission loads a new page.
async function submit(page, button) {
  await Promise.all([page.waitForEvent("load"), typeof button === "string" ? press(page, button) : button.click()]);
  await ready(page);
}

// Presses a button whose form a hydrated page submits without navigating.
async function send(page, name) {
  if (!isLive) return submit(page, name);
  await Promise.all([page.waitForResponse(/page-data\/(file|steer)/), press(page, name)]);
  await page.locator("button[aria-busy]").waitFor({ state: "detached" });
}

// Lets the next form submission reach the server, but holds back the response. Returns a function
// that releases it.
async function slowLink(page, address) {
  let arrive, release;
  const [arrived, held] = [new Promise((resolve) => (arrive = resolve)), new Promise((resolve) => (release = resolve))];
  const hold = async (route) => {
    const response = await route.fetch({ maxRedirects: 0 });
    // A browser stays on its page for a 204, as it does while it waits.
    if (route.request().isNavigationRequest()) return route.fulfill({ status: 204 }).then(arrive);
    arrive();
    await held;
    await route.fulfill({ response });
  };
  await page.route(address, hold, { times: 1 });
  return { arrived, release };
}

async function signIn(page, name) {
  const nothing = { contentType: "text/javascript", body: "export default async () => {}; export function hydrate() {}" };
  if (!isLive) await page.context().route(/frontend\.js/, (script) => script.fulfill(nothing));
  await page.request.post("/sign-in", { form: { name, password: "correct-horse-battery" } });
  return page;
}

async function staleFiling(one, two, bo) {
  const { id } = await demo(one, "Hire or outsource?");
  const fork = await api(bo, `sessions/${id}/fork?wait=80`, {});
  for (const page of [one, two]) {
    await open(page, `/s/${id}`);
    await unfold(page, "Edit");
  }
  await two.getByLabel("Tags").fill("late");
  await one.getByLabel("Title").fill("Renamed");
  await one.getByLabel("Tags").fill("early");
  await one.getByLabel("Private").check();
  await send(one, "Save");
  await one.locator(".callout").getByRole("link", { name: fork.id }).waitFor();
  await send(two, "Save");
  const filing = async () => read(one, `sessions/${id}`).then(({ title, tags, private: hidden }) => [title, tags, hidden]);
  assert.deepEqual(await filing(), ["Renamed", ["early", "late"], true]);

  // The saved values become the form's initial values.
  if (!isLive) await unfold(two, "Edit");
  await two.locator("[name='form[switch]'][checked]").waitFor();
  await look(two, "stale-edit");
  await two.getByLabel("Private").uncheck();
  await two.getByLabel("Tags").fill("late");
  await send(two, "Save");
  assert.deepEqual(await filing(), ["Renamed", ["late"], false]);
}

async function staleSettings(one, two) {
  for (const page of [one, two]) {
    await open(page, "/settings");
    await unfold(page, /^bo /);
  }
  const row = (page) => page.locator("details[open]");
  await row(one).getByLabel("Role").selectOption("member");
  await submit(one, row(one).getByRole("button", { name: "Save" }));
  await row(two).getByLabel("Monthly cap").fill("5");
  await submit(two, row(two).getByRole("button", { name: "Save" }));
  await sees(two, "member · at most $5 a month");

  await one.getByLabel("Monthly cap on the team's total").fill("90");
  await submit(one, "Save the cap");
  await submit(two, "Save the cap");
  assert.equal((await read(one, "spending")).team_cap_usd, 90);
}

async function reloadedSecrets(page) {
  await open(page, "/settings");
  await page.getByLabel("What it is for").fill("My laptop");
  for (const [button, made] of [["Make a token", "My laptop"], ["Make an invitation link", "An open invitation"]]) {
    await submit(page, button);
    await page.locator("#secret").waitFor();
    await page.reload();
    await ready(page);
    assert.equal(await page.locator(".rules > li", { hasText: made }).count(), 1);
    assert.equal(await page.locator("#secret").count(), 0);
  }
  if (!isLive) await sees(page, "That was done already");
  await look(page, "reloaded");
}

async function staleTrash(page, bo) {
  const trash = async (owner, topic) => owner.request.delete(`/api/v1/sessions/${(await demo(owner, topic)).id}`);
  await trash(page, "Listed");
  await open(page, "/archive?trash=true");
  await trash(bo, "Trashed since");
  await unfold(page, "Empty the trash");
  await submit(page, "Remove 1 session for good");
  await sees(page, "Removed 1 session for good.");
  if (isLive) assert.doesNotMatch(page.url(), /removed/);
  assert.deepEqual(await page.locator(".sessions .title").allInnerTexts(), ["Trashed since"]);
  await unfold(page, "Empty the trash");
  await look(page, "emptied");
}

async function pressedTwice(page) {
  await open(page, "/new?topic=Trunk+or+branches&preset=Quick+second+opinion");
  const pressAgain = async (name) => {
    if (!isLive) return submit(page, name);
    await page.locator("button[aria-busy]", { hasText: name }).waitFor();
    await look(page, `busy-${name.split(" ")[0].toLowerCase()}`);
    const count = (request) => request.method() === "POST" && /new|steer/.test(request.url()) && assert.fail("it was sent again");
    page.on("request", count);
    await press(page, name);
    await page.evaluate(() => new Promise(requestAnimationFrame));
    page.off("request", count);
  };
  const starting = await slowLink(page, /\/new$/);
  await press(page, "Start");
  await starting.arrived;
  await pressAgain("Start");
  const { sessions } = await read(page, "sessions?q=trunk");
  assert.equal(sessions.length, 1);
  if (!isLive) assert.ok(page.url().endsWith(sessions[0].id));

  do await open(page, `/s/${sessions[0].id}`);
  while (!(await page.getByText("Before the gate.").count()));
  const box = page.locator(".controls textarea");
  await box.fill("Be brief.");
  const noting = await slowLink(page, /page-data\/steer/);
  await press(page, "Send note");
  await noting.arrived;
  await pressAgain("Send note");
  noting.release();
  await page.waitForFunction(() => document.querySelector(".controls textarea").value === "");
  const notes = async () => (await read(page, `sessions/${sessions[0].id}`)).notes.length;
  assert.equal(await notes(), 1);
  // Submitting the same text again on purpose adds a second note.
  await box.fill("Be brief.");
  await send(page, "Send note");
  assert.equal(await notes(), 2);

  await box.fill("One more thing");
  await openGate();
  await read(page, `sessions/${sessions[0].id}?wait=80`);
  if (isLive) await sees(page, "Ended at the round limit.");
  await (isLive ? box.press("Control+Enter") : submit(page, "Send note"));
  await sees(page, "This session has finished.");
  assert.equal(await box.inputValue(), "One more thing");
  await look(page, "late-note");
}

async function presets(page) {
  const choose = async (name) => {
    await page.getByRole("link", { name, exact: true }).click();
    await page.locator(".chip[aria-current]", { hasText: name }).waitFor();
    await ready(page);
  };
  const field = (name) => page.locator(`[name=${name}]`);
  const values = (...names) => Promise.all(names.map((name) => field(name).inputValue()));
  const save = async (budget) => {
    await open(page, "/new?demo=1&mode=debate");
    await unfoldOptions(page);
    for (const fold of [/^Context$/, "Budget, pace", "Save these settings"]) await unfold(page, fold);
    await field("context_mode").selectOption("none");
    for (const [name, value] of Object.entries({ max_budget: budget, rounds: "2", agent1_model: "large", preset_name: "Careful" })) await field(name).fill(value);
    await submit(page, "Save for the team");
  };
  await save("3");
  await save("7");
  await sees(page, "There is a preset \"Careful\" already.");
  await look(page, "replace-preset");
  const other = await page.context().newPage();
  await open(other, "/new?preset=Careful");
  assert.equal(await other.locator("[name=max_budget]").inputValue(), "3");
  await other.close();
  await submit(page, "Replace it");

  await open(page, "/new?mode=debate&topic=Build+or+buy");
  await unfoldOptions(page);
  if (isLive) {
    await unfold(page, "Budget, pace");
    await field("private").check();
  }
  await choose("Careful");
  assert.ok(await field("context_mode").isVisible());
  await choose("For and against");
  assert.deepEqual(await values("context_mode", "max_budget", "rounds"), ["", "", "3"]);

  await choose("Careful");
  await field("topic").fill("Buy or build?");
  await submit(page, "Start");
  await page.goBack();
  await ready(page);
  if (isLive) await page.locator("[name=private]:checked").waitFor();
  assert.deepEqual(await values("topic", "max_budget", "rounds", "agent1_model", "context_mode"), ["Buy or build?", "7", "2", "large", "none"]);
  await look(page, "back-to-preset");

  await unfold(page, "Save these settings");
  await unfold(page, "Delete the preset");
  await look(page, "delete-preset");
  await submit(page, "Delete it for the whole team");
  await sees(page, "The preset “Careful” is deleted.");
  assert.equal(await page.locator(".chip", { hasText: "Careful" }).count(), 0);
}

await journey(async (page, visitor) => {
  const [ada, bo] = [await signIn(page, "ada"), await signIn(await visitor(), "bo")];
  const otherTab = await ada.context().newPage();
  await staleFiling(ada, otherTab, bo);
  await staleSettings(ada, otherTab);
  await otherTab.close();
  await reloadedSecrets(ada);
  await staleTrash(ada, bo);
  await pressedTwice(ada);
  await presets(ada);
}, { expectedErrors: /status of (409|422)/ });
