// A small fleet of made-up ships, and the events that change it.

import { randomUUID } from "node:crypto";

// Name, category, creation center, and perhaps the port that it left and how many minutes ago.
const table = [
  ["Albatross Trader", "cargo", "oslo", "NOOSL", 12],
  ["Amber Strait", "tanker", "rotterdam"],
  ["Aurora Skagerrak", "ferry", "oslo"],
  ["Baltic Heron", "cargo", "gdansk", "PLGDN", 95],
  ["Belle Étoile", "cargo", "le-havre", "NOOSL", 47],
  ["Brume du Matin", "fishing", "le-havre"],
  ["Cape Meridian", "cargo", "rotterdam", "NLRTM", 130],
  ["Cormorant Bay", "tanker", "bergen"],
  ["Drøbak Pilot", "pilot", "oslo"],
  ["Eider Sound", "cargo", "bergen", "NOOSL", 164],
  ["Fjordlys", "passenger", "bergen"],
  ["Goéland d’Argent", "cargo", "le-havre", "FRLEH", 210],
  ["Halcyon Reach", "cargo", "rotterdam", "NOOSL", 251],
  ["Havmåke", "ferry", "bergen"],
  ["Isbjørn", "tug", "oslo"],
  ["Jutland Carrier", "cargo", "oslo", "NOOSL", 388],
  ["Kittiwake", "fishing", "bergen"],
  ["Lofoten Star", "cargo", "bergen", "NOOSL", 502],
  ["Mistral Nord", "cargo", "le-havre", "NOOSL", 655],
  ["Nordkapp Spirit", "cargo", "oslo", "NOOSL", 790],
  ["Old Lantern", "cargo", "oslo", "SEGOT", 21 * 60],
  ["Petrel", "tug", "rotterdam"],
  ["Rijnmond Express", "ferry", "rotterdam"],
  ["Solvind", "tanker", "oslo"],
  ["Transatlantique Méditerranéenne", "passenger", "le-havre"],
];

export const ships = Object.fromEntries(table.map(([name, category, center, port, minutesAgo], i) => {
  const attributes = { imo: String(1_000_019 + i * 3_571), callsign: `XX${101 + i}` };
  return [name, { uuid: randomUUID(), name, category, center, port, minutesAgo, attributes }];
}));

let clock = Date.now() - 60_000;

function event(ship, type, data) {
  const time = new Date(++clock).toISOString();
  return { specversion: "1.0", id: randomUUID(), source: "/test", subject: ship.uuid, type, time, data };
}

export function created(ship, changes = {}) {
  const { name, category, center, attributes } = { ...ship, ...changes };
  const data = { name, category, creation_center: center, visibility: "all_centers", attributes };
  return event(ship, "vessel.created", data);
}

export function departed(ship, port, minutesAgo) {
  return event(ship, "vessel.departure_recorded", { port, departed_at: new Date(Date.now() - minutesAgo * 60_000) });
}

export const hide = (ship) => event(ship, "vessel.visibility_changed", { visibility: "creation_center_only" });
export const reveal = (ship) => event(ship, "vessel.visibility_changed", { visibility: "all_centers" });

export const history = () => Object.values(ships).flatMap((ship) => {
  return ship.port ? [created(ship), departed(ship, ship.port, ship.minutesAgo)] : [created(ship)];
});
