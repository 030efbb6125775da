// Each browser test (a "journey") in this folder is started by a test in server/tests/e2e, which
// runs the server and scripts the mock model. A journey fails on any console error, request to
// another host, or failed assertion.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

export const site = process.env.SITE;
const axe = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

// Runs a journey. `steps` receives a page, and a function that opens a page for another person.
export async function journey(steps, { expectedErrors = /$^/ } = {}) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu"] });
  const problems = [];
  const pages = [];
  async function visitor(options) {
    const context = await browser.newContext({ baseURL: site, viewport: { width: 1200, height: 900 }, ...options });
    context.setDefaultTimeout(Number(process.env.TIMEOUT ?? 90_000));
    context.on("console", (message) => {
      const isProblem = ["error", "warning"].includes(message.type()) && !expectedErrors.test(message.text());
      if (isProblem) problems.push(message.text());
    });
    context.on("weberror", (error) => problems.push(String(error.error())));
    context.on("request", (request) => /^(file|blob):/.test(request.url()) || request.url().startsWith(site) || request.url().startsWith(process.env.OTHER_SITE ?? site) || problems.push(`fetched ${request.url()}`));
    pages.push(await context.newPage());
    return pages.at(-1);
  }
  try {
    await steps(await visitor(), visitor);
  } catch (error) {
    console.error(error, problems);
    for (const page of pages) console.error((await page.innerText("body", { timeout: 2000 }).catch(String)).slice(0, 1500));
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
  assert.deepEqual(problems, []);
}

// Calls the API as the page's visitor.
export async function api(page, path, data) {
  const answer = await page.request.post(`/api/v1/${path}`, { data });
  assert.ok(answer.ok(), await answer.text());
  return answer.json();
}

export async function hydrated(page) {
  await page.locator("[data-hydrated=true]").waitFor();
}

export async function open(page, path) {
  await page.goto(path);
  await hydrated(page);
}

export async function unfoldOptions(page) {
  if (!(await page.locator("#options[open]").count())) await page.getByText("Seats and options").click();
}

export async function openForm(page, path) {
  await open(page, path);
  await unfoldOptions(page);
}

export async function start(page) {
  await page.getByRole("button", { name: "Start", exact: true }).click();
  await page.waitForURL(/\/s\//);
  await hydrated(page);
}

export function sees(page, text) {
  return page.locator("body > :not(.masthead)").getByText(text).filter({ visible: true }).first().waitFor();
}

// Expands the models' turns, which are collapsed once there is an answer.
export async function unfoldTurns(page) {
  for (const summary of await page.locator(".working:not([open]) > summary").elementHandles()) await summary.press("Enter");
}

export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

export function openGate() {
  return fetch(`${process.env.MOCK}/open-gate`, { method: "POST" });
}

const STANDARDS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];

// Checks the page for accessibility and for sideways scrolling, narrow and dark and then wide and
// light. With SCREENSHOTS set to a folder, it does both themes at both sizes and saves each there.
export async function inspect(page, name) {
  await page.evaluate(axe);
  const folder = process.env.SCREENSHOTS;
  const looks = [[360, "dark"], ...(folder ? [[360, "light"], [1200, "dark"]] : []), [1200, "light"]];
  for (const [width, colorScheme] of looks) {
    await page.setViewportSize({ width, height: 900 });
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    if (folder) await page.screenshot({ path: `${folder}/${name}-${width}-${colorScheme}.png`, fullPage: true, caret: "initial" });
    const { violations } = await page.evaluate(async (runOnly) => {
      // What a sticky bar happens to cover depends on where the page is scrolled to.
      const bars = document.querySelectorAll(".outline, .controls");
      bars.forEach((bar) => (bar.style.position = "static"));
      const result = await window.axe.run({ preload: false, runOnly });
      bars.forEach((bar) => (bar.style.position = ""));
      return result;
    }, STANDARDS);
    const faults = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push("it scrolls sideways");
    // The journey continues after a fault, so that one run reports the faults of every page.
    for (const fault of faults) {
      console.error(`${name} at ${width}: ${fault}`);
      process.exitCode = 1;
    }
  }
}
