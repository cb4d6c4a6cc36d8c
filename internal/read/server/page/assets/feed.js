// A Feed keeps one panel's vessels current. It never keeps a vessel that it cannot vouch for: a failed read drops them.

import { explain } from "./api.js";

// The pause between reads, so that a burst of changes costs only a few.
const restFor = 300;

export class Feed {
  answer = null; // what load returned, which has an array of vessels
  error = ""; // why the last read failed
  busy = false; // whether someone is waiting for a read, which is not so for a refresh

  #load;
  #render;
  #request = null;
  #reading = null; // the AbortController of the reads under way
  #outdated = false;
  #gone = new Set(); // the vessels that have gone since the read under way began

  // load(request, signal) reads the answer, and render(feed) draws it.
  constructor(load, render) {
    this.#load = load;
    this.#render = render;
  }

  get request() {
    return this.#request;
  }

  // ask reads the answer to a request, unless it is the present one. A null request stops the feed.
  ask(request) {
    if (JSON.stringify(request) === JSON.stringify(this.#request)) return;
    this.#request = request;
    if (!request) this.answer = null;
    this.retry();
  }

  // retry starts again at once, and abandons any read under way.
  retry = () => {
    this.#reading?.abort();
    this.#reading = null;
    this.error = "";
    this.busy = this.#request !== null;
    this.#render(this);
    this.refresh();
  };

  // refresh reads again, after any read under way.
  refresh() {
    this.#outdated = true;
    if (this.#request && !this.#reading) this.#readUntilCurrent();
  }

  // forget empties the panel until the next answer.
  forget() {
    this.answer = null;
    this.retry();
  }

  // drop takes a vessel off the screen without waiting for a read.
  drop(uuid) {
    this.#gone.add(uuid);
    if (this.answer?.vessels.some((vessel) => vessel.uuid === uuid)) this.#show(this.answer);
  }

  async #readUntilCurrent() {
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    while (this.#outdated) {
      this.#outdated = false;
      this.#gone.clear();
      const [read] = await Promise.allSettled([this.#load(this.#request, signal)]);
      if (signal.aborted) return;
      this.busy = false;
      this.error = read.reason ? explain(read.reason) : "";
      this.#show(read.value);
      await new Promise((resolve) => setTimeout(resolve, restFor));
      if (signal.aborted) return;
    }
    this.#reading = null;
  }

  #show(answer) {
    this.answer = answer ? { ...answer, vessels: answer.vessels.filter(({ uuid }) => !this.#gone.has(uuid)) } : null;
    this.#render(this);
  }
}
