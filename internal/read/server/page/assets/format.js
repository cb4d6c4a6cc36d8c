// How a vessel's fields are shown, in every panel alike.

import { byID, element, span } from "./dom.js";

const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const formats = {
  clock: new Intl.DateTimeFormat("en-GB", clock),
  day: new Intl.DateTimeFormat("en-GB", { weekday: "short" }),
  full: new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", ...clock }),
  zone: new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" }),
};

// time returns a moment in the reader's time zone, which it names. The style is "clock" or "full".
export function time(text, style) {
  const date = new Date(text);
  const zone = formats.zone.formatToParts(date).find((part) => part.type === "timeZoneName").value;
  return element("time", { dateTime: text }, formats[style].format(date), " ", span("zone", zone));
}

export const day = (text) => formats.day.format(new Date(text));

export const count = (n, one, many) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

// name isolates a vessel's name, so that right-to-left text cannot reorder what is around it.
export const name = (vessel) => element("bdi", { className: "name" }, vessel.name);

export const isHidden = (vessel) => vessel.visibility !== "all_centers";

export const hiddenTag = (vessel) => isHidden(vessel) && span("tag private", "Hidden from others");

export const formerNames = (vessel) => vessel.attributes?.former_names;

// Categories are free text, so most get the last picture.
const pictures = [
  [/tanker/, "tanker"],
  [/cargo|container|bulk/, "cargo"],
  [/passenger|ferry|cruise/, "passenger"],
  [/^/, "other"],
];

export function picture(vessel) {
  const svg = byID("ship").content.firstElementChild.cloneNode(true);
  const [, kind] = pictures.find(([pattern]) => pattern.test(vessel.category));
  svg.classList.add(kind);
  svg.firstElementChild.setAttribute("href", "#ship-" + kind);
  return svg;
}
