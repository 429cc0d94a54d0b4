// Data from the caller or the server is inserted as text nodes, never as HTML.
const getElement = (id) => document.getElementById(id);
const FIELD_STATES = ["absent", "sure", "unsure"];

const STORAGE_KEY = `dihana-dm conversation ${location.pathname}`;
const REQUEST_TIMEOUT_MILLISECONDS = 30_000;
// An item of the turn notation that has no confidence of its own.
const UNSCORED_ITEM = /\(((?:\\.|[^\\()@])+)\)/g;

let latestReply = null;
let isBusy = false;
/** The text of a turn that the server may have applied without its reply arriving. */
let unacknowledgedText = null;

function createElement(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** Return the JSON reply to a GET, or to a POST of `body`. An error has the HTTP `status`. */
async function fetchJson(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (getElement("token").value)
    headers.Authorization = `Bearer ${getElement("token").value.trim()}`;
  const options = body && { method: "POST", body: JSON.stringify({ ...body, explain: true }) };
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MILLISECONDS);
  let response, reply;
  try {
    response = await fetch(path, { headers, signal, ...options });
    reply = await response.json();
  } catch {
    throw new Error("The server did not reply. Try again.");
  }
  const { status } = response;
  getElement("unlock").hidden = status !== 401;
  if (response.ok) return reply;
  const message = status === 401 ? "This service needs its token." : reply.detail;
  throw Object.assign(new Error(message), { status });
}

/** Await `request()`, unless another is pending. The controls stay enabled, and so keep focus. */
async function runRequest(request) {
  if (isBusy) return;
  isBusy = true;
  const previousId = latestReply?.id;
  getElement("turn").ariaBusy = getElement("error").hidden = true;
  try {
    await request();
  } catch (error) {
    if (error.status === 404) latestReply = null;
    Object.assign(getElement("error"), { textContent: error.message, hidden: false });
  }
  getElement("turn").ariaBusy = isBusy = false;
  getElement("controls").disabled = !latestReply || latestReply.done;
  getElement("log").scrollTop = getElement("log").scrollHeight;
  if (!getElement("unlock").hidden) getElement("token").focus();
  else if (getElement("controls").disabled) getElement("restart").focus();
  else if (latestReply.id !== previousId || !document.activeElement.checkVisibility())
    getElement("utterance").focus();
}

function appendNotice(text) {
  getElement("log").append(createElement("li", "notice", text));
}

function clearConversation(opening) {
  getElement("log").replaceChildren();
  sessionStorage.setItem(STORAGE_KEY, opening.id);
  unacknowledgedText = null;
  const frames = `frames such as (${opening.explanation?.fields[0].name}@0.4)`;
  getElement("utterance").placeholder =
    opening.text === null ? `Type ${frames}` : `Type words, or ${frames}`;
}

async function startConversation() {
  const opening = await fetchJson("conversations", {});
  clearConversation(opening);
  appendReply(opening);
}

/** Continue this tab's conversation after a reload, or else start one. */
async function resumeConversation() {
  const conversationId = sessionStorage.getItem(STORAGE_KEY);
  if (!conversationId) return startConversation();
  try {
    const { turns } = await fetchJson(`conversations/${conversationId}`);
    clearConversation(turns[0]);
    turns.forEach((reply) => appendReply(reply));
    if (turns.length > 1 && !latestReply.done) appendNotice("The call has been resumed.");
  } catch (error) {
    if (error.status !== 404) throw error;
    await startConversation();
    appendNotice("The previous call has expired, so this is a new one.");
  }
}

/** Show the turns that the server has and the page lacks, and return whether there were any. */
async function synchronizeTurns() {
  const { turns } = await fetchJson(`conversations/${latestReply.id}`);
  const missedReplies = turns.slice(latestReply.turn + 1);
  missedReplies.forEach((reply) => appendReply(reply));
  if (missedReplies.length) clearUtterance(unacknowledgedText);
  unacknowledgedText = null;
  return missedReplies.length > 0;
}

function clearUtterance(sentText) {
  if (getElement("utterance").value.trim() === sentText) getElement("utterance").value = "";
}

async function sendTurn(text, content) {
  if (unacknowledgedText !== null && (await synchronizeTurns()))
    return appendNotice("This reply had been lost. Nothing new was sent.");
  try {
    const path = `conversations/${latestReply.id}/turns`;
    appendReply(await fetchJson(path, { turn: latestReply.turn + 1, ...content }));
    clearUtterance(text);
  } catch (error) {
    if (error.status < 500 && error.status !== 409) throw error;
    unacknowledgedText = error.status === 409 ? "" : text;
    if (!(await synchronizeTurns())) throw error;
    if (error.status === 409) appendNotice("The call went on elsewhere. Your turn was not sent.");
  }
}

function formatNotation({ acts = {}, concepts = {}, attributes = {} }) {
  const formatItem = (name, score) => `(${name}${score < 1 ? `@${score.toFixed(2)}` : ""})`;
  const nameItems = Object.entries({ ...acts, ...concepts }).map((pair) => formatItem(...pair));
  const valueItems = Object.entries(attributes).map(([name, attribute]) =>
    formatItem(`${name}=${attribute.value}`, attribute.confidence),
  );
  return [...nameItems, ...valueItems].join("") || "nothing understood";
}

function appendReply(reply) {
  if (reply.turn) {
    const [text, notation] = [reply.user.text, formatNotation(reply.user)];
    const content = text ? [text, createElement("code", "", notation)] : [notation];
    getElement("log").append(createElement("li", "caller", createElement("div", "bubble", ...content)));
  }
  const previousReply = reply.turn ? latestReply : reply;
  const bubble = createElement(
    "button",
    "bubble",
    reply.text ?? "",
    createElement("code", "", reply.answer),
  );
  bubble.onclick = () => showExplanation(bubble, reply, previousReply);
  getElement("log").append(createElement("li", "manager", bubble));
  if (reply.done)
    getElement("log").append(createElement("li", "ending", `The call has ended: ${reply.outcome}`));
  latestReply = reply;
  bubble.click();
}

function showExplanation(bubble, reply, previousReply) {
  document.querySelector("[aria-current]")?.removeAttribute("aria-current");
  bubble.setAttribute("aria-current", "true");
  // A turn that another client sent may have no explanation.
  const { reasons = [], alternatives = [], fields = [] } = reply.explanation ?? {};
  getElement("source").textContent = reply.source;
  getElement("register").textContent = reply.register;
  const remainingReasons = reasons.filter((line) => !/^(Answer:|Register |Next best:)/.test(line));
  getElement("reasons").replaceChildren(...remainingReasons.flatMap(createReasonRow));
  getElement("alternatives").replaceChildren(...[reply, ...alternatives].map(createAnswerRow));
  const hasChanged = (index) =>
    reply.register[index] !== previousReply.register[index] ||
    fields[index].value !== previousReply.explanation?.fields[index].value;
  getElement("fields").replaceChildren(
    ...fields.map((field, index) =>
      createFieldRow(field, reply.register[index], hasChanged(index)),
    ),
  );
}

function createReasonRow(line) {
  const [, label, text] = line.match(/^(\w+)[:,]? (.*)$/s) ?? [line, "", line];
  return [createElement("dt", "", label), createElement("dd", "", text)];
}

function createAnswerRow({ answer, probability }) {
  const bar = Object.assign(createElement("progress", ""), { value: probability });
  return createElement("li", "", createElement("code", "", answer), bar, probability.toFixed(2));
}

function createFieldRow({ name, kind, value, confidence }, digit, changed) {
  const row = createElement(
    "button",
    `field ${FIELD_STATES[digit]}${changed ? " changed" : ""}`,
    createElement("span", "digit", digit),
    createElement("span", "name", name),
    createElement("span", "value", value === "" ? "active" : (value ?? "")),
    createElement("span", "score", value === null ? "" : confidence.toFixed(2)),
  );
  row.title = `${kind} ${name}: ${FIELD_STATES[digit]}`;
  row.onclick = () => {
    const input = getElement("utterance");
    input.value += kind === "concept" ? `(${name})` : `(${name}=)`;
    const caret = input.value.length - (kind === "concept" ? 0 : 1);
    input.focus();
    input.setSelectionRange(caret, caret);
  };
  return createElement("li", kind, row);
}

getElement("turn").onsubmit = (event) => {
  event.preventDefault();
  const utterance = getElement("utterance").value.trim();
  const confidence = getElement("confidence").valueAsNumber;
  const frames =
    confidence < 1 ? utterance.replace(UNSCORED_ITEM, `($1@${confidence})`) : utterance;
  const content = utterance.startsWith("(") ? { frames } : { words: utterance, confidence };
  runRequest(() => sendTurn(utterance, content));
};
getElement("unlock").onsubmit = (event) => {
  event.preventDefault();
  runRequest(resumeConversation);
};
function showConfidence() {
  getElement("confidence-value").value = getElement("confidence").valueAsNumber.toFixed(2);
}
getElement("confidence").oninput = showConfidence;
addEventListener("pageshow", showConfidence); // the browser may restore the slider
getElement("silence").onclick = () => runRequest(() => sendTurn("", { frames: "(No-Input)" }));
getElement("restart").onclick = () => runRequest(startConversation);

await runRequest(resumeConversation);
const { task, policy, notice } = await (await fetch("health")).json();
if (task) getElement("about").textContent = `task ${task}, policy ${policy}${notice ? `. ${notice}` : ""}`;
