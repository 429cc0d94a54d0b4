// The view that trains a bot and talks to it.

import { runOperation, session } from "./api.js";
import { createChips, createElement, formatCount, getElement } from "./dom.js";

let trainedRevision = null;
let texts = [];

const quoteArgument = (text) =>
  /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function setEnabled(isEnabled) {
  getElement("chat-input").disabled = getElement("send").disabled = !isEnabled;
  getElement(isEnabled ? "chat-input" : "restart").focus();
}

function addMessage(speaker, text, detail) {
  const message = createElement(
    `li.message.${speaker}`,
    {},
    text,
    detail,
  );
  getElement("chat").append(message);
  getElement("chat").scrollTop = getElement("chat").scrollHeight;
}

async function startCall() {
  texts = [];
  getElement("chat").replaceChildren();
  addMessage("agent", (await runOperation("chat", { texts })).text);
  setEnabled(true);
}

/** Train if the labels have changed since the last time, and start a call. */
export async function renderChat() {
  const { revision, output, database } = session.status;
  const option = database ? ` --database ${quoteArgument(database)}` : "";
  getElement("command").textContent = `dihana-dm train ${quoteArgument(output)}${option} -o bot.dm`;
  if (trainedRevision === revision) return getElement("chat-input").focus();
  const summary = getElement("bot-summary");
  summary.textContent = "Labelling the rest, writing the corpus and training…";
  getElement("chat").replaceChildren();
  getElement("restart").disabled = true;
  setEnabled(false);
  try {
    const { dialog_count, warnings } = await runOperation("train");
    summary.textContent =
      [`Trained on ${formatCount(dialog_count, "dialog")}`, ...warnings].join(". Warning: ") + ".";
  } catch (error) {
    summary.textContent = `Training failed: ${error.message}.`;
    return;
  }
  trainedRevision = revision;
  getElement("restart").disabled = false;
  await startCall();
}

getElement("restart").onclick = startCall;
getElement("chat-form").onsubmit = async (event) => {
  event.preventDefault();
  const input = getElement("chat-input");
  const text = input.value.trim();
  if (!text || input.readOnly) return;
  input.readOnly = true;
  try {
    const reply = await runOperation("chat", { texts: [...texts, text] });
    texts.push(text);
    input.value = "";
    addMessage("caller", text, createChips(reply.understood));
    addMessage("agent", reply.text, reply.done && createElement("small", {}, "The call has ended."));
    setEnabled(!reply.done);
  } finally {
    input.readOnly = false;
  }
};
