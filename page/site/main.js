// Turns each event into new input, and derives the form, the JSON, the command and the results from that.

import { parseObject, recall, remember } from "./address.js";
import { hasKey, Problem, useKey } from "./api.js";
import { byId, control, html } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { toRequest, withAsset, withJson, withoutAsset, withText } from "./request/draft.js";
import { allFaults } from "./request/faults.js";
import { fieldsOf } from "./request/fields.js";
import { display, parse } from "./request/numbers.js";
import { toCurl, toJson } from "./request/text.js";
import { clearResults, dropOldForecasts, showEstimate, showResults } from "./results.js";
import { runTask, stopTasks } from "./status.js";
import { showDraft, showExtras, showFaults } from "./views/form.js";

/** @typedef {import("./address.js").Input} Input */

const TYPING_PAUSE_MS = 300;
const [json, example] = [control("json"), control("example")];
const ownOption = html("option", { value: "", hidden: "", disabled: "" }, "Your contract");

/** @param {string} name @returns {Input} */
const exampleInput = (name) => ({ draft: { ...EXAMPLES[name], greeks: true }, example: name });
const startingInput = () => recall() ?? exampleInput(Object.keys(EXAMPLES)[0]);

let input = startingInput();
/** The last input that was no example. It stays in the list of examples. */
let own = input;

/** The request of the input, and the faults that the page can see by itself. */
function derive() {
  const { request, faults } = toRequest(input.draft);
  try {
    return { request: input.json === undefined ? request : parseObject(input.json), faults, isJson: true };
  } catch (error) {
    return { request, faults: [{ field: "", message: /** @type {Error} */ (error).message }], isJson: false };
  }
}

/** Drops all that belongs to earlier input, then estimates, and prices if asked to. */
function refresh({ price = false, pause = 0 } = {}) {
  const [{ draft }, { request, faults, isJson }] = [input, derive()];
  const text = input.json ?? toJson(request);
  if (json.value !== text) json.value = text;
  // An edit in the form would overwrite the unfinished JSON.
  control("fields").disabled = !isJson;
  example.value = input.example ?? "";
  if (!input.example) [own, ownOption.hidden, ownOption.disabled] = [input, false, false];
  showDraft(draft);
  showExtras(request);
  const command = toCurl(request, new URL("v1/price", location.href).href, hasKey());
  byId("curl").textContent = faults.length > 0 ? "# Correct the request first." : command;
  stopTasks("");
  clearResults();

  runTask(async (signal, say) => {
    await new Promise((resolve) => setTimeout(resolve, pause));
    say("Checking the request…");
    try {
      if (faults.length > 0) throw new Problem(0, "unreadable input", faults);
      const estimate = await showEstimate(request, text, signal);
      showFaults(draft, []);
      await showResults(request, estimate, price, signal, say);
    } catch (error) {
      if (error instanceof Problem) {
        dropOldForecasts();
        // What is known shows at once, even if the service then hangs.
        showFaults(draft, error.faults);
        showFaults(draft, await allFaults(draft, error.faults, signal));
        if (price) /** @type {HTMLElement?} */ (document.querySelector("[aria-invalid]"))?.focus();
      }
      throw error;
    }
  });
}

/** @param {Input} next */
function change(next, { isStep = false, pause = 0 } = {}) {
  input = next;
  refresh({ pause });
  remember(input, isStep);
}

/** @param {Event} event */
function edited({ target }) {
  const { name, type, checked, value } = /** @type {HTMLInputElement} */ (target);
  const field = fieldsOf(input.draft).find(({ path }) => path === name);
  return { field: field ?? { path: name }, text: type === "checkbox" ? checked : value };
}

byId("fields").addEventListener("input", (event) => {
  const { field, text } = edited(event);
  change({ draft: withText(input.draft, field, text) }, { pause: field.options ? 0 : TYPING_PAUSE_MS });
});

// Shows how a bare fraction was understood: 1 is 100%. The request stays the same.
byId("fields").addEventListener("change", (event) => {
  const { field, text } = edited(event);
  if (field.kind !== "fraction" || !/^-?(0?[.,]\d{1,12}|1)$/.test(`${text}`.trim())) return;
  own = input = { draft: withText(input.draft, field, display(parse(`${text}`, "fraction"), "fraction")) };
  showDraft(input.draft);
  remember(input, false);
});

byId("fields").addEventListener("click", ({ target, detail }) => {
  // The second click of a double click falls on whichever button has moved under the pointer.
  if (!(target instanceof HTMLButtonElement) || detail > 1) return;
  const draft =
    target.id === "add" ? withAsset(input.draft) : withoutAsset(input.draft, Number(target.value));
  change({ draft }, { isStep: true });
  byId("add").focus({ preventScroll: true });
});

json.addEventListener("input", () => {
  let { draft } = input;
  try {
    draft = withJson(draft, parseObject(json.value));
  } catch {
    // The form keeps the last draft, and `derive` reports the fault.
  }
  change({ draft, json: json.value }, { pause: TYPING_PAUSE_MS });
});

example.append(ownOption, ...Object.keys(EXAMPLES).map((name) => html("option", {}, name)));
example.addEventListener("change", () =>
  change(example.value ? exampleInput(example.value) : own, { isStep: true }),
);

window.addEventListener("popstate", () => change(startingInput()));

byId("editor").addEventListener("submit", (event) => {
  event.preventDefault();
  refresh({ price: true });
});

byId("stop").addEventListener("click", () => {
  stopTasks("Stopped.");
  dropOldForecasts();
  byId("run").focus();
});

byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey(control("key").value);
  control("key").value = "";
  byId("key-form").hidden = true;
  byId("run").focus({ preventScroll: true });
  refresh();
});

// Browsers offer the clipboard only on HTTPS and loopback. Elsewhere one click selects the command.
byId("copy").hidden = !navigator.clipboard;
byId("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(byId("curl").textContent ?? "");
  byId("copy").textContent = "Copied";
  setTimeout(() => byId("copy").replaceChildren("Copy"), 1500);
});

refresh();
