// Marked values: their display, and the dialog that edits one. Offsets count code points.

import { runOperation } from "./api.js";
import { createButton, createElement, getElement } from "./dom.js";

const countCodePoints = (text) => [...text].length;
const sliceText = (text, start, end) => [...text].slice(start, end).join("");

/** Return the text of `utterance` with its values, which call `onEdit` if it is given. */
export function renderText({ text, spans }, onEdit) {
  let offset = 0;
  const nodes = spans.flatMap((span) => {
    const before = sliceText(text, offset, span.start);
    const words = sliceText(text, span.start, (offset = span.end));
    const mark = onEdit
      ? createButton("button.mark", words, () => onEdit(span))
      : createElement("span.mark", {}, words);
    const isLiteral = span.value.toLowerCase() === words.toLowerCase();
    mark.dataset.name = isLiteral ? span.name : `${span.name} = ${span.value}`;
    return [before, mark];
  });
  return createElement("span.text", {}, nodes, sliceText(text, offset));
}

/** Return the range of whole words that is selected inside `element`, or null. */
export function getSelectedRange(element, text) {
  const selection = getSelection();
  if (selection.isCollapsed) return null;
  const range = selection.getRangeAt(0);
  if (!element.contains(range.commonAncestorContainer)) return null;
  const prefix = range.cloneRange();
  prefix.setStart(element, 0);
  const characters = [...text];
  let end = countCodePoints(prefix.toString());
  let start = end - countCodePoints(range.toString());
  const isLetter = (index) => /[\p{L}\p{N}]/u.test(characters[index] ?? "");
  while (characters[start] === " ") start++;
  while (characters[end - 1] === " ") end--;
  while (isLetter(start) && isLetter(start - 1)) start--;
  while (isLetter(end - 1) && isLetter(end)) end++;
  return start < end ? { start, end } : null;
}

/** Return the first of `utterances` that has `words`, and their range in it. */
function findWords(utterances, words) {
  const pattern = new RegExp(`(?<![\\p{L}\\p{N}])${RegExp.escape(words)}(?![\\p{L}\\p{N}])`, "giu");
  const matches = utterances.flatMap((utterance) =>
    [...utterance.text.matchAll(pattern)].map((match) => {
      const start = countCodePoints(utterance.text.slice(0, match.index));
      const isMarked = utterance.spans.some((span) => span.start < start && start < span.end);
      return { utterance, start, end: start + countCodePoints(match[0]), isMarked };
    }),
  );
  if (!matches.length) throw new Error(`“${words}” is not in the text.`);
  return matches.find((match) => !match.isMarked) ?? matches[0];
}

/**
 * Open the dialog for `span` of the first of `utterances`, or for words in any of them.
 * `onChange` gets the utterance whose spans changed.
 */
export function editValue(utterances, span, valueNames, onChange) {
  const dialog = getElement("value-dialog");
  const [words, name, value] = ["words", "name", "value"].map((id) => getElement(`value-${id}`));
  const originalWords = span ? sliceText(utterances[0].text, span.start, span.end) : "";
  [words.value, name.value, value.value] = [originalWords, span?.name ?? "", span?.value ?? ""];
  words.oninput = name.oninput = () => (value.value = "");
  getElement("value-text").textContent = utterances[0].text;
  getElement("value-error").textContent = "";
  getElement("value-names").replaceChildren(...valueNames.map((each) => new Option(each)));
  getElement("value-remove").hidden = !span?.name;

  const replaceSpan = (utterance, added) => {
    const isKept = (each) =>
      each !== span && (!added || each.end <= added.start || added.end <= each.start);
    utterance.spans = [...utterance.spans.filter(isKept), ...(added ? [added] : [])];
    utterance.spans.sort((first, second) => first.start - second.start);
    dialog.close();
    onChange(utterance);
  };
  getElement("value-cancel").onclick = () => dialog.close();
  getElement("value-remove").onclick = () => replaceSpan(utterances[0]);
  getElement("value-form").onsubmit = async (event) => {
    event.preventDefault();
    try {
      const { utterance, start, end } =
        span && words.value === originalWords
          ? { utterance: utterances[0], ...span }
          : findWords(utterances, words.value.trim());
      const request = {
        id: utterance.id,
        span: { start, end, name: name.value, value: value.value },
      };
      replaceSpan(utterance, await runOperation("span", request));
    } catch (error) {
      getElement("value-error").textContent = error.message;
    }
  };
  dialog.showModal();
  (span ? name : words).select();
}
