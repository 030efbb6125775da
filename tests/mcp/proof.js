// Tests that the finished review in SESSION comes with its whole proof.

import assert from "node:assert/strict";
import { client, finish } from "./connection.js";

const [proved, read] = (await finish(process.env.SESSION)).findings;
assert.deepEqual([proved.proved, read.proved, read.proof], [true, false, null]);
assert.match(proved.proof.files["test_pay.py"], /^import pay/);
assert.match(proved.proof.output, /AssertionError/);
assert.match(proved.proof.patch, /^--- a\/pay\.py/);
await client.close();
