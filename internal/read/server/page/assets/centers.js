// The choice of center.

import * as address from "./address.js";
import { byID, element, setNotice } from "./dom.js";

// The center of a newcomer to a server that names none. It has no vessels of its own, so it sees the public ones.
const guest = "guest";

const menu = byID("center");
const dialog = byID("ask-center");
const offered = new Set();
let any = false; // whether the server answers for every center

// start takes the server's answer to /v1/centers.
export function start(served) {
  any = served.any;
  offer(served.centers);
}

// resolve returns the center to show for the one in the address. If the server refuses that one, it says so.
export function resolve(wanted) {
  if (wanted && (any || offered.has(wanted))) return wanted;
  const [center = guest] = offered;
  if (wanted) setNotice(byID("other-center"), `You cannot read as ${wanted} here. This is what ${center} sees.`);
  return center;
}

export function show({ center }) {
  offer([center]);
  menu.value = center;
}

// suggest adds the centers of those vessels to the menu, if the server answers for them.
export function suggest(vessels) {
  if (any) offer(vessels.map((vessel) => vessel.creation_center));
}

function offer(centers) {
  if (centers.every((center) => offered.has(center))) return;
  centers.forEach((center) => offered.add(center));
  menu.replaceChildren(...[...offered].sort().map((value) => element("option", { value }, value)));
  if (any) menu.append(element("option", { value: "" }, "Another…"));
  menu.value = address.current().center;
}

function choose(center) {
  setNotice(byID("other-center"), "");
  address.go({ center, page: 1 });
}

menu.onchange = () => {
  if (menu.value) return choose(menu.value);
  menu.value = address.current().center;
  dialog.returnValue = "";
  dialog.showModal();
};

dialog.onclose = () => {
  const center = byID("center-name").value.trim();
  if (dialog.returnValue === "show" && center) choose(center);
};
