// Takes the main journey (ask, watch, open a citation, copy, follow up) through Firefox and WebKitGTK,
// by WebDriver. `make test-browsers` runs this under Xvfb, with the program's path as its argument.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const TIMEOUT_MS = 60_000;
const CONTROL = "\uE009";
const ESCAPE = "\uE00C";
const MINI_BROWSER = readdirSync("/usr/lib").map((folder) => `/usr/lib/${folder}/webkit2gtk-4.1/MiniBrowser`).find(existsSync);
const BROWSERS = {
  firefox: { driver: "geckodriver", capabilities: { "moz:firefoxOptions": { binary: "/usr/bin/firefox-esr" } } },
  webkit: { driver: "WebKitWebDriver", capabilities: { "webkitgtk:browserOptions": { binary: MINI_BROWSER, args: ["--automation"] } } },
};

const home = mkdtempSync(`${tmpdir()}/modelrunner-browsers-`);
// Postgres runs as another user when this runs as root.
chmodSync(home, 0o755);
const { PATH, DISPLAY, XAUTHORITY, SCREENSHOTS } = process.env;

async function freePort() {
  const listener = createServer().listen(0, "127.0.0.1");
  await once(listener, "listening");
  const { port } = listener.address();
  await once(listener.close(), "close");
  return port;
}

async function until(what, condition) {
  let failure;
  for (const start = Date.now(); Date.now() - start < TIMEOUT_MS; await sleep(100)) {
    const result = await condition().catch((error) => void (failure = error));
    if (result) return result;
  }
  throw new Error(`Timed out waiting for ${what}`, { cause: failure });
}

// Runs `work` while a program is running with a throwaway home.
async function withProgram(command, args, env, work) {
  const program = spawn(command, args, { env: { HOME: home, ...env }, stdio: "ignore" });
  const exit = once(program, "exit");
  try {
    await work();
  } finally {
    program.kill();
    await exit;
  }
}

async function openBrowser(port, capabilities) {
  const call = async (method, path, body) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.message || value.error}`);
    return value;
  };
  await until("the driver", () => call("GET", "/status"));
  const { sessionId } = await call("POST", "/session", { capabilities: { alwaysMatch: capabilities } });
  const send = (path, body) => call(body ? "POST" : "GET", `/session/${sessionId}${path}`, body);
  const find = async (value) => `/element/${Object.values(await until(value, () => send("/element", { using: "css selector", value })))[0]}`;
  const read = (expression) => send("/execute/sync", { script: `return ${expression}`, args: [] });
  return {
    send,
    find,
    read,
    holds: (expression) => until(expression, () => read(expression)),
    type: async (selector, text) => send(`${await find(selector)}/value`, { text }),
    async click(selector) {
      const element = await find(selector);
      await read(`document.querySelector(${JSON.stringify(selector)}).scrollIntoView({ block: "center" })`);
      await send(`${element}/click`, {});
    },
    close: () => call("DELETE", `/session/${sessionId}`),
  };
}

async function mainJourney(browser, site, name) {
  const { send, find, read, holds, type, click } = browser;
  const look = async (step) => SCREENSHOTS && writeFileSync(`${SCREENSHOTS}/${name}-${step}.png`, await send("/screenshot"), "base64");
  await send("/window/rect", { width: 1200, height: 900 });
  await send("/url", { url: `${site}/` });
  await find("[data-hydrated=true]");
  await type("[name=topic]", "Should we try a four-day week?");
  await click("a[href$='demo=1']");
  writeFileSync(`${home}/notes.txt`, "We are twelve people.");
  await type("[name=files]", `${home}/notes.txt`);
  await find("[aria-label='Send notes.txt']");
  await send("/refresh", {});
  await holds("document.querySelector('.seats:not(.outdated) .chip')?.innerText.includes('demo') && document.querySelector('.documents li') !== null");
  await look("form");

  await click(".start button");
  await find(".turn.open .prose");
  await find(".heading .status.completed");
  await holds("Math.abs(document.querySelector('#verdict').getBoundingClientRect().top) < innerHeight / 2");
  assert.match(await read("document.querySelector('.context').innerText"), /notes\.txt/);
  assert.ok(await read("document.documentElement.scrollWidth <= innerWidth"));
  await look("answer");

  await click("#verdict .claims a[data-words]");
  await holds("getSelection().anchorNode?.parentElement.closest('#quoted') && String(getSelection()) !== ''");
  await look("citation");
  await type("#quoted", ESCAPE);
  await holds("!document.querySelector('#quoted').matches(':popover-open')");

  await click("#verdict .icon-copy");
  await find("[data-copied]");
  await click(".controls textarea");
  await type(".controls textarea", `${CONTROL}v`);
  await holds("document.querySelector('.controls textarea').value.length > 100");

  await send(`${await find(".controls textarea")}/clear`, {});
  await type(".controls textarea", "What would it cost?");
  await click(".controls button[value=question]");
  await find(".verdict.quick");
  await holds("document.querySelector('.controls textarea').value === ''");
  await look("follow-up");
}

const sitePort = await freePort();
const site = `http://127.0.0.1:${sitePort}`;
// The server's PATH has no agent CLI, so only the demo backend is ready.
await withProgram(process.argv[2], ["serve", "--port", sitePort], { PATH: "/usr/sbin" }, async () => {
  await until("the server", async () => (await fetch(`${site}/ready`)).ok);
  for (const [name, { driver, capabilities }] of Object.entries(BROWSERS)) {
    const port = await freePort();
    await withProgram(driver, [`--port=${port}`], { PATH, DISPLAY, XAUTHORITY }, async () => {
      const browser = await openBrowser(port, capabilities);
      try {
        await mainJourney(browser, site, name);
        console.log(`${name}: passed`);
      } catch (error) {
        console.error(`${name}: failed`, error);
        process.exitCode = 1;
      } finally {
        await browser.close();
      }
    });
  }
});
rmSync(home, { recursive: true });
