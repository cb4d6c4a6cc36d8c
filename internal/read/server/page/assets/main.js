// Ties the panels to the address, and to the center's changes.
//
// A change says only that it is time to look: every panel then reads again, so the order, the pages and the counts are
// always the server's. Whenever the page may have missed a hide, it first empties the panels.

import * as address from "./address.js";
import { explain, get } from "./api.js";
import * as board from "./board.js";
import * as centers from "./centers.js";
import { follow } from "./changes.js";
import * as details from "./details.js";
import { byID } from "./dom.js";
import * as list from "./list.js";
import * as status from "./status.js";
import * as token from "./token.js";

const retryAfter = 2_000;
const refreshEvery = 10_000; // because a departure grows too old for the board with no change

const panels = [list, details, board];
const feeds = panels.map((panel) => panel.feed);
const refresh = () => feeds.forEach((feed) => feed.refresh());

let following = null; // the center on screen, and the controller that stops its stream
let needsPort = !address.current().port;

const listener = {
  onChange({ uuid, gone }) {
    if (gone) feeds.forEach((feed) => feed.drop(uuid));
    refresh();
  },
  onState({ live, cause }) {
    if (status.isLive() && !live) feeds.forEach((feed) => feed.forget());
    else refresh();
    status.show(live ? "live" : "down", cause);
  },
};

function show(state) {
  if (document.hidden || token.asked.aborted) return;
  const center = centers.resolve(state.center);
  if (center !== state.center) return address.correct({ center });
  if (center !== following?.center) {
    stop();
    following = { center, controller: new AbortController() };
    follow(center, listener, following.controller.signal);
  }
  // The title names no vessel, because the browser's history would keep the name after a hide.
  document.title = `${center} · Vessel register`;
  byID("register").dataset.view = state.vessel ? "details" : state.view;
  centers.show(state);
  panels.forEach((panel) => panel.show(state));
}

// stop closes the stream, and empties the panels.
function stop() {
  following?.controller.abort();
  following = null;
  feeds.forEach((feed) => feed.ask(null));
  status.show("connecting");
}

// A browser may freeze a tab in the background, or keep a page for Back. Neither holds a connection or a vessel.
function onVisibilityChange() {
  if (token.asked.aborted) return;
  if (document.hidden) stop();
  else show(address.current());
}

// onListed offers the centers and ports of the listed vessels. A newcomer's board opens on the latest departure.
function onListed() {
  const { answer } = list.feed;
  centers.suggest(answer?.vessels ?? []);
  const port = board.suggest(answer?.vessels ?? []);
  if (!needsPort || !port) return;
  needsPort = false;
  if (!address.current().port) queueMicrotask(() => address.correct({ port }));
}

async function start() {
  try {
    centers.start(await get("v1/centers"));
  } catch (error) {
    if (token.asked.aborted) return;
    status.show("down", explain(error));
    setTimeout(start, retryAfter);
    return;
  }
  byID("viewer").hidden = byID("register").hidden = false;
  address.link(byID("view-vessels"), { view: "", vessel: "" });
  address.link(byID("view-departures"), { view: "departures", vessel: "" });
  list.listed.addEventListener("change", onListed);
  document.addEventListener("visibilitychange", onVisibilityChange);
  setInterval(refresh, refreshEvery);
  address.listen(show);
}

token.asked.onabort = () => {
  stop();
  status.hide();
  byID("viewer").hidden = byID("register").hidden = true;
};

start();
