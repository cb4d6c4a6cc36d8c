// One vessel's details.

import * as address from "./address.js";
import { get, path } from "./api.js";
import { byID, element, setMessage, setText, span } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";

const labels = new Map([["imo", "IMO"], ["mmsi", "MMSI"], ["callsign", "Call sign"], ["former_names", "Former names"]]);

const panel = byID("details");
const title = byID("details-title");
let shown = ""; // the ID in the address
let drawn = ""; // the JSON of the vessel on screen
let opener = null; // the link that led here, which gets the focus back

export const feed = new Feed(load, render);

export function show({ center, vessel }) {
  const moved = vessel !== shown;
  if (moved) feed.ask(null); // the last vessel must not stand in for this one
  feed.ask(vessel ? { center, vessel } : null);
  if (!moved) return;
  const hadFocus = panel.contains(document.activeElement);
  shown = vessel;
  panel.hidden = !vessel;
  if (vessel) {
    opener = document.activeElement.closest("a");
    title.focus();
  } else if (hadFocus) {
    [opener, byID("vessels"), byID("departures")].find((node) => node?.checkVisibility())?.focus();
  }
}

async function load({ center, vessel }, signal) {
  try {
    return { vessels: [await get(path(center, ["vessels", vessel]), signal)] };
  } catch (error) {
    if (error.status === 404) return { vessels: [] };
    throw error;
  }
}

function render({ request, answer, error, busy, retry }) {
  const vessel = answer?.vessels[0];
  panel.ariaBusy = busy;
  setText(title, vessel?.name ?? "Vessel");
  if (error) {
    setMessage(panel, { title: "The vessel could not be read", text: error, retry });
  } else if (answer && !vessel) {
    setMessage(panel, { title: "No such vessel", text: `It does not exist, or it is hidden from ${request.center}.` });
  } else {
    setMessage(panel);
  }

  if (JSON.stringify(vessel) === drawn) return;
  drawn = JSON.stringify(vessel);
  if (byID("facts").contains(document.activeElement)) title.focus();
  byID("facts").replaceChildren(...(vessel ? facts(vessel) : []));
}

function facts(vessel) {
  const attributes = Object.entries(vessel.attributes ?? {});
  return [
    fact("Category", span("category", vessel.category)),
    fact("Center", vessel.creation_center),
    fact("Seen by", format.isHidden(vessel) ? span("tag private", `${vessel.creation_center} only`) : "All centers"),
    ...attributes.map(([key, value]) => fact(labels.get(key) ?? key.replaceAll("_", " "), value)),
    ...(vessel.last_departure_port ? [departure(vessel)] : []),
    fact("UUID", element("code", {}, vessel.uuid)),
  ];
}

function departure({ last_departure_port: port, last_departure_time: time }) {
  const link = address.link(element("a", {}, port), { port, view: "departures", vessel: "" });
  return fact("Last departure", link, ", ", format.time(time, "full"));
}

const fact = (label, ...value) => element("div", {}, element("dt", {}, label), element("dd", {}, ...value));

const close = () => address.go({ vessel: "" });
byID("close").onclick = close;
panel.onkeydown = (event) => {
  if (event.key === "Escape") close();
};
