// Element construction. Strings become text nodes, so a transcript is never parsed as markup.

export const getElement = (id) => document.getElementById(id);

export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Return a new element. `selector` is a tag with classes, such as "p.hint". */
export function createElement(selector, properties = {}, ...children) {
  const [tag, ...classNames] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classNames);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** Return a button that shows its shortcut `key`, if any. */
export const createButton = (selector, text, onclick, key) =>
  createElement(selector, { type: "button", onclick }, text, key && createElement("kbd", {}, key));

export const createChips = (items) =>
  createElement(
    "span.chips",
    {},
    items.length
      ? items.map((item) => createElement("span.chip", {}, item))
      : createElement("span.chip.empty", {}, "no item"),
  );

export function showNotice(text, isError = false) {
  Object.assign(getElement("notice"), { textContent: text, className: isError ? "failed" : "" });
}
