// This benchmark for `make bench` prints the milliseconds from each press of Start to the first
// word on the page.

import { journey, openForm, sees } from "./harness.js";

await journey(async (page) => {
  await page.addInitScript(() => {
    addEventListener("submit", () => (sessionStorage.pressed = Date.now()), true);
    new MutationObserver(() => {
      if (document.querySelector(".turn")?.textContent.includes("Firstword")) window.waited ??= Date.now() - sessionStorage.pressed;
    }).observe(document, { subtree: true, childList: true, characterData: true });
  });
  for (let run = 0; run < 5; run++) {
    await openForm(page, "/new?topic=X&preset=Quick+second+opinion");
    await page.getByLabel("Seat B: backend").selectOption("demo");
    await page.locator("[name=no_verdict]").evaluate((box) => box.click());
    await page.waitForTimeout(1500);
    await page.keyboard.press("Control+Enter");
    // Wait without polling, because polling would compete with the page for the processor.
    await page.waitForTimeout(3000);
    await sees(page, "Ended at the round limit.");
    console.log(await page.evaluate(() => window.waited));
  }
});
