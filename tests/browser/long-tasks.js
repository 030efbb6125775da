// This benchmark for `make bench` prints the longest task, in milliseconds, while a session of 200
// turns loads, scrolls, and streams its last turns. The browser does not report tasks under 50 ms.

import { api, journey, open, openGate, sees } from "./harness.js";

await journey(async (page) => {
  await page.addInitScript(() => {
    window.tasks = [];
    new PerformanceObserver((list) => window.tasks.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask", buffered: true });
  });
  const report = async (name) => console.log(`${name} ${await page.evaluate(() => Math.max(0, ...window.tasks.splice(0)))}`);
  const { id } = await api(page, "sessions", { topic: "The long one", backend: "openai", rounds: 100, verdict: false });
  while ((await (await page.request.get(`/api/v1/sessions/${id}?wait=2`)).json()).turns.length < 196);
  await open(page, `/s/${id}`);
  await page.waitForTimeout(1000);
  await report("loading");

  await page.evaluate(async () => {
    for (const step of [-400, 400]) {
      for (let moved = 0; moved < document.documentElement.scrollHeight; moved += 400) {
        scrollBy(0, step);
        await new Promise(requestAnimationFrame);
      }
    }
  });
  await report("scrolling");

  await openGate();
  await page.request.get(`/api/v1/sessions/${id}?wait=80`);
  await page.waitForTimeout(1000);
  await report("streaming");
  await sees(page, "Ended at the round limit.");
});
