// Says whether the page is live.

import { byID, setNotice, setText } from "./dom.js";

const labels = { connecting: "Connecting…", live: "Live", down: "Not live" };

// show takes one of the labels' keys, and for "down" the cause.
export function show(state, cause = "") {
  document.body.dataset.state = state;
  byID("live").hidden = false;
  setText(byID("live"), labels[state]);
  const warning = `This page is not live, and may miss changes. ${cause} The page will catch up by itself.`;
  setNotice(byID("not-live"), state === "down" ? warning : "");
}

export const isLive = () => document.body.dataset.state === "live";

export function hide() {
  byID("live").hidden = true;
  setNotice(byID("not-live"), "");
}
