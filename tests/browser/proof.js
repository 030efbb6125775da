// A proved finding shows its whole test, its output and its patch, all as text.

import assert from "node:assert/strict";
import { inspect, journey, open, sees } from "./harness.js";

await journey(async (page) => {
  await open(page, `/s/${process.env.SESSION}`);
  await sees(page, "1 of them proved");
  const proved = await page.innerText("#finding-1");
  for (const words of ["import pay", "got <b>1998</b>", "this test only", "modelrunner apply"]) {
    assert.ok(proved.includes(words), words);
  }
  await page.locator("#finding-1 .patch .added", { hasText: "round(price" }).waitFor();
  await page.locator("#finding-2", { hasText: "only read, not proved" }).waitFor();
  await inspect(page, "proof");
});
