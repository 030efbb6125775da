// Tests OpenAI's SDK against modelrunner. A seat whose question contains "Slow" waits for the gate.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import OpenAI from "openai";

const { SITE, TOKEN, MOCK, PIXEL } = process.env;
const client = new OpenAI({ baseURL: `${SITE}/v1`, apiKey: TOKEN, maxRetries: 0 });
const quick = (content, more) => ({ model: "Quick second opinion", messages: [{ role: "user", content }], ...more });
const read = async (path) => (await fetch(`${SITE}/api/v1/${path}`, { headers: { authorization: `Bearer ${TOKEN}` } })).json();
const REPLY = /Move\..*## Still disputed\n\n- The cost\.\n.*: http:\S+\/s\/\S+$/s;

async function until(isSo) {
  while (!(await isSo())) await setTimeout(50);
}

assert.deepEqual((await client.models.list()).data.slice(0, 2).map(({ id }) => id), ["council", "Quick second opinion"]);
const messages = [{ role: "system", content: "We are twelve." }, { role: "user", content: [{ type: "text", text: "Move?" }] }];
const whole = await client.chat.completions.create({ model: "council", messages, temperature: 0 });
assert.match(whole.choices[0].message.content, REPLY);
assert.equal(whole.usage.total_tokens, 5000);
const streamed = await client.chat.completions.stream({ model: "council", messages, stream_options: { include_usage: true } }).finalChatCompletion();
assert.deepEqual([streamed.id, streamed.choices[0].message.content, streamed.usage], [whole.id, whole.choices[0].message.content, whole.usage]);

assert.equal((await read("sessions")).sessions[0].private, true);

// Open WebUI's automatic background requests start no session, but a question that only resembles
// one does.
const chore = (field) => quick(`### Task:\nDo it.\nJSON format: { "${field}": "" }\n<chat_history>\nUSER: Move "now"?\nASSISTANT: Yes.\n</chat_history>`);
const titled = await client.chat.completions.create(chore("title"));
assert.deepEqual(JSON.parse(titled.choices[0].message.content), { title: 'Move "now"?' });
for (const field of ["tags", "follow_ups", "queries"]) {
  const done = await client.chat.completions.stream(chore(field)).finalChatCompletion();
  assert.deepEqual(JSON.parse(done.choices[0].message.content), { [field]: [] });
}
assert.equal((await read("sessions")).sessions.length, 1);
const grounded = await client.chat.completions.create(quick("### Task:\nAnswer from the context.\n<context>Rent is due.</context>\nMove?"));
assert.match(grounded.choices[0].message.content, REPLY);

const create = (body, options) => client.chat.completions.create(body, options);
const images = [`data:image/png;base64,${PIXEL}`, "https://example.com/a.png"].map((url) => ({ type: "image_url", image_url: { url } }));
const earlier = [{ role: "user", content: images }, { role: "assistant", content: "A ticket." }];
const later = await create(quick("", { messages: [...earlier, { role: "user", content: "Ferry or bridge?" }] }));
assert.match(later.choices[0].message.content, REPLY);
await assert.rejects(create(quick("X", { model: "gpt" })), { status: 404, code: "model_not_found", param: "model" });
await assert.rejects(create(quick([{ type: "image_url", image_url: { url: "data:," } }])), { status: 400, param: "messages" });
await assert.rejects(client.withOptions({ apiKey: "wrong" }).models.list(), { status: 401, code: "invalid_api_key" });
await assert.rejects(create(quick("Broken")), { status: 503, type: "server_error", message: /Add credit/ });
await assert.rejects(client.chat.completions.stream(quick("Broken too")).finalChatCompletion(), /Add credit/);

// Disconnects once the first seat is writing.
async function hangUp(topic) {
  const caller = new AbortController();
  const call = create(quick(topic), { signal: caller.signal });
  await until(async () => (await read("sessions/latest")).topic === topic && JSON.stringify(await read("sessions/latest/log")).includes("turn_started"));
  caller.abort();
  await assert.rejects(call, OpenAI.APIUserAbortError);
}

await hangUp("Slow and dropped");
await until(async () => (await read("sessions/latest")).status === "stopped");

await hangUp("Slow and retried");
const kept = create(quick("Slow and retried"));
const failing = create(quick("Slow, then broken"));
// The response headers arrive only with the first white space that keeps the connection alive.
await Promise.all([kept.asResponse(), failing.asResponse()]);
await fetch(`${MOCK}/open-gate`, { method: "POST" });
assert.match((await kept).choices[0].message.content, REPLY);
const [failed] = (await failing).choices;
assert.equal(failed.finish_reason, "error");
assert.match(failed.message.content, /^modelrunner could not answer\..*Add credit/s);
