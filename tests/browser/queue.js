// Tests the queue with one worker slot, which bo's private session holds until the gate is opened.
// ada is a member.
import assert from "node:assert/strict";
import { api, hydrated, inspect, journey, open, openGate, press, sees } from "./harness.js";

const signIn = (page, name) => page.request.post("/sign-in", { form: { name, password: "correct-horse-battery" } });

async function activity(ada, bo) {
  const hidden = await api(bo, "sessions", { topic: "Salaries", backend: "openai", rounds: 1, private: true });
  await open(bo, `/s/${hidden.id}`);
  await sees(bo, "Before the gate.");
  const queue = (topic) => api(ada, "sessions", { topic, backend: "demo", rounds: 1 });
  const [first] = [await queue("First in"), await queue("Second in")];
  for (const action of ["stop", "resume"]) await api(ada, `sessions/${first.id}/${action}`, {});

  await open(ada, "/activity");
  await sees(ada, "1 private session");
  // The worker reports that its slot is in use with its next heartbeat.
  await sees(ada, "1 of 1 slots in use");
  assert.doesNotMatch(await ada.content(), /Salaries|Nothing is running\.</);
  const rows = await ada.locator("main .sessions li").allInnerTexts();
  assert.match(rows[0], /Second in.*It is next/s);
  assert.match(rows[1], /First in.*1 session ahead/s);
  assert.deepEqual(await ada.locator("#recent .label").allInnerTexts(), ["Waiting"]);
  await inspect(ada, "queue");
  await ada.getByRole("button", { name: "Take it off the queue" }).first().click();
  await ada.locator("main li", { hasText: "First in" }).getByText("It is next").waitFor();

  await ada.route(/page-data/, (request) => request.abort());
  await ada.locator("#disconnected", { hasText: "Disconnected" }).waitFor();
  await ada.unroute(/page-data/);
  await ada.locator("#disconnected").waitFor({ state: "hidden" });
  await openGate();
  return (await ada.request.get(`/api/v1/sessions/${first.id}?wait=80`)).json();
}

async function archive(page, session) {
  const exported = await (await page.request.get(`/api/v1/sessions/${session.id}/export?format=json`)).text();
  // This time, 20:00 UTC, falls on the next day in Tokyo.
  const moved = exported.replaceAll(session.id, `${session.id.slice(0, -4)}beef`).replace(/\d{4}-\d\d-\d\dT\d\d/g, "2026-03-01T20").replace("First in", "About C# and F#");
  await open(page, "/archive?utm_source=mail");
  await page.getByLabel("Import").setInputFiles({ name: "notes.json", mimeType: "application/json", buffer: Buffer.from("{}") });
  await sees(page, "notes.json was not imported.");
  await page.getByLabel("Import").setInputFiles({ name: "session.json", mimeType: "application/json", buffer: Buffer.from(moved) });
  await page.waitForURL(/\/s\//);

  await open(page, "/archive");
  await page.getByText("Filters", { exact: true }).click();
  for (const end of ["From", "To"]) await page.getByLabel(end, { exact: true }).fill("2026-03-02");
  await Promise.all([page.waitForEvent("load"), press(page, "Apply")]);
  await hydrated(page);
  assert.match(await page.innerText("main .sessions"), /^About C# and F#.*Mar 2, 2026/s);
}

await journey(async (bo, visitor) => {
  const ada = await visitor({ timezoneId: "Asia/Tokyo", locale: "en-US" });
  await signIn(bo, "bo");
  await signIn(ada, "ada");
  await archive(ada, await activity(ada, bo));

  await open(ada, "/settings");
  await sees(ada, "You have spent $0.00 this month.");
  await open(bo, "/settings");
  assert.deepEqual(await bo.locator(".person th").allInnerTexts(), ["ada", "bo"]);

  await ada.setViewportSize({ width: 360, height: 800 });
  await press(ada, "Sessions");
  await ada.getByRole("link", { name: "First in" }).click();
  await sees(ada, "Ended at the round limit.");
}, { expectedErrors: /ERR_FAILED|status of 400/ });
