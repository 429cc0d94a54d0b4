// Navigation, undo and start-up.

import { session, updateStatus } from "./api.js";
import { renderChat } from "./chat.js";
import { getElement, showNotice } from "./dom.js";
import { renderGroups, renderProgress, renderQuestion } from "./labeling.js";
import { renderReview } from "./review.js";

const RENDERERS = {
  label: renderQuestion,
  groups: renderGroups,
  review: renderReview,
  talk: renderChat,
};
const VIEWS_BY_MODE = { label: ["label", "groups", "talk"], review: ["review", "talk"] };

async function renderView() {
  const views = VIEWS_BY_MODE[session.status.mode];
  const current = views.find((view) => `#${view}` === location.hash) ?? views[0];
  for (const view of Object.keys(RENDERERS)) {
    getElement(`${view}-view`).hidden = view !== current;
    const link = document.querySelector(`nav a[href="#${view}"]`);
    Object.assign(link, {
      hidden: !views.includes(view),
      ariaCurrent: view === current ? "page" : null,
    });
    if (view === current) document.title = `${link.textContent} · dihana-dm`;
  }
  getElement("progress").hidden = session.status.mode !== "label";
  getElement("queue").hidden = current !== "review";
  getElement("keys").hidden = current !== "label";
  getElement("layout").hidden = false;
  await RENDERERS[current]();
}

async function loadPage() {
  await updateStatus();
  getElement("unlock").hidden = true;
  showNotice("");
  await renderView();
}

async function undoEdit() {
  try {
    await updateStatus("undo", { revision: session.status.revision });
    showNotice("Undid the last edit");
  } catch (error) {
    showNotice(error.message, true);
    await updateStatus();
  }
  await renderView();
}

session.onStatus = () => {
  getElement("undo").disabled = !session.status.can_undo;
  if (session.status.mode === "label") renderProgress();
};
getElement("undo").onclick = undoEdit;
getElement("unlock").onsubmit = (event) => {
  event.preventDefault();
  loadPage();
};
addEventListener("hashchange", loadPage);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showNotice(event.reason.message, true);
});
addEventListener("keydown", (event) => {
  const isTyping = event.target.type === "text" && event.target.value;
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.repeat;
  if (isUndo && !isTyping && location.hash !== "#talk" && !document.querySelector("dialog[open]")) {
    event.preventDefault();
    getElement("undo").click();
  }
});
loadPage();
