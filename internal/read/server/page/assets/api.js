// Requests to the server's HTTP API.

import * as token from "./token.js";

const answerWithin = 10_000;

// A Refusal is an answer other than 200. Its message is the server's own explanation.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// path returns the address of one of a center's reads. It is relative, so that the page works behind a proxy's prefix.
export function path(center, segments, parameters = {}) {
  const query = String(new URLSearchParams(parameters));
  return ["v1/centers", ...[center, ...segments].map(encodeURIComponent)].join("/") + (query && "?" + query);
}

// open returns a successful response, whose body is yet to be read.
export async function open(url, signal) {
  // Without no-store, a browser makes a request wait for another tab's request to the same address.
  const response = await fetch(url, { signal, headers: token.headers(), cache: "no-store" });
  if (response.ok) return response;
  if (response.status === 401) token.ask();
  const problem = await response.json().catch(() => ({})); // a proxy's error may not be JSON
  throw new Refusal(response.status, problem.detail ?? `The server answered with status ${response.status}.`);
}

// get returns the JSON at url, or fails in good time.
export async function get(url, signal = new AbortController().signal) {
  const response = await open(url, AbortSignal.any([signal, AbortSignal.timeout(answerWithin)]));
  return response.json();
}

// explain says why a request failed, as a sentence.
export function explain(error) {
  if (error instanceof Refusal) return sentence(error.message);
  return error.name === "TimeoutError" ? "The server does not answer." : "The server cannot be reached.";
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");
