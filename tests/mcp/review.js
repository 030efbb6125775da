// Tests reviewing the diff in DIFF, and the working tree that contains the same change.

import assert from "node:assert/strict";
import { call, client, finish } from "./connection.js";

const seats = ["openai:gpt", "openai:qwen"];
const report = async (more) => (await finish((await call("start_review", { seats, ...more })).session_id)).review;
const refusal = async (more) => (await client.callTool({ name: "start_review", arguments: { seats, ...more } })).content[0].text;

assert.match(await report({ diff: process.env.DIFF, focus: "Money" }), /^1 confirmed finding.*Cents are truncated/s);
if (process.env.SITE) {
  assert.match(await refusal({ staged: true }), /no argument `staged`/);
  assert.match(await refusal({}), /diff/);
} else {
  assert.match(await refusal({ staged: true }), /nothing to review/);
  const { session_id, folder } = await call("start_review", { seats, folder: "../worktree" });
  assert.match(folder, /\/worktree$/);
  const { findings, gate, commit } = await finish(session_id);
  assert.deepEqual([findings[0].places, gate.high, commit.length], [[{ file: "pay.py", line: 3, removed: false }], "failed", 40]);
  assert.equal((await call("dismiss_finding", { session_id, finding: findings[0].id, why: "Intended" })).gate.high, "passed");
  assert.match(await report({}), /^1 confirmed finding.*`pay\.py:2`/s);
}
await client.close();
