// Reads server-sent events with fetch, because EventSource cannot send a token.

import { open } from "./api.js";

// A connection that was cut gives no error, so silence counts as a failure. The server begins with an event, and
// then sends at least a comment every 15 seconds.
const firstWithin = 10_000;
const nextWithin = 25_000;

// events yields each event's type and data, until the stream ends or the caller leaves the loop.
export async function* events(url, signal) {
  const connection = new AbortController();
  const giveUp = () => connection.abort(new DOMException("The stream is silent.", "TimeoutError"));
  let timer = setTimeout(giveUp, firstWithin);
  try {
    const response = await open(url, AbortSignal.any([signal, connection.signal]));
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    let begun = false;
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const blocks = (unfinished + chunk.value).split("\n\n");
      unfinished = blocks.pop();
      for (const block of blocks) {
        const data = field(block, "data");
        if (!data) continue;
        begun = true;
        yield { type: field(block, "event"), data: JSON.parse(data) };
      }
      if (begun) {
        clearTimeout(timer);
        timer = setTimeout(giveUp, nextWithin);
      }
    }
  } finally {
    clearTimeout(timer);
    connection.abort();
  }
}

function field(block, name) {
  const line = block.split("\n").find((line) => line.startsWith(name + ":"));
  return line?.slice(name.length + 1).trim();
}
