// Follows a center's changes, without using up the browser's connections.
//
// A browser opens at most six connections to a server, for all of its tabs together. So only three tabs keep a stream
// open. Any other tab polls: it connects, takes the state, and hangs up. The page reads everything again after each
// state, so it misses nothing between connections, and needs no token to resume from.

import { explain, path, sentence } from "./api.js";
import { events } from "./stream.js";

const slots = ["stream 1", "stream 2", "stream 3"];
const reconnectAfter = 2_000;

// follow calls listener.onState({live, cause}) and listener.onChange({uuid, gone}) until the signal is aborted.
export async function follow(center, listener, signal) {
  while (!signal.aborted) {
    try {
      await withSlot((stay) => connect(center, listener, stay, signal));
    } catch (error) {
      if (!signal.aborted) listener.onState({ live: false, cause: explain(error) });
    }
    await new Promise((resolve) => setTimeout(resolve, reconnectAfter));
  }
}

async function connect(center, listener, stay, signal) {
  for await (const { type, data } of events(path(center, ["changes"]), signal)) {
    signal.throwIfAborted();
    if (type === "change") listener.onChange(data);
    if (type !== "state") continue;
    listener.onState({ live: data.live, cause: data.cause && sentence(data.cause) });
    if (!stay) return;
  }
  listener.onState({ live: false, cause: "The server has closed the connection." });
}

// withSlot calls work(true) while it holds a slot, or work(false) if none is free. Browsers have no locks on plain
// HTTP, except to localhost, so there every tab polls.
async function withSlot(work) {
  for (const slot of navigator.locks ? slots : []) {
    const done = await navigator.locks.request(slot, { ifAvailable: true }, async (lock) => {
      if (lock) await work(true);
      return lock !== null;
    });
    if (done) return;
  }
  await work(false);
}
