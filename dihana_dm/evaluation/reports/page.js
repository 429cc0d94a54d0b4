"use strict";
// Renders and filters the incorrect decisions. Corpus text is inserted only as text nodes.
const { policies, dialogs } = JSON.parse(document.getElementById("data").textContent);
const [filters, decisionList, showMoreButton, matchCountOutput, confusionButton] =
  ["filters", "decision-list", "show-more", "match-count", "clear-confusion"]
    .map((id) => document.getElementById(id));
const tabs = [...document.querySelectorAll(".tab")];
const PAGE_SIZE = 20;
const CONTEXT_TURN_COUNT = 2;
const CATEGORY_FILTERS = {
  all: () => true,
  incoherent: (decision) => !decision.correct,
  seen: (decision) => decision.seen,
  unseen: (decision) => !decision.seen,
};
let confusion = history.state?.confusion ?? null;
let matches = [];

function createElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
}

function renderUtterance(speaker, className, text, label) {
  const content = createElement("div", "", text, label && createElement("code", "", label));
  return createElement("div", `utterance ${className}`, createElement("b", "", speaker), text || label ? content : "(nothing)");
}

function renderTurn([userText, userFrame, answerText, answer]) {
  return [renderUtterance("Caller", "", userText, userFrame), renderUtterance("System", "", answerText, answer)];
}

function renderCollapsedTurns(turns, position) {
  if (!turns.length) return null;
  const summary = createElement("summary", "", `${turns.length} ${position} turn${turns.length > 1 ? "s" : ""}`);
  const details = createElement("details", "", summary);
  details.addEventListener("toggle", () => details.append(...turns.flatMap(renderTurn)), { once: true });
  return details;
}

function renderExplanation(decision) {
  const entries = decision.explanation.split("\n").flatMap((text) => {
    const [, term, description] = text.match(/^(Next best|\w*):? ?(.*)$/s);
    return term === "Answer" ? [] : [createElement("dt", "", term), createElement("dd", "", description)];
  });
  return createElement("dl", "explanation", ...entries);
}

function renderDecision(decision) {
  const { name, turns } = dialogs[decision.dialog];
  const [userText, userFrame, answerText, answer] = turns[decision.turn];
  const contextStart = Math.max(0, decision.turn - CONTEXT_TURN_COUNT);
  const tags = [decision.seen ? "seen" : "unseen", decision.correct ? "coherent" : "incoherent"];
  const title = `Dialog ${name}, turn ${decision.turn + 1}`;
  const transcript = createElement("div", "",
    renderCollapsedTurns(turns.slice(0, contextStart), "earlier"),
    ...turns.slice(contextStart, decision.turn).flatMap(renderTurn),
    renderUtterance("Caller", "current", userText, userFrame),
    renderUtterance("Corpus", "expected", answerText, answer),
    renderUtterance("Policy", "predicted", "", decision.answer),
    renderCollapsedTurns(turns.slice(decision.turn + 1), "later"));
  return createElement("article", "card decision",
    createElement("h3", "", title, ...tags.map((tag) => createElement("span", "chip", tag))),
    createElement("div", "grid", transcript, renderExplanation(decision)));
}

function renderNextPage() {
  const start = decisionList.childElementCount;
  decisionList.append(...matches.slice(start, start + PAGE_SIZE).map(renderDecision));
  showMoreButton.hidden = decisionList.childElementCount >= matches.length;
}

function normalizeText(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

function buildSearchText(decision) {
  const { name, turns } = dialogs[decision.dialog];
  return normalizeText([name, ...turns[decision.turn], decision.answer, decision.register].join(" "));
}

function applyFilters() {
  const { policy, category, order, query } = filters.elements;
  const policyIndex = policy.selectedIndex;
  const searchTerm = normalizeText(query.value.trim());
  matches = policies[policyIndex].filter((decision) => CATEGORY_FILTERS[category.value](decision)
    && (!confusion || confusion.every((label, index) => label === decision.confusion[index]))
    && (!searchTerm || buildSearchText(decision).includes(searchTerm)));
  if (order.value === "probability") matches.sort((left, right) => right.probability - left.probability);

  tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", index === policyIndex));
  document.querySelectorAll(".panel").forEach((panel, index) => { panel.hidden = index !== policyIndex; });
  confusionButton.hidden = !confusion;
  const [matchCount, sampleSize, errorCount] =
    [matches.length, policies[policyIndex].length, +tabs[policyIndex].dataset.errorCount]
    .map((number) => number.toLocaleString("en"));
  matchCountOutput.value = `${matchCount} of ${sampleSize}` + (sampleSize === errorCount ? "" : `, a sample of all ${errorCount}`);
  decisionList.replaceChildren();
  renderNextPage();
}

function setConfusionFilter(labels) {
  confusion = labels;
  history.replaceState({ confusion }, "");
  applyFilters();
}

tabs.forEach((tab, index) => tab.addEventListener("click", () => {
  filters.elements.policy.selectedIndex = index;
  setConfusionFilter(null);
}));
document.querySelectorAll("[data-expected]").forEach((button) => button.addEventListener("click", () => {
  filters.elements.category.value = "all";
  filters.elements.query.value = "";
  setConfusionFilter([button.dataset.expected, button.dataset.predicted]);
  confusionButton.focus({ preventScroll: true });
  document.getElementById("decisions").scrollIntoView();
}));
confusionButton.addEventListener("click", () => {
  setConfusionFilter(null);
  filters.elements.query.focus(); // the button is now hidden
});
filters.addEventListener("input", applyFilters);
filters.addEventListener("change", (event) => event.target.type === "search" || applyFilters());
filters.addEventListener("submit", (event) => event.preventDefault());
showMoreButton.addEventListener("click", renderNextPage);
// After Back, the browser restores the form later than this script runs, and fires no input event.
for (const type of ["pageshow", "popstate"]) addEventListener(type, () => setTimeout(applyFilters));
applyFilters();
