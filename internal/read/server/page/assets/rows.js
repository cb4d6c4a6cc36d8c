// Rows draws a list that changes under the reader's hands. A row that has not changed is left alone, so that focus,
// selected text and a click in progress survive.

export class Rows {
  #list;
  #build;
  #nodes = new Map(); // by the JSON of their items
  #focused = null; // where the link led that last had the focus

  // build(item) returns a row, which holds one link.
  constructor(list, build) {
    this.#list = list;
    this.#build = build;
  }

  // show draws the items. With null it draws none but keeps its height, so that the page does not jump during a read.
  show(items) {
    const list = this.#list;
    const hadFocus = list.contains(document.activeElement);
    if (hadFocus) this.#focused = document.activeElement.dataset.go ?? this.#focused;
    list.style.minHeight = items ? "" : `${list.offsetHeight}px`;

    const old = this.#nodes;
    this.#nodes = new Map();
    for (const item of items ?? []) {
      const key = JSON.stringify(item);
      this.#nodes.set(key, old.get(key) ?? this.#build(item));
    }
    for (const [key, node] of old) {
      if (!this.#nodes.has(key)) node.remove();
    }
    [...this.#nodes.values()].forEach((node, i) => {
      if (list.children[i] !== node) list.insertBefore(node, list.children[i] ?? null);
    });

    if (hadFocus) {
      const link = [...list.querySelectorAll("a")].find((a) => a.dataset.go === this.#focused);
      (link ?? list).focus({ preventScroll: true });
    }
  }
}
