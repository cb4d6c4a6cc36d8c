// The bearer token of a server with --tokens. It is kept for this tab only, and never in the address.

import { byID } from "./dom.js";

const key = "token";

// saved returns null if the browser forbids storage, which a server without tokens does not need.
function saved() {
  try {
    return sessionStorage.getItem(key);
  } catch {
    return null;
  }
}

export const headers = () => (saved() ? { Authorization: "Bearer " + saved() } : {});

// asked is aborted when the server asks for a token. The page must then drop all that it shows.
const asking = new AbortController();
export const asked = asking.signal;

export function ask() {
  if (asked.aborted) return;
  if (saved()) byID("refusal").textContent = "The server does not accept that token.";
  sessionStorage.removeItem(key);
  asking.abort();
  byID("sign-in").hidden = false;
  byID("token").focus();
}

// Signing in or out loads the page anew, so that nothing is left of what another token could see.
byID("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem(key, byID("token").value.trim());
  location.reload();
};

byID("sign-out").hidden = !saved();
byID("sign-out").onclick = () => {
  sessionStorage.removeItem(key);
  location.reload();
};
