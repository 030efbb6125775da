// Tests the MCP tools. Seat B stops in the middle of its first turn until the gate is opened.

import assert from "node:assert/strict";
import { call, client, finish } from "./connection.js";

const { tools } = await client.listTools();
assert.equal(tools.length, 11);

const { session_id } = await call("start_debate", { topic: "Monorepo or not?", agent1: "openai", agent2: "openai", rounds: 1 });
const progress = [];
let standing;
do {
  standing = await call("follow_session", { session_id, wait_seconds: 1 }, { onprogress: (note) => progress.push(note.message) });
} while (standing.last_turn < 1);
assert.equal(standing.finished, false);
assert.equal(progress[0], "Round 1 of 1");
await call("steer_session", { session_id, action: "note", text: "Be brief." });
await call("steer_session", { session_id, action: "wrap_up", text: "Weigh cost most." });
await fetch(`${process.env.MOCK}/open-gate`, { method: "POST" });
assert.deepEqual((await finish(session_id)).turns.map(({ seat }) => seat), ["A", "B"]);
const read = await call("read_verdict", { session_id, transcript: true });
assert.match(read.verdict, /Use a monorepo\./);
assert.match(read.transcript, /Be brief\..*Weigh cost most\./s);

const critique = await call("start_critique", { task: "Write a plan", creator: "openai", critic: "openai", rounds: 1 });
assert.equal((await finish(critique.session_id)).result, "Words of Creator1.");
const panel = await call("start_panel", { topic: "Build or buy?", seats: ["openai", "openai", "openai"], rounds: 1 });
assert.equal((await finish(panel.session_id)).turns.length, 3);
assert.deepEqual((await call("search_archive", { query: "gate" })).sessions.map((found) => found.session_id), [session_id]);

const silent = await call("start_debate", { topic: "Never answered", agent1: "openai", agent2: "openai" });
await call("steer_session", { session_id: silent.session_id, action: "stop" });
await finish(silent.session_id);
const early = await client.callTool({ name: "steer_session", arguments: { session_id: silent.session_id, action: "wrap_up", text: "Soon." } });
assert.match(early.content[0].text, /nothing to wrap up.*The note was kept\./);

const refused = await client.callTool({ name: "start_debate", arguments: { topic: "X", sandbox: false } });
assert.ok(refused.isError);
assert.match(refused.content[0].text, /no argument `sandbox`/);
await client.close();
