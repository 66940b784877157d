// The status line and Stop. Every call belongs to a task, so a service that hangs always shows, and can be left.

import { hasKey, Problem } from "./api.js";
import { byId } from "./dom.js";

/** What each task is doing; nothing, while it waits for the typing to pause. @type {Map<AbortController, string>} */
const tasks = new Map();
let outcome = { text: "", failed: false };

function draw() {
  const doing = [...tasks.values()].find(Boolean);
  byId("status").textContent = doing ?? outcome.text;
  byId("status").className = doing ? "note busy" : outcome.failed ? "error" : "note";
  byId("stop").hidden = !doing;
}

/** Shown once no task is at work. @param {string} text */
export function conclude(text, { failed = false } = {}) {
  outcome = { text, failed };
  draw();
}

/** @param {string} text */
export function stopTasks(text) {
  for (const task of tasks.keys()) task.abort();
  tasks.clear();
  conclude(text);
}

function askForKey() {
  byId("key-note").textContent = hasKey()
    ? "The service refused that key."
    : "This service needs an API key. The page keeps it only until it is closed.";
  byId("key-form").hidden = false;
  // Someone who is in a field may be typing there.
  if (!document.activeElement?.matches("input, select, textarea")) byId("key").focus();
  conclude("Waiting for the API key, at the top of the page.");
}

/** @param {(signal: AbortSignal, say: (doing: string) => void) => Promise<void>} work */
export async function runTask(work, task = new AbortController()) {
  tasks.set(task, "");
  try {
    await work(task.signal, (doing) => {
      task.signal.throwIfAborted();
      tasks.set(task, doing);
      draw();
    });
  } catch (error) {
    if (task.signal.aborted) return;
    if (!(error instanceof Problem)) {
      conclude(`The page failed: ${error}.`, { failed: true });
      throw error;
    }
    if (error.status === 401) askForKey();
    else if (error.faults.length > 0) conclude("Correct what is marked in red.", { failed: true });
    else conclude(`Failed: ${error.message}.`, { failed: true });
  } finally {
    tasks.delete(task);
    draw();
  }
}
