// The board of a port's latest departures.

import * as address from "./address.js";
import { get, path } from "./api.js";
import { byID, element, setMessage, setText, span } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { Rows } from "./rows.js";

const boardSize = 20;
const suggestions = 5;
const holds = "The board holds only cargo ships that left in the last 20 hours, or less if departures expire sooner.";

const panel = byID("board");
const box = byID("port");
const rows = new Rows(byID("departures"), row);
const ports = new Rows(byID("ports"), (port) => element("li", {}, address.link(element("a", {}, port), { port })));
let shown = null; // the port in the address

export const feed = new Feed(load, render);

export function show({ center, port }) {
  if (port !== shown) {
    shown = box.value = port;
    feed.ask(null); // the last port's ships must not stand in for this one's
    render(feed);
  }
  feed.ask(port ? { center, port } : null);
}

// suggest offers the ports that those vessels last left, and returns the port of the latest departure.
export function suggest(vessels) {
  const departed = vessels.filter((vessel) => vessel.last_departure_port);
  departed.sort((a, b) => new Date(b.last_departure_time) - new Date(a.last_departure_time));
  const latest = [...new Set(departed.map((vessel) => vessel.last_departure_port))].slice(0, suggestions);
  ports.show(latest.toSorted());
  return latest[0];
}

async function load({ center, port }, signal) {
  const { vessels, next } = await get(path(center, ["departures", port], { limit: boardSize }), signal);
  // There is no list of ports. A port is known if some vessel last left it, however long ago.
  const known = vessels.length > 0 || (await get(path(center, ["search"], { port, limit: 1 }), signal)).total > 0;
  return { vessels, known, more: Boolean(next) };
}

function render({ answer, error, busy }) {
  panel.ariaBusy = busy;
  rows.show(error || !shown ? [] : answer?.vessels);
  setMessage(panel, message(feed));
  setText(byID("board-note"), answer?.more ? `These are the latest ${boardSize}. ${holds}` : holds);
}

function message({ request, answer, error, retry }) {
  if (error) return { title: "The departures could not be read", text: error, retry };
  if (!shown) return { title: "Choose a port", text: "Enter its code, as the departures give it." };
  if (!answer || answer.vessels.length > 0) return {};
  if (answer.known) return { title: "No recent departures", text: `Ships have left ${shown}, but not lately.` };
  return { title: "Unknown port", text: `No vessel that ${request.center} sees last left ${shown}. Check the code.` };
}

function row(vessel) {
  const link = element("a", {},
    format.time(vessel.last_departure_time, "clock"),
    span("title", format.name(vessel), format.hiddenTag(vessel)),
    span("day", format.day(vessel.last_departure_time)));
  return element("li", {}, address.link(link, { vessel: vessel.uuid }));
}

const choose = () => address.go({ port: box.value.trim().toUpperCase() });
box.onchange = choose;
byID("choose-port").onsubmit = (event) => {
  event.preventDefault();
  choose();
};
