// Checks the REST requests in requests.json against GitHub's OpenAPI description.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));
const { paths, components } = readJson(new URL("../node_modules/.github-openapi.json", import.meta.url));
const ajv = new Ajv({ nullable: true, unknownFormats: "ignore", logger: false });
const resolved = (parameter) => (parameter.$ref ? components.parameters[parameter.$ref.split("/").at(-1)] : parameter);

// The description allows fields that it does not know, which would hide a misspelt one.
function closed(schema) {
  if (schema.items) return { ...schema, items: closed(schema.items) };
  if (!schema.properties) return schema;
  const properties = Object.entries(schema.properties).map(([name, property]) => [name, closed(property)]);
  return { ...schema, additionalProperties: false, properties: Object.fromEntries(properties) };
}

function matches(template, path) {
  const pattern = template.replace(/\{(\w+)\}/g, (_, name) => (/_(id|number)$/.test(name) ? "\\d+" : "[^/]+"));
  return new RegExp(`^/api/v3${pattern}$`).test(path);
}

const requests = readJson("requests.json").filter(({ path }) => path !== "/api/graphql");
assert.ok(requests.some(({ path, method }) => method === "POST" && path.endsWith("/reviews")));
for (const { method, path, query, body } of requests) {
  const template = Object.keys(paths).find((it) => matches(it, path) && paths[it][method.toLowerCase()]);
  assert.ok(template, `GitHub has no ${method} ${path}`);
  const operation = paths[template][method.toLowerCase()];
  const parameters = (operation.parameters ?? []).map(resolved).filter((it) => it.in === "query").map((it) => it.name);
  for (const name of Object.keys(query)) assert.ok(parameters.includes(name), `${template} has no parameter ${name}`);
  const schema = operation.requestBody?.content["application/json"].schema;
  if (schema) assert.ok(ajv.validate(closed(schema), body), `${method} ${template}: ${ajv.errorsText()}`);
  else assert.equal(body, null);
}
