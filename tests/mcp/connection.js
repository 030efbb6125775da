// Connects the official MCP client, over HTTP if SITE is set and over stdio otherwise.

import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { SITE, TOKEN, MODELRUNNER } = process.env;
export const client = new Client({ name: "test", version: "1" });
await client.connect(
  SITE
    ? new StreamableHTTPClientTransport(new URL("/mcp", SITE), { requestInit: { headers: TOKEN ? { authorization: `Bearer ${TOKEN}` } : {} } })
    : new StdioClientTransport({ command: MODELRUNNER, args: ["mcp"], env: process.env }),
);

export async function call(name, args, options) {
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  assert.ok(!result.isError, result.content[0].text);
  return result.structuredContent;
}

export async function finish(session_id) {
  for (;;) {
    const standing = await call("follow_session", { session_id });
    if (standing.finished) return standing;
  }
}
