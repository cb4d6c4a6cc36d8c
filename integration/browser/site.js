// What every test starts from: a new server that holds the fleet, and a new profile of one shared Chromium.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { chromium } from "playwright-core";
import { history } from "./fleet.js";

export const desk = { viewport: { width: 1280, height: 800 } };
export const phone = { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };

let browser;
before(async () => {
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    chromiumSandbox: process.getuid?.() !== 0, // Chromium has none for root
    ignoreDefaultArgs: ["--disable-back-forward-cache"],
    args: ["--disable-gpu", "--disable-quic"],
  });
});
after(() => browser.close());

// control asks the Go test to do something to the server.
export async function control(action, body = {}) {
  const response = await fetch(`${process.env.CONTROL}/${action}`, { method: "POST", body: JSON.stringify(body) });
  const text = await response.text();
  assert.ok(response.ok, text);
  return text;
}

export const publish = (...events) => control("publish", events);

// start returns a function that opens a tab at a query string. The test fails if a script throws, or breaks the policy.
export async function start(t, { server = { centers: ["*"] }, ...device } = {}) {
  const url = await control("start", server);
  await publish(...history());
  const context = await browser.newContext({ ...desk, timezoneId: "Europe/Oslo", ...device });
  context.setDefaultTimeout(20_000);
  // The page also reads at intervals, which would cover up a change that it had missed.
  await context.addInitScript(() => (window.setInterval = () => 0));
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().stack));
  context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return async (query) => {
    const tab = await context.newPage();
    await tab.goto(`${url}/${query}`);
    return tab;
  };
}

// sees waits until the selector shows that text.
export const sees = (tab, selector, text) => tab.locator(selector, { hasText: text }).first().waitFor();

// lacks waits until the text is nowhere in the document, whether shown or not.
export const lacks = (tab, text) => tab.locator("body", { hasText: text }).waitFor({ state: "detached" });

export const isLive = (tab) => sees(tab, "#live", /^Live$/);

export const focused = (tab) => tab.evaluate(() => document.activeElement.id || document.activeElement.textContent);

export const parameter = (tab, name) => new URL(tab.url()).searchParams.get(name);

// stall holds back a tab's reads, though not its stream, until the function that it returns is called. That may be
// told what to do with them, other than to let them through.
export async function stall(tab) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await tab.route(/\/(search|vessels|departures)\b/, (route) => released.then((handle) => handle(route)));
  return (handle = (route) => route.continue()) => release(handle);
}

// setBackground tells a tab that it is in the background, or back from it. A headless tab is never really there.
export function setBackground(tab, hidden) {
  return tab.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
}
