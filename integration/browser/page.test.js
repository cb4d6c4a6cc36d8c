// The page, as its users meet it. browser_test.go runs this file.

import assert from "node:assert/strict";
import { test } from "node:test";
import { created, departed, hide, reveal, ships } from "./fleet.js";
import {
  control, desk, focused, isLive, lacks, parameter, phone, publish, sees, setBackground, stall, start,
} from "./site.js";

const belle = ships["Belle Étoile"];
const withBelleEverywhere = `?center=oslo&port=NOOSL&vessel=${belle.uuid}`;

async function seesEverywhere(tab, name) {
  for (const panel of ["#list", "#details", "#board"]) await sees(tab, panel, name);
}

async function openOnBelle(t) {
  const tab = await (await start(t))(withBelleEverywhere);
  await isLive(tab);
  await seesEverywhere(tab, belle.name);
  await sees(tab, "#count", "of 25 vessels");
  return tab;
}

async function hasLostBelle(tab) {
  await isLive(tab);
  await sees(tab, "#count", "of 24 vessels");
  await sees(tab, "#details", "No such vessel");
  await sees(tab, "#board", "Albatross Trader");
  assert.doesNotMatch(await tab.content(), /Belle/);
}

test("a hide, a reveal, a rename and a departure reach every panel", async (t) => {
  const tab = await openOnBelle(t);
  await publish(hide(belle));
  await hasLostBelle(tab);

  await tab.getByLabel("Seen from").selectOption("le-havre");
  await sees(tab, "#vessels li", /Belle Étoile.*Hidden from others/);
  await tab.goBack();
  await hasLostBelle(tab);

  await publish(reveal(belle));
  await seesEverywhere(tab, belle.name);
  await sees(tab, "#count", "of 25 vessels");
  await publish(created(belle, { name: "Bonne Aventure" }), departed(belle, "NOOSL", 1));
  await seesEverywhere(tab, "Bonne Aventure");
  await sees(tab, "#departures li:first-child", "Bonne Aventure");
  await lacks(tab, belle.name);
});

test("a hide does not wait for a slow read, and an older answer does not undo it", async (t) => {
  const tab = await openOnBelle(t);
  const held = []; // the first answer with the new name, and all later ones
  let onHeld;
  const isHeld = new Promise((resolve) => (onHeld = resolve));
  await tab.route(/\/search\b/, async (route) => {
    const response = await route.fetch();
    if ((await response.text()).includes("Amber Sound")) onHeld(held.push({ route, response }));
    else await route.fulfill({ response });
  });
  await publish(created(ships["Amber Strait"], { name: "Amber Sound" }));
  await isHeld;
  await publish(hide(belle));
  await lacks(tab, belle.name);
  await held[0].route.fulfill({ response: held[0].response });
  await sees(tab, "#list", "Amber Sound");
  assert.doesNotMatch(await tab.content(), /Belle/);
  await tab.unrouteAll({ behavior: "ignoreErrors" });
});

for (const [outage, begin, end] of [["Cassandra", "fail", "heal"], ["the server", "stop", "resume"]]) {
  test(`while ${outage} is away the page says so and shows no ship, and then it catches up`, async (t) => {
    const tab = await openOnBelle(t);
    const release = await stall(tab);
    await control(begin);
    await sees(tab, "#live", "Not live");
    await sees(tab, "#not-live", "This page is not live");
    assert.doesNotMatch(await tab.content(), /Belle/);
    await publish(hide(belle));
    release();
    await control(end);
    await hasLostBelle(tab);
    assert.ok(await tab.locator("#not-live").isHidden());
  });
}

test("a tab in the background keeps no ship, and catches up on its return", async (t) => {
  const tab = await openOnBelle(t);
  await setBackground(tab, true);
  assert.doesNotMatch(await tab.content(), /Belle/);
  await publish(hide(belle));
  await setBackground(tab, false);
  await hasLostBelle(tab);
});

test("Back from another page does not bring back a hidden ship", async (t) => {
  const tab = await openOnBelle(t);
  await tab.goto(new URL("livez", tab.url()).href);
  await publish(hide(belle));
  await tab.evaluate(() => history.back());
  await hasLostBelle(tab);
});

test("reload, Back and a shared link keep the center, search, page, port and vessel", async (t) => {
  const open = await start(t);
  const tab = await open("");
  await sees(tab, "#departures", "Albatross Trader"); // a newcomer's board is not empty
  await tab.getByLabel("Seen from").selectOption("bergen");
  await tab.getByRole("button", { name: "Next" }).click();
  await sees(tab, "#count", "13–24");
  await tab.getByLabel("Port", { exact: true }).fill("frleh");
  await tab.keyboard.press("Enter");
  await tab.getByRole("link", { name: "Kittiwake" }).click();
  await tab.reload();
  for (const same of [tab, await open(new URL(tab.url()).search)]) {
    await sees(same, "#count", "13–24");
    await sees(same, "#board", "Goéland");
    await sees(same, "#details", "Kittiwake");
    assert.equal(await same.getByLabel("Seen from").inputValue(), "bergen");
  }

  await tab.getByRole("searchbox").pressSequentially("petrel", { delay: 200 });
  await tab.waitForURL(/q=petrel/);
  await tab.reload();
  await sees(tab, "#count", "1 match");
  assert.equal(await tab.getByRole("searchbox").inputValue(), "petrel");
  await tab.goBack(); // the whole word is one step
  await sees(tab, "#count", "13–24");
  assert.equal(await tab.getByRole("searchbox").inputValue(), "");
});

test("any center can be named, if the server answers for all", async (t) => {
  const tab = await (await start(t))("");
  await tab.getByLabel("Seen from").selectOption("Another…");
  await tab.getByLabel("Name", { exact: true }).fill("tromsø/nord");
  await tab.keyboard.press("Enter");
  await tab.waitForURL(/center=troms/);
  await publish(created(belle, { center: "tromsø/nord" }), hide(belle));
  await sees(tab, "#vessels li", /Belle Étoile.*Hidden from others/);
});

test("search says which hits are near misses or former names", async (t) => {
  const tab = await (await start(t))("?center=oslo&q=kittiwake");
  await publish(
    created(ships.Petrel, { attributes: { former_names: "Kittiwake" } }),
    created(ships.Solvind, { name: "Kittywake" }),
  );
  await sees(tab, "#count", "3 matches");
  assert.deepEqual(
    await tab.locator("#vessels .title").allTextContents(),
    ["Kittiwake", "PetrelBy former nameformerly Kittiwake", "KittywakeNear miss"],
  );
});

test("the board tells an unknown port from a quiet one, says what it holds, and names the time zone", async (t) => {
  const open = await start(t, { timezoneId: "Asia/Kolkata" });
  const tab = await open("?center=oslo&port=NOWHERE");
  await sees(tab, "#board", "Unknown port");
  assert.doesNotMatch(await tab.locator("#board").innerText(), /\bLive\b/);
  await tab.getByLabel("Port", { exact: true }).fill("segot");
  await tab.keyboard.press("Enter");
  await sees(tab, "#board", /No recent departures.*only cargo ships that left in the last 20 hours/s);
  await tab.getByRole("link", { name: "NOOSL" }).click();
  await sees(tab, "#departures time", /^\d\d:\d\d GMT\+5:30$/);
  await tab.locator("#departures a").first().click();
  await sees(tab, "#details time", /\d\d:\d\d GMT\+5:30$/);
});

test("eight tabs of different centers can all search, and all lose a hidden ship", async (t) => {
  const open = await start(t);
  const tabs = [];
  for (let i = 0; i < 8; i++) {
    tabs.push(await open(`?center=center-${i}&port=NOOSL`));
    await isLive(tabs[i]);
  }
  for (const tab of tabs) {
    await tab.getByRole("searchbox").fill("belle");
    await sees(tab, "#count", "1 match");
  }
  await publish(hide(belle));
  for (const tab of tabs) {
    await sees(tab, "#count", "0 matches");
    await lacks(tab, belle.name);
  }
});

test("a search shows that it is under way, and can be tried again if it fails", async (t) => {
  const tab = await openOnBelle(t);
  const release = await stall(tab);
  await tab.getByRole("searchbox").fill("petrel");
  await sees(tab, "#list[aria-busy=true] #count", "Searching…");
  release((route) => route.abort());
  await sees(tab, "#list", "The server cannot be reached");
  assert.equal(await tab.locator("#vessels li").count(), 0);
  await tab.unrouteAll();
  await tab.getByRole("button", { name: "Try again" }).click();
  await sees(tab, "#vessels", "Petrel");
});

test("the keyboard's focus survives the last page, the details and changes", async (t) => {
  const tab = await (await start(t))("?center=oslo&page=2");
  await isLive(tab);
  await sees(tab, "#count", "13–24");
  await tab.getByRole("button", { name: "Next" }).press("Enter");
  await sees(tab, "#count", "25–25");
  await tab.keyboard.press("Enter");
  assert.equal(await focused(tab), "next");
  assert.equal(parameter(tab, "page"), "3");

  await publish(hide(belle)); // which empties the last page
  await sees(tab, "#page", "Page 2 of 2");
  await tab.getByRole("link", { name: "Kittiwake" }).press("Enter");
  assert.equal(await focused(tab), "details-title");
  await tab.keyboard.press("Escape");
  assert.match(await focused(tab), /^Kittiwake/);
  await publish(created(ships.Kittiwake, { name: "Kittiwake II" }));
  await sees(tab, "#vessels a:focus", "Kittiwake II");
  await publish(hide(ships.Kittiwake));
  await lacks(tab, "Kittiwake");
  assert.equal(await focused(tab), "vessels");
});

test("on a phone words stay whole, Next goes to the top, and each view has the screen", async (t) => {
  const tab = await (await start(t, phone))("?center=oslo&page=2");
  await sees(tab, "#count", "13–24");
  await tab.evaluate(() => scrollTo(0, document.body.scrollHeight));
  await tab.getByRole("button", { name: "Previous" }).tap();
  await sees(tab, "#count", "1–12");
  assert.ok((await tab.locator("#vessels li").first().boundingBox()).y >= 0);

  await tab.getByRole("searchbox").fill("transatlantique");
  await sees(tab, "#count", "1 match");
  const linesOfEachWord = await tab.locator("#vessels .name").evaluate(({ firstChild: text }) => {
    return [...text.data.matchAll(/\S+/g)].map(({ 0: word, index }) => {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      return range.getClientRects().length;
    });
  });
  assert.deepEqual(linesOfEachWord, [1, 1]);

  await tab.locator("#vessels a").tap();
  await sees(tab, "#details", "le-havre");
  assert.ok(await tab.locator("#list").isHidden());
  await tab.getByRole("link", { name: "Departures" }).tap();
  await sees(tab, "#board", belle.name);
});

test("users' text stays text, and does not widen the page", async (t) => {
  const markup = "<img src=x onerror=alert(1)>";
  const name = markup + "W".repeat(70);
  const tab = await (await start(t))(`${withBelleEverywhere}&q=img`);
  await publish(created(belle, { name, center: markup, attributes: { note: markup } }));
  await seesEverywhere(tab, name);
  assert.equal(await tab.locator("main img").count(), 0);
  for (const { viewport } of [desk, phone]) {
    await tab.setViewportSize(viewport);
    const overflows = (nodes) => nodes.filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.id);
    assert.deepEqual(await tab.locator("html, .card").evaluateAll(overflows), []);
  }
});

test("with tokens the page asks for one, keeps it out of the address, and follows changes", async (t) => {
  const secret = "0123456789abcdef0123456789abcdef";
  const tab = await (await start(t, { server: { tokens: `oslo ${secret}\n` } }))("?center=bergen&port=NOOSL");
  const addresses = [];
  tab.on("request", (request) => addresses.push(request.url()));
  await tab.getByLabel("Token").fill("wrong");
  await tab.keyboard.press("Enter");
  await sees(tab, "#refusal", "does not accept");
  await tab.getByLabel("Token").fill(secret);
  await tab.keyboard.press("Enter");
  await isLive(tab);
  await sees(tab, "#other-center", "You cannot read as bergen");
  await sees(tab, "#board", belle.name);
  await publish(hide(belle));
  await lacks(tab, belle.name);
  assert.ok(![tab.url(), ...addresses].some((address) => address.includes(secret)));

  await tab.getByRole("button", { name: "Sign out" }).click();
  await tab.getByLabel("Token").waitFor();
  await lacks(tab, "Albatross");
});
