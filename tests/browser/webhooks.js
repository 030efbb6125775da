// Tests adding webhooks and receiving their messages. The judge's answer contains chat mentions,
// which must not notify anyone.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { api, hydrated, inspect, journey, open, sees, site } from "./harness.js";

const receiver = createServer(async (request, response) => {
  receiver.emit(request.url, await text(request), request.headers);
  response.end();
}).listen(9500);

await journey(async (page) => {
  const submit = async (button) => {
    await Promise.all([page.waitForEvent("load"), page.getByRole("button", { name: button, exact: true }).last().click()]);
    await hydrated(page);
  };
  const add = async (url, format) => {
    await page.getByLabel("Address").fill(url);
    await page.getByLabel("Format").selectOption(format);
    await submit("Add");
  };
  await open(page, "/settings");
  await page.getByRole("link", { name: "Webhooks" }).click();
  await add("http://127.0.0.2:9500/unlisted", "json");
  await sees(page, "is not a public address");
  await add("http://127.0.0.1:9500/json", "json");
  const verifier = new Webhook(await page.innerText("#secret"));
  const test = once(receiver, "/json");
  await submit("Send a test");
  await sees(page, "The test has arrived");
  assert.equal(verifier.verify(...(await test)).type, "test");
  await add("http://127.0.0.1:9500/chat", "slack");

  const both = Promise.all([once(receiver, "/json"), once(receiver, "/chat")]);
  const { id } = await api(page, "sessions", { topic: "Tell <!everyone>?", backend: "openai", rounds: 1 });
  const [[body, headers], [chat]] = await both;
  assert.equal(verifier.verify(body, headers).data.answer, "Ask <!channel> & @here, or <@U1>.");
  assert.throws(() => verifier.verify(body.replace("Ask", "Tell"), headers));
  assert.equal(
    JSON.parse(chat).text,
    `*Finished: Tell &lt;!everyone&gt;?*\nAsk &lt;!channel&gt; &amp; @\u200bhere, or &lt;@\u200bU1&gt;.\n<${site}/s/${id}|Read the whole answer>`,
  );
  do await open(page, "/settings/webhooks");
  while ((await page.locator("main .status.completed").count()) < 3);
  await inspect(page, "webhooks");
  await page.locator("summary", { hasText: "Remove" }).last().click();
  await submit("Remove it and its deliveries");
  assert.equal(await page.locator(".rules > li").count(), 1);
}, { expectedErrors: /status of 422/ });
receiver.close();
receiver.closeAllConnections();
