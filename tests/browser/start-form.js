// Makes seeded random edits to the form on the first page, with presets, files, reloads and Backs.
// Then it starts the session, and compares it with what the form showed.

import assert from "node:assert/strict";
import { api, hydrated, journey, open, press, sees, unfoldOptions } from "./harness.js";

const SESSIONS = 5;
const STEPS = 8;
let seed = Number(process.env.SEED ?? 20);
function pick(choices) {
  seed = (seed * 48271) % 2147483647;
  return choices[seed % choices.length];
}

// Returns the seats, the cost and the files, once the form has worked them out.
async function shown(page) {
  await page.waitForFunction(() => !document.querySelector(".outdated") && !/Reading|Sending/.test(document.querySelector(".composer").innerText));
  return page.evaluate(() => {
    const model = (chip) => chip.textContent.slice(chip.querySelector(".faint")?.textContent.length).trim();
    const seats = [...document.querySelectorAll(".seats .chip")].map(model);
    const files = [...document.querySelectorAll(".composer .documents summary > :first-child")].map((name) => name.textContent);
    return { topic: document.querySelector("[name=topic]").value, seats, cost: document.querySelector(".calls").innerText, files };
  });
}

async function setField(page, selector, set) {
  await page.evaluate(() => document.querySelectorAll("#options, #options details:not(.confirm)").forEach((section) => (section.open = true)));
  const fields = await page.locator(selector).filter({ visible: true }).all();
  if (fields.length) await set(pick(fields));
}

async function keepsTheForm(page, leaveAndReturn) {
  const before = await shown(page);
  await leaveAndReturn();
  await page.locator("form.new").waitFor();
  await hydrated(page);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  assert.deepEqual(await shown(page), before);
}

let presets = 0;
const edits = {
  mode: (page) => page.getByRole("radio", { name: pick(["Ask", "Debate", "Panel", "Critique"]) }).check(),
  backend: (page) => setField(page, ".seat-choice > select:first-of-type", (field) => field.selectOption(pick(["", "demo", "openai", "lab"]))),
  otherBackend: (page) => edits.backend(page),
  framing: (page) => setField(page, ".seat-choice .framing", (field) => field.fill("The lawyer")),
  size: (page) => setField(page, "[name=agents]", (field) => field.fill(pick(["2", "3", "4"]))),
  file: (page) => page.getByLabel("Drop documents").setInputFiles({ name: `notes-${seed}.txt`, mimeType: "text/plain", buffer: Buffer.from("Twelve of us.") }),
  async preset(page) {
    await unfoldOptions(page);
    await pick(await page.locator("[aria-label=Presets] a", { hasNotText: "Deep research" }).all()).click();
  },
  async savePreset(page) {
    const name = `Saved ${++presets}`;
    const before = await shown(page);
    await setField(page, "[name=preset_name]", (field) => field.fill(name));
    await press(page, "Save for the team");
    await sees(page, `The preset “${name}” is saved`);
    await hydrated(page);
    assert.deepEqual(await shown(page), before);
    const other = await page.context().newPage();
    await open(other, `/new?preset=${name}`);
    assert.deepEqual((await shown(other)).seats, before.seats);
    await other.close();
  },
  reload: (page) => keepsTheForm(page, () => page.reload()),
  back: (page) => keepsTheForm(page, () => open(page, "/archive").then(() => page.goBack())),
  detour: (page) => keepsTheForm(page, () => open(page, "/archive").then(() => page.goto("/"))),
};

await journey(async (page) => {
  await api(page, "backends", { name: "lab", kind: "compatible", base_url: `${process.env.MOCK}/v1`, model: "plain" });
  for (let number = 1; number <= SESSIONS; number++) {
    await open(page, "/");
    assert.equal((await shown(page)).topic, "");
    await page.getByLabel("The question, claim or task").fill(`Question ${number}?`);
    for (let step = 0; step < STEPS; step++) {
      const edit = pick(Object.keys(edits));
      console.error(number, edit);
      await edits[edit](page);
    }
    await setField(page, "[name=rounds]", (field) => field.fill("1"));
    const form = await shown(page);
    await press(page, "Start");
    await page.waitForURL(/\/s\//);
    await hydrated(page);

    const address = `/api/v1/sessions/${page.url().split("/").pop()}`;
    assert.equal((await (await page.request.get(`${address}?wait=80`)).json()).status, "completed");
    const { events } = await (await page.request.get(`${address}/export`)).json();
    const { topic, seats, context } = events[0].event.spec;
    assert.equal(topic, form.topic);
    assert.deepEqual(context.map(({ name }) => name), form.files);
    assert.deepEqual(seats.map(({ agent }) => agent.backend), form.seats.map((label) => label.split(/[: ]/)[0]));
    const calls = events.filter(({ event }) => event.type === "turn_started").length;
    assert.ok(calls > 0 && calls <= Number(form.cost.match(/Up to (\d+)/)[1]), `${calls} calls, after: ${form.cost}`);
  }
});
