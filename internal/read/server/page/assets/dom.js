// Builds the page's elements. Anyone may name a ship, so strings only ever become text, never HTML.

export const byID = (id) => document.getElementById(id);

// element returns a new element. Children that are null, undefined or false are left out.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

export const span = (className, ...children) => element("span", { className }, ...children);

// setText changes a node only if its text differs, because a screen reader announces every change to a status.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// setNotice shows a notice, or hides it if there is no text.
export function setNotice(node, text) {
  node.hidden = !text;
  setText(node, text);
}

// setMessage fills a panel's message, or empties it if there is no title. With retry, it offers to try again.
export function setMessage(panel, { title = "", text = "", retry } = {}) {
  const box = panel.querySelector(".message");
  if (box.dataset.says === title + text) return;
  box.dataset.says = title + text;
  if (box.contains(document.activeElement)) panel.querySelector("[tabindex]").focus();
  box.replaceChildren();
  if (title) box.append(element("strong", {}, title), element("p", {}, text));
  if (retry) box.append(element("button", { type: "button", onclick: retry }, "Try again"));
}
