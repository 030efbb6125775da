// Tests sending files by path, and reading an answer that is too long for one tool result.

import assert from "node:assert/strict";
import { call, client, finish } from "./connection.js";

const request = { question: "Renew?", seats: ["openai:gpt", "openai:qwen"] };
const refused = await client.callTool({ name: "start_council", arguments: { ...request, files: ["papers/.env"] } });
assert.ok(refused.isError);
assert.match(refused.content[0].text, /\.env may hold credentials/);

const { session_id } = await call("start_council", { ...request, files: ["papers"] });
await finish(session_id);
let result = await call("read_verdict", { session_id });
assert.match(result.answer.summary, /halved” \[⚠ quotation not found\]/);
assert.equal(result.answer.unverified_quotations.length, 1);
assert.equal(result.answer.disagreements[0].sides[1].reason, "It leaked twice.");
assert.deepEqual(result.answer.claims[0].models, { gpt: "agrees, independently", qwen: "disagrees, independently" });
assert.equal(result.pages, 3);

let text = result.verdict;
while (result.next_page) {
  result = await call("read_verdict", { session_id, page: result.next_page });
  text += result.verdict;
}
assert.equal(text.match(/A line of the plan\./g).length, 2000);
assert.match(text, /The end\./);
await client.close();
