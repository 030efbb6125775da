// The vendors' own SDKs take a turn with tools against our mocks, which must refuse the requests
// that the real services refuse.

import assert from "node:assert/strict";
import Anthropic from "@anthropic-ai/sdk";
import { GoogleGenAI } from "@google/genai";
import OpenAI from "openai";

const { ANTHROPIC, GOOGLE, OPENAI, OPENAI_API_KEY: apiKey } = process.env;
const schema = { type: "object", properties: { command: { type: "string" } } };
const ANSWER = "It printed ran and ran.";

async function anthropic() {
  const client = new Anthropic({ apiKey, baseURL: ANTHROPIC, maxRetries: 0 });
  const settings = { model: "thinker", max_tokens: 2000, thinking: { type: "adaptive" }, tools: [{ name: "shell", input_schema: schema }] };
  const ask = (...more) => client.messages.stream({ ...settings, messages: [{ role: "user", content: "Hi" }, ...more] }).finalMessage();
  const { content } = await ask();
  const calls = content.filter(({ type }) => type === "tool_use");
  assert.deepEqual(calls[1].input, { command: "echo second" });
  const results = { role: "user", content: calls.map(({ id }) => ({ type: "tool_result", tool_use_id: id, content: "ran" })) };
  const last = await ask({ role: "assistant", content }, results);
  assert.deepEqual([last.content.at(-1).text, last.usage.output_tokens], [ANSWER, 50]);
  await assert.rejects(ask({ role: "assistant", content: content.slice(1) }, results), Anthropic.BadRequestError);
  await assert.rejects(client.withOptions({ apiKey: "wrong" }).models.list(), Anthropic.AuthenticationError);
  assert.equal((await client.models.list()).data[0].id, "plain");
}

async function google() {
  const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: GOOGLE } });
  const config = { thinkingConfig: { includeThoughts: true, thinkingLevel: "HIGH" }, tools: [{ functionDeclarations: [{ name: "shell", parametersJsonSchema: schema }] }] };
  async function ask(model, ...more) {
    const parts = [];
    const contents = [{ role: "user", parts: [{ text: "Hi" }] }, ...more];
    for await (const chunk of await client.models.generateContentStream({ model, config, contents })) parts.push(...chunk.candidates[0].content.parts);
    return parts.filter(({ thought }) => !thought);
  }
  const parts = await ask("thinker");
  const calls = parts.flatMap(({ functionCall }) => functionCall ?? []);
  const results = { role: "user", parts: calls.map(({ id, name }) => ({ functionResponse: { id, name, response: { output: "ran" } } })) };
  assert.equal((await ask("thinker", { role: "model", parts }, results)).map(({ text }) => text).join(""), ANSWER);
  await assert.rejects(ask("thinker", { role: "model", parts: calls.map((functionCall) => ({ functionCall })) }, results), /thought_signature/);
  await assert.rejects(ask("plain"), { status: 400 });
  assert.equal((await client.models.list()).page[0].name, "models/plain");
}

async function openai() {
  const client = new OpenAI({ apiKey, baseURL: OPENAI, maxRetries: 0 });
  const settings = { model: "thinker", store: false, include: ["reasoning.encrypted_content"], reasoning: { summary: "auto" }, tools: [{ type: "function", name: "shell", parameters: schema, strict: false }] };
  const ask = (...more) => client.responses.stream({ ...settings, input: [{ role: "user", content: "Hi" }, ...more] }).finalResponse();
  const { output } = await ask();
  const results = output.filter(({ call_id }) => call_id).map(({ call_id }) => ({ type: "function_call_output", call_id, output: "ran" }));
  assert.equal((await ask(...output, ...results)).output.at(-1).content[0].text, ANSWER);
  await assert.rejects(ask(...output.slice(1), ...results), OpenAI.BadRequestError);
}

await Promise.all([anthropic(), google(), openai()]);
