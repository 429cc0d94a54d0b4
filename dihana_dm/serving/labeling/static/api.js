// Requests to the server, and the latest status that it sent.

import { getElement } from "./dom.js";

export const session = { status: null, skipped: [], onStatus() {} };

/** Run the operation `name`, and return its result or throw an error with the server's cause. */
export async function runOperation(name, body = {}) {
  const token = getElement("token").value.trim();
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: JSON.stringify({ skipped: session.skipped, ...body }),
  }).catch(() => {
    throw new Error("The server does not respond. Earlier edits are saved; this one is not.");
  });
  const result = await response.json().catch(() => ({ detail: response.statusText }));
  if (response.status === 401) {
    getElement("unlock").hidden = false;
    getElement("token").focus();
    throw new Error(token ? "That token is not valid." : "");
  }
  if (!response.ok) throw new Error(result.detail);
  return result;
}

/** Run an operation that returns the status, and publish that status. */
export async function updateStatus(name = "status", body = {}) {
  session.status = await runOperation(name, body);
  session.onStatus();
}
