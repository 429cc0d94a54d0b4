// The views of raw transcripts: the next question, the groups and the progress.

import { runOperation, session, updateStatus } from "./api.js";
import { createChips, createElement, formatCount, getElement, showNotice } from "./dom.js";
import { openEditorDialog, renderEditor } from "./editor.js";

const TITLES = { caller: "What does the caller mean?", agent: "What does the agent do?" };
const HINTS = {
  caller: "Name the request or reply, if there is one.",
  agent: "Name the answer; the down arrow lists the kinds.",
};
const formatPercent = (share) => `${Math.round(100 * share)}%`;

export function renderQuestion() {
  const container = getElement("label-view");
  const { question } = session.status;
  if (!question) {
    container.onkeydown = null;
    container.replaceChildren(
      createElement("h2", {}, "Nothing is left to ask"),
      createElement("p", {}, createElement("a", { href: "#talk" }, "Train the bot and talk to it")),
    );
    return;
  }
  const acceptGroup = async (edit) => {
    await updateStatus("edit", { edit });
    const name = question.is_spot_check ? "spot check" : edit.items.join(" + ") || "no item";
    showNotice(`Saved ${formatCount(edit.members.length, "utterance")}: ${name}`);
    renderQuestion();
  };
  const skipGroup = async () => {
    session.skipped.push(...question.members.map((member) => member.id));
    await updateStatus();
    renderQuestion();
  };
  renderEditor(container, question, {
    title: question.is_spot_check ? "Spot check: are these right?" : TITLES[question.speaker],
    hint: question.is_spot_check
      ? "Drawn at random, to measure accuracy. Correct anything that is wrong."
      : `${HINTS[question.speaker]} Change the rows that differ, and select words to mark a value.`,
    splitsRows: true,
    actions: [
      { text: "Accept", key: "Enter", run: acceptGroup },
      { text: "Skip", key: ">", run: skipGroup },
    ],
  });
  scrollTo(0, 0);
}

function openGroup(group) {
  const renameGroup = async ({ items, members }) => {
    if (members.length < group.members.length)
      throw new Error("Some rows are unchecked. Label the checked rows, or check them all.");
    const edit = { edit: "rename", speaker: group.speaker, old_items: group.items, items };
    await updateStatus("edit", { edit });
    showNotice(`Renamed the group to ${items.join(" + ") || "no item"}`);
  };
  const splitGroup = async (edit) => {
    await updateStatus("edit", { edit });
    showNotice(`Saved ${formatCount(edit.members.length, "utterance")}`);
  };
  const actions = [{ text: "Label checked rows", run: splitGroup }];
  if (group.accepted_count) actions.unshift({ text: "Rename group", run: renameGroup });
  actions[0].key = "Enter";
  openEditorDialog(group, {
    title: "Edit the group",
    hint: "Another group's name merges the two. To split it, label only the checked rows.",
    actions,
    onClose: () => renderGroups(true),
  });
}

export async function renderGroups(restoresFocus = false) {
  const groups = await runOperation("groups");
  for (const speaker of ["caller", "agent"]) {
    const rows = groups
      .filter((group) => group.speaker === speaker)
      .map((group) =>
        createElement(
          "li",
          {},
          createElement(
            "button",
            { type: "button", onclick: () => openGroup(group) },
            createChips(group.items),
            createElement("span.example", {}, group.members[0].text),
            createElement(
              "small",
              {},
              `${group.accepted_count} accepted · ${group.proposed_count} proposed`,
            ),
          ),
        ),
      );
    const placeholder = createElement("li.hint", {}, "No group has a name yet.");
    getElement(`${speaker}-groups`).replaceChildren(...(rows.length ? rows : [placeholder]));
  }
  if (restoresFocus) getElement("groups-view").querySelector("button")?.focus();
}

export function renderProgress() {
  const { estimate, edit_count, accepted_count, utterance_count } = session.status;
  getElement("accuracy").textContent = estimate
    ? formatPercent(estimate.accuracy)
    : "Not measured yet";
  getElement("accuracy").classList.toggle("unknown", !estimate);
  getElement("accuracy-note").textContent = estimate
    ? `Probably ${formatPercent(estimate.lower)} to ${formatPercent(estimate.upper)}, from the last ` +
      `${estimate.check_count} random rows. Stop when it no longer rises.`
    : "A random spot check gives the first figure after about 20 questions.";
  const track = getElement("interval");
  track.hidden = !estimate;
  for (const key of ["lower", "upper", "accuracy"])
    track.style.setProperty(`--${key}`, formatPercent(estimate?.[key] ?? 0));
  getElement("edit-count").textContent = edit_count.toLocaleString("en");
  getElement("accepted-count").textContent = accepted_count.toLocaleString("en");
  getElement("proposed-count").textContent = (utterance_count - accepted_count).toLocaleString(
    "en",
  );
}
