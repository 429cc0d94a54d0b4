// The editor of one group: its members, their values, and the items that they share.

import { session } from "./api.js";
import { createButton, createChips, createElement, getElement } from "./dom.js";
import { createItemInput } from "./item-input.js";
import { editValue, getSelectedRange, renderText } from "./values.js";

const serializeLabel = (items, spans) => JSON.stringify([items.toSorted(), spans]);

/**
 * Fill `container` with an editor for `question`.
 *
 * `actions` are {text, key, run}; the first is the default. `run` gets the "name" edit for the
 * checked members. With `splitsRows`, a row can get its own items, as each does in a spot check.
 */
export function renderEditor(container, question, options) {
  const { title, hint, actions, hasValues = true, splitsRows = false } = options;
  const { speaker, is_spot_check: isSpotCheck } = question;
  const items = [...question.items];
  const members = question.members.map((member) => ({
    ...member,
    isChecked: true,
    ownItems: isSpotCheck ? member.items : null,
    proposedLabel: serializeLabel(member.items, member.spans),
  }));
  const getValueNames = () => [
    ...new Set([
      ...session.status.value_names,
      ...members.flatMap((member) => member.spans.map((span) => span.name)),
      ...question.items.filter((item) => item.startsWith("Question:")).map((item) => item.slice(9)),
    ]),
  ];
  const { element: combobox, input } = createItemInput(speaker, items, getValueNames);
  const list = createElement("ol.members");
  const error = createElement("p.error", { role: "alert" });
  const isGroup = members.length > 1;
  let isBusy = false;

  const restoreFocus = () => (isSpotCheck ? primary : input).focus({ preventScroll: true });

  const markValue = (utterances, span) =>
    editValue(utterances, span, getValueNames(), () => {
      renderMembers();
      restoreFocus();
    });

  function openRow(member) {
    const saveRow = (edit) =>
      Object.assign(member, {
        ownItems: edit.items,
        spans: edit.members[0].spans,
        isChecked: true,
      });
    const omitRow = { text: "Leave out", key: ">", run: () => (member.isChecked = false) };
    openEditorDialog(
      { speaker: member.speaker, items: member.ownItems ?? items, members: [member] },
      {
        title: "Label this row alone",
        hint: "The other rows keep their items.",
        actions: [{ text: "Done", key: "Enter", run: saveRow }, ...(isSpotCheck ? [] : [omitRow])],
        onClose() {
          renderMembers();
          restoreFocus();
        },
      },
    );
  }

  function renderMember(member, index) {
    const text = renderText(member, (span) => markValue([member], span));
    const isLeading = !index && !isSpotCheck;
    const otherSpeaker = member.speaker === "caller" ? "Agent" : "Caller";
    const createContext = (words) =>
      words && createElement("p.context", { title: words }, createElement("b", {}, otherSpeaker), words);
    const checkbox = createElement("input", {
      type: "checkbox",
      checked: member.isChecked,
      ariaLabel: `Include row ${index + 1}`,
      onchange: () => (member.isChecked = checkbox.checked),
    });
    const key = `${index + 1}`;
    const changeButton = createButton("button.quiet", "Change", () => openRow(member), key);
    changeButton.ariaLabel = `Change row ${key}`;
    member.getRange = () => getSelectedRange(text, member.text);
    return createElement(
      isLeading ? "li.leading" : "li",
      {},
      // What "yes" means depends on the question, so a caller's row always shows it.
      (isLeading || member.speaker === "caller") && createContext(member.before),
      createElement(
        "div.member",
        {},
        isSpotCheck && createElement(`span.speaker.${member.speaker}`, {}, member.speaker),
        isGroup &&
          !isSpotCheck &&
          createElement("label", {}, !splitsRows && createElement("kbd", {}, key), checkbox),
        createElement(
          "div.content",
          {},
          member.text ? text : createElement("span.hint", {}, "No words were logged."),
          member.ownItems && createChips(member.ownItems),
        ),
        splitsRows && (isGroup || isSpotCheck) && changeButton,
      ),
      isLeading && createContext(member.after),
    );
  }
  const renderMembers = () => list.replaceChildren(...members.map(renderMember));

  function markSelection() {
    const member = hasValues && members.find((each) => each.getRange());
    if (member) markValue([member], member.getRange());
    return member;
  }

  async function runAction(action) {
    if (isBusy) return;
    const checked = members
      .filter((member) => member.isChecked)
      .map(({ id, spans, ownItems, proposedLabel }) => ({
        id,
        spans,
        items: ownItems,
        was_correct: isSpotCheck ? serializeLabel(ownItems, spans) === proposedLabel : null,
      }));
    try {
      if (input.value.trim() && action.key !== ">" && action.text !== "Cancel")
        throw new Error("Press Enter to add the typed item first, or clear it.");
      isBusy = true;
      await action.run({ edit: "name", members: checked, items });
    } catch (failure) {
      error.textContent = failure.message;
      restoreFocus();
    } finally {
      isBusy = false;
    }
  }

  list.onpointerup = (event) => event.pointerType === "mouse" && markSelection();
  container.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || input.value) return;
    const action = actions.find((each) => each.key === event.key);
    if (event.key === "Enter" && event.target.tagName !== "INPUT") return;
    if (action) event.repeat || runAction(action);
    else if (event.key === "=" && hasValues) markValue(members);
    else if ((isGroup || isSpotCheck) && /^[1-9]$/.test(event.key))
      list.querySelectorAll(splitsRows ? "button.quiet" : "input")[event.key - 1]?.click();
    else return;
    event.preventDefault();
  };
  const [primary, ...others] = actions.map((action, index) =>
    createButton(
      index ? "button" : "button.primary",
      action.text,
      () => runAction(action),
      action.key,
    ),
  );
  const markButton =
    hasValues &&
    createButton("button", "Mark a value", () => markSelection() || markValue(members), "=");
  renderMembers();
  combobox.hidden = Boolean(isSpotCheck);
  container.replaceChildren(
    createElement(
      "div.heading",
      {},
      createElement("div", {}, createElement("h2", {}, title), createElement("p.hint", {}, hint)),
      !isSpotCheck && createElement(`span.speaker.${speaker}`, {}, speaker),
    ),
    combobox,
    list,
    createElement("div.footer", {}, error, createElement("div.actions", {}, primary, markButton, others)),
  );
  restoreFocus();
}

/** Open an editor in a modal dialog, which closes after any of its actions succeeds. */
export function openEditorDialog(question, options) {
  const dialog = getElement("editor-dialog");
  const actions = [...options.actions, { text: "Cancel", run() {} }].map((action) => ({
    ...action,
    async run(...parameters) {
      await action.run(...parameters);
      dialog.close();
      await options.onClose();
    },
  }));
  dialog.showModal();
  renderEditor(dialog, question, { ...options, actions });
}
