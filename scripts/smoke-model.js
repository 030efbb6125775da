// The mock model for smoke.sh. It asks an agent CLI to run the command in COMMAND_FILE, and writes
// the command's output to RESULT_FILE. It prints its port when it starts.
//
// Usage: node smoke-model.js COMMAND_FILE RESULT_FILE
const fs = require("node:fs");
const http = require("node:http");
const { text } = require("node:stream/consumers");

const [commandFile, resultFile] = process.argv.slice(2);
const command = () => fs.readFileSync(commandFile, "utf8");

function claude({ model, messages, tools }) {
  const result = messages.flatMap((message) => message.content).find((block) => block.type === "tool_result");
  const { name } = tools.find((tool) => /Bash|shell/.test(tool.name));
  const [block, delta] = result
    ? [{ type: "text", text: "" }, { type: "text_delta", text: "Done." }]
    : [
        { type: "tool_use", id: "call", name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify({ command: command() }) },
      ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  const events = [
    { type: "message_start", message: { id: result ? "second" : "first", role: "assistant", model, content: [], usage } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: result ? "end_turn" : "tool_use" }, usage },
    { type: "message_stop" },
  ];
  return [result?.content, events];
}

function codex({ input }) {
  const result = input.find((item) => item.type === "function_call_output");
  const item = result
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }
    : {
        type: "function_call",
        call_id: "call",
        name: "exec_command",
        arguments: JSON.stringify({ cmd: command(), yield_time_ms: 30000 }),
      };
  const events = [
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: "response" } },
  ];
  return [result?.output, events];
}

const server = http.createServer(async (request, response) => {
  const api = { "/v1/messages": claude, "/v1/responses": codex }[request.url.split("?")[0]];
  if (!api) return response.writeHead(404).end();
  const [result, events] = api(JSON.parse(await text(request)));
  if (result) fs.writeFileSync(resultFile, JSON.stringify(result));
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
