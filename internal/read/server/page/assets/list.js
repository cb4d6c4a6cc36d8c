// The search box, and the sorted list with its pages.

import * as address from "./address.js";
import { get, path } from "./api.js";
import { byID, element, setMessage, setText, span } from "./dom.js";
import { Feed } from "./feed.js";
import * as format from "./format.js";
import { Rows } from "./rows.js";

const pageSize = 12;
const typingPause = 150;

// The matches whose reason cannot be seen in the name.
const matchTags = { typo: "Near miss", former_name: "By former name" };

const panel = byID("list");
const box = byID("text");
const rows = new Rows(byID("vessels"), row);
let lastPage = 1;
let typing = null; // the timer of a search that is yet to start

export const feed = new Feed(load, render);

// listed sends a "change" event whenever the feed has been drawn.
export const listed = new EventTarget();

export function show({ center, q, page }) {
  if (!typing && box.value !== q) box.value = q;
  feed.ask({ center, q, page });
}

async function load({ center, q, page }, signal) {
  const found = await get(path(center, ["search"], { q, offset: (page - 1) * pageSize, limit: pageSize }), signal);
  return { total: found.total, vessels: found.vessels.map((vessel, i) => ({ ...vessel, match: found.matches?.[i] })) };
}

function render({ request, answer, error, busy }) {
  panel.ariaBusy = busy;
  rows.show(error ? [] : answer?.vessels);
  setMessage(panel, message(feed));
  if (busy) setText(byID("count"), request.q ? "Searching…" : "Loading…");
  else setText(byID("count"), answer ? summary(request, answer) : "");
  listed.dispatchEvent(new Event("change"));
  if (busy) return;

  lastPage = Math.max(1, Math.ceil((answer?.total ?? 0) / pageSize));
  setText(byID("page"), answer ? `Page ${request.page} of ${lastPage.toLocaleString("en")}` : "");
  // A button that is really disabled would lose the focus.
  byID("previous").ariaDisabled = !answer || request.page <= 1;
  byID("next").ariaDisabled = !answer || request.page >= lastPage;
  if (answer && request.page > lastPage) address.correct({ page: lastPage });
}

function summary({ q, page }, { total }) {
  const all = q ? format.count(total, "match", "matches") : format.count(total, "vessel", "vessels");
  if (total <= pageSize) return all;
  const [first, last] = [(page - 1) * pageSize + 1, Math.min(page * pageSize, total)];
  return `${first.toLocaleString("en")}–${last.toLocaleString("en")} of ${all}`;
}

function message({ request, answer, error, busy, retry }) {
  if (error) return { title: "The vessels could not be read", text: error, retry };
  if (busy || answer?.total !== 0) return {};
  if (request.q) {
    return { title: "No vessel matches", text: "Try part of a name, or a whole IMO number, MMSI or call sign." };
  }
  return { title: "No vessels yet", text: `Those that ${request.center} may see will appear as they are created.` };
}

function row(vessel) {
  const tag = matchTags[vessel.match];
  const imo = vessel.attributes?.imo;
  const link = element("a", {},
    format.picture(vessel),
    span("title",
      format.name(vessel),
      tag && span("tag match", tag),
      format.hiddenTag(vessel),
      vessel.match === "former_name" && span("aside", "formerly ", format.formerNames(vessel))),
    span("fields",
      span("imo", imo && span("label", "IMO "), imo),
      span("category", vessel.category),
      span("center", vessel.creation_center)));
  return element("li", {}, address.link(link, { vessel: vessel.uuid }));
}

function search() {
  clearTimeout(typing);
  typing = null;
  if (box.value === address.current().q) feed.retry();
  else address.go({ q: box.value, page: 1 }, box.value && "typing");
}

function turn(button, by) {
  if (button.ariaDisabled === "true") return;
  address.go({ page: Math.max(1, Math.min(address.current().page + by, lastPage)) });
  if (panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
}

box.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(search, typingPause);
};
byID("search").onsubmit = (event) => {
  event.preventDefault();
  search();
};
byID("previous").onclick = () => turn(byID("previous"), -1);
byID("next").onclick = () => turn(byID("next"), +1);
