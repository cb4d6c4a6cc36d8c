// The address holds all of the page's state, so that reload, Back and a shared link show the same thing.

const defaults = { center: "", q: "", page: 1, port: "", vessel: "", view: "" };

let onChange = () => {};

export function current() {
  const given = new URLSearchParams(location.search);
  const state = Object.fromEntries(Object.keys(defaults).map((key) => [key, given.get(key) ?? ""]));
  state.page = /^[1-9]\d{0,6}$/.test(state.page) ? Number(state.page) : 1;
  return state;
}

// href returns the address of the present state with those changes.
export function href(changes) {
  const entries = Object.entries({ ...current(), ...changes }).filter(([key, value]) => value !== defaults[key]);
  return "?" + new URLSearchParams(entries);
}

// go moves to another state, as a step that Back undoes. Consecutive moves with the same name make a single step.
export function go(changes, name = null) {
  if (href(changes) === href({})) return;
  if (name && history.state === name) history.replaceState(name, "", href(changes));
  else history.pushState(name, "", href(changes));
  changed();
}

// correct changes the state without adding a step.
export function correct(changes) {
  history.replaceState(history.state, "", href(changes));
  changed();
}

// link makes an anchor lead to the present state with those changes, and keeps it so as the state moves on.
export function link(anchor, changes) {
  anchor.dataset.go = JSON.stringify(changes);
  const state = current();
  anchor.href = href(changes);
  anchor.ariaCurrent = Object.entries(changes).every(([key, value]) => state[key] === value);
  return anchor;
}

// listen calls the listener with the state, now and after every change.
export function listen(listener) {
  onChange = listener;
  changed();
}

function changed() {
  for (const anchor of document.querySelectorAll("a[data-go]")) link(anchor, JSON.parse(anchor.dataset.go));
  onChange(current());
}

addEventListener("popstate", changed);

addEventListener("click", (event) => {
  const anchor = event.target.closest("a[data-go]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(JSON.parse(anchor.dataset.go));
});
