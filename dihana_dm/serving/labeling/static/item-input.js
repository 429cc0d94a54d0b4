// A combobox that edits a list of items.

import { session } from "./api.js";
import { createButton, createElement } from "./dom.js";

const MAX_OPTION_COUNT = 7;
const CALLER_ITEMS = {
  Affirmation: "says yes",
  Negation: "says no",
  Closing: "ends the call",
  "Thank-You": "thanks the agent",
  Select: "takes the offer",
  "Request-Alts": "wants another offer",
  "Affirm-Intent": "accepts a suggested next step",
  "Negate-Intent": "declines a suggested next step",
  Transfer: "wants a person",
  Restart: "starts over",
  "Not-Understood": "did not understand",
};
// Each kind has a description and the source of its topics. A required topic ends in a colon.
const AGENT_KINDS = {
  "Question:": ["asks for a value", "values"],
  Confirmation: ["reads the marked values back", "values"],
  "Offer:": ["presents a search result", "concepts"],
  Answer: ["states the marked values", "values"],
  "Notify-Success:": ["reports a completed action", "concepts"],
  "Notify-Failure:": ["reports a failure, or no result", "concepts"],
  "Offer-Intent:": ["suggests a next step", "concepts"],
  "Inform-Count:": ["states the number of results", "concepts"],
  "New-Query": ["asks if there is anything else"],
  "Not-Understood": ["asks the caller to repeat"],
  Transfer: ["hands over to a person"],
  Closing: ["says goodbye"],
};

/** Return the known items of `speaker`, as a map from item to description. */
function listOptions(speaker, valueNames) {
  const { items } = session.status;
  const agentTopics = items.agent.map((item) => item.split(":")[1]).filter(Boolean);
  const concepts = [...items.caller, ...agentTopics].filter(
    (item) => !(item in CALLER_ITEMS || item.includes("=") || valueNames.includes(item)),
  );
  if (speaker === "caller")
    return new Map([
      ...[...items.caller, ...concepts].map((item) => [item, ""]),
      ...Object.entries(CALLER_ITEMS),
      ...valueNames.map((name) => [name, "asks for this value"]),
      ...valueNames.map((name) => [`${name}=offered`, "takes the agent's value"]),
    ]);
  const kinds = Object.entries(AGENT_KINDS);
  const topics = { values: valueNames, concepts };
  return new Map([
    ...items.agent.map((item) => [item, ""]),
    ...kinds.map(([kind, [description]]) => [kind, description]),
    ...kinds.flatMap(([kind, [description, source]]) =>
      (topics[source] ?? []).map((topic) => [
        `${kind.replace(":", "")}:${topic}`,
        description.replace("marked values", "value"),
      ]),
    ),
  ]);
}

function filterOptions(options, text) {
  const query = text.trim().toLowerCase();
  const words = query.split(/[\s:]+/);
  const rank = (item) =>
    item.toLowerCase() === query ? 0 : item.toLowerCase().startsWith(words[0]) ? 1 : 2;
  const matches = [...options]
    .filter(([item]) => words.every((word) => item.toLowerCase().includes(word)))
    .filter(([item]) => !(item.endsWith(":") && query.includes(":")))
    .sort(([first], [second]) => rank(first) - rank(second))
    .slice(0, MAX_OPTION_COUNT);
  const isNew = query && !query.endsWith(":") && !matches.some(([item]) => rank(item) === 0);
  return isNew ? [...matches, [text.trim(), "new item"]] : matches;
}

/** Return the element of a combobox that modifies the array `items`, and its text input. */
export function createItemInput(speaker, items, getValueNames) {
  const listId = `options-${Math.random().toString(36).slice(2)}`;
  const chips = createElement("span.chips");
  const list = createElement("ul.options", { id: listId, role: "listbox", hidden: true });
  const input = createElement("input", {
    role: "combobox",
    ariaLabel: "Items",
    ariaAutoComplete: "list",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
  });
  input.setAttribute("aria-controls", listId);
  let options = [];
  let activeIndex = 0;

  function render(isOpen = input.value !== "") {
    const removeItem = (item) => {
      items.splice(items.indexOf(item), 1);
      render();
      input.focus();
    };
    chips.replaceChildren(
      ...items.map((item) =>
        Object.assign(
          createButton("button.chip", item, () => removeItem(item)),
          {
            ariaLabel: `Remove ${item}`,
          },
        ),
      ),
    );
    const example = speaker === "caller" ? "FindRestaurant" : "Question:date";
    input.placeholder = items.length ? "Add an item" : `Type an item, such as ${example}`;
    options = isOpen ? filterOptions(listOptions(speaker, getValueNames()), input.value) : [];
    list.replaceChildren(
      ...options.map(([item, description], index) =>
        createElement(
          "li",
          {
            id: `${listId}-${index}`,
            role: "option",
            ariaSelected: index === activeIndex,
            onmousedown: (event) => event.preventDefault(), // keep the focus
            onclick: () => addItem(item),
          },
          createElement("code", {}, item),
          createElement("span", {}, description),
        ),
      ),
    );
    list.hidden = !options.length;
    list.children[activeIndex]?.scrollIntoView({ block: "nearest" });
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", list.hidden ? "" : `${listId}-${activeIndex}`);
  }

  function addItem(item) {
    const needsTopic = item.endsWith(":");
    if (!needsTopic && !items.includes(item)) items.push(item);
    input.value = needsTopic ? item : "";
    activeIndex = 0;
    render();
  }

  input.oninput = () => {
    activeIndex = 0;
    render();
  };
  input.onclick = () => render(true);
  input.onblur = () => render(false);
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      activeIndex = options.length ? (activeIndex + step + options.length) % options.length : 0;
      render(true);
    } else if (event.key === "Enter" && (options.length || input.value) && !event.isComposing) {
      addItem(options[activeIndex]?.[0] ?? input.value.trim());
    } else if (event.key === "Backspace" && !input.value) {
      if (!event.repeat) items.pop();
      render();
    } else if (event.key === "Escape" && (options.length || !input.closest("dialog"))) {
      if (!options.length) items.length = 0;
      input.value = "";
      render();
    } else return;
    event.preventDefault();
    event.stopPropagation();
  };
  render();
  return { element: createElement("div.combobox", {}, chips, input, list), input };
}
