// The view of a served log: the queue of calls, and one call to correct.

import { runOperation, session, updateStatus } from "./api.js";
import {
  createButton,
  createChips,
  createElement,
  formatCount,
  getElement,
  showNotice,
} from "./dom.js";
import { openEditorDialog } from "./editor.js";
import { renderText } from "./values.js";

let selectedKey = null;

const createSignals = (kinds) =>
  createElement(
    "span.chips",
    {},
    kinds.map((kind) => createElement("span.signal", {}, kind)),
  );

async function reviewCall(turnCount) {
  await updateStatus("edit", {
    edit: { edit: "review", call_key: selectedKey, turn_count: turnCount },
  });
  showNotice(turnCount ? `Added the call to ${session.status.output}` : "Dismissed the call");
  await renderReview();
}

async function keepTest(id) {
  const { path, turn_count } = await runOperation("test", { id });
  showNotice(`Kept ${formatCount(turn_count, "turn")} as a test in ${path}`);
}

function correctUtterance(utterance, speaker) {
  openEditorDialog(
    { speaker, items: utterance.items, members: [utterance] },
    {
      title: speaker === "caller" ? "What did the caller mean?" : "What should the bot have done?",
      hint:
        speaker === "caller"
          ? "Correct the items, or select words to mark a value."
          : "The call enters the corpus only as far as a corrected answer.",
      hasValues: speaker === "caller",
      actions: [{ text: "Save", key: "Enter", run: (edit) => updateStatus("edit", { edit }) }],
      onClose: () => renderCall(utterance.id[1]),
    },
  );
}

function renderTurn(call, turnIndex) {
  const utterances = call.utterances.slice(2 * turnIndex, 2 * turnIndex + 2);
  const kinds = call.signals
    .filter((each) => each.turn_index === turnIndex)
    .map((each) => each.kind);
  const messages = ["caller", "agent"].map((speaker, index) => {
    const utterance = utterances[index];
    return createElement(
      `button.message.${speaker}`,
      { type: "button", title: "Correct", onclick: () => correctUtterance(utterance, speaker) },
      renderText(utterance),
      createChips(utterance.items),
      utterance.is_accepted && createElement("small.accepted", {}, "✓ corrected"),
    );
  });
  const tools = createElement(
    "div.turn-tools",
    {},
    createSignals(kinds),
    createButton("button.quiet", "Keep as test", () => keepTest(utterances[1].id)),
    createButton("button.quiet", "Add up to here", () => reviewCall(turnIndex + 1)),
  );
  return createElement(kinds.length ? "li.turn.flagged" : "li.turn", {}, messages, tools);
}

/** Show the selected call, with the focus on the utterance at `position` or at the first signal. */
async function renderCall(position) {
  const call = await runOperation("call", { id: [selectedKey, 0] });
  const turnCount = call.utterances.length / 2;
  const hint = `${call.id || call.key} · ${formatCount(turnCount, "turn")}. Open a message to correct it.`;
  getElement("call").replaceChildren(
    createElement("h2", {}, call.today ? `Call of ${call.today.replace("T", ", ")}` : "Call"),
    createElement("p.hint", {}, hint),
    createElement(
      "ol.turns",
      {},
      Array.from({ length: turnCount }, (_, index) => renderTurn(call, index)),
    ),
    createElement(
      "div.actions",
      {},
      createButton("button.primary", "Add to corpus", () => reviewCall(turnCount), "A"),
      createButton("button", "Dismiss", () => reviewCall(0), "D"),
    ),
  );
  getElement("call").onkeydown = (event) => {
    const count = { a: turnCount, d: 0 }[event.key];
    if (count !== undefined && !(event.ctrlKey || event.metaKey || event.repeat)) reviewCall(count);
  };
  const firstSignal = Math.min(turnCount - 1, ...call.signals.map((each) => each.turn_index));
  getElement("call").querySelectorAll(".message")[position ?? 2 * firstSignal].focus();
}

/** Show the queue, and the call `key` or else the first. */
export async function renderReview(key) {
  const calls = await runOperation("calls");
  selectedKey = key ?? calls[0]?.key;
  const { reviewed_count, call_count } = session.status;
  getElement("review-count").textContent =
    `${reviewed_count} of ${formatCount(call_count, "call")} reviewed`;
  getElement("calls").replaceChildren(
    ...calls.map((call) =>
      createElement(
        "li",
        {},
        createElement(
          "button",
          {
            type: "button",
            ariaCurrent: call.key === selectedKey,
            onclick: () => renderReview(call.key),
          },
          createElement("span.example", {}, call.title),
          call.signals.length
            ? createSignals(call.signals)
            : createElement("small", {}, "no sign of failure"),
        ),
      ),
    ),
  );
  if (selectedKey) return renderCall();
  getElement("call").replaceChildren(createElement("h2", {}, "Every call is reviewed"));
}
