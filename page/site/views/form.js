// The controls, built from the table of fields. Each is named by the path of its field in the request.

import { byId, control, html } from "../dom.js";
import { isReplaced, isShown, isTicked, textOf } from "../request/draft.js";
import { owns, reword } from "../request/faults.js";
import { assetFields, fieldsOf, pathsOf, SECTIONS } from "../request/fields.js";
import { assetsOf, otherFields } from "../request/paths.js";

/** @typedef {import("../api.js").Request} Request @typedef {import("../request/fields.js").Field} Field */

/** @param {Request} draft */
const labelled = (draft) => fieldsOf(draft).filter(({ label }) => label);

/** @param {Field} field */
const controlOf = ({ path }) => control(`field-${path}`);

/** @param {Field} field */
function build({ path, label, kind, options, adds }) {
  if (!label) return [];
  const names = { id: `field-${path}`, name: path };
  const input = options
    ? html(
        "select",
        names,
        ...Object.entries(options).map(([value, text]) => html("option", { value }, text)),
      )
    : html("input", { ...names, type: kind === "flag" ? "checkbox" : "text" });
  const style = `${kind === "flag" ? "check" : ""} ${kind === "times" || adds ? "long" : ""}`;
  return [html("label", { class: style }, html("span", {}, label), input)];
}

/** @param {number} index */
const assetRow = (index) =>
  html(
    "fieldset",
    { class: "fields asset", "aria-label": `Asset ${index + 1}` },
    ...assetFields(index).flatMap(build),
    html(
      "button",
      { type: "button", class: "quiet", value: index, "aria-label": `Remove asset ${index + 1}` },
      "×",
    ),
  );

for (const [id, fields] of Object.entries(SECTIONS)) {
  if (id !== "assets") byId(id).append(...fields.flatMap(build));
}

/** @param {Request} draft */
export function showDraft(draft) {
  const [assets, rows] = [assetsOf(draft), byId("assets")];
  if (rows.children.length !== assets.length) rows.replaceChildren(...assets.map((_, i) => assetRow(i)));
  for (const button of rows.querySelectorAll("button")) button.hidden = assets.length === 1;
  for (const field of labelled(draft)) {
    const [input, { placeholder = "" }] = [controlOf(field), field];
    const text = textOf(draft, field) || (field.options ? placeholder : "");
    if (field.kind === "flag") input.checked = isTicked(draft, field);
    else if (input.value !== text) input.value = text;
    input.disabled = isReplaced(draft, field);
    input.setAttribute(
      "placeholder",
      !input.disabled ? placeholder : field.kind === "count" ? "listed" : "in JSON",
    );
    input.parentElement?.toggleAttribute("hidden", !isShown(draft, field));
  }
}

/** Names what the JSON holds beyond the controls. @param {Request} request */
export function showExtras(request) {
  const paths = otherFields(request, labelled(request).flatMap(pathsOf));
  const names = new Set(paths.map((path) => path.split(".").at(-1)));
  byId("extras").textContent = names.size > 0 ? `also sets ${[...names].join(", ")}` : "";
}

/**
 * Puts each fault under its control, or under the JSON where it has none, in place of earlier faults.
 * @param {Request} draft @param {import("../api.js").Fault[]} faults
 */
export function showFaults(draft, faults) {
  for (const old of byId("editor").querySelectorAll("[id^=fault-]")) old.remove();
  for (const input of byId("editor").querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-describedby");
  }
  const fields = labelled(draft).filter((field) => isShown(draft, field) && !isReplaced(draft, field));
  for (const [index, fault] of [...faults.entries()].reverse()) {
    const field = fields.find((field) => owns(field, fault.field));
    const text = field
      ? reword(fault, field, fields)
      : [fault.field, fault.message].filter(Boolean).join(": ");
    const [input, id] = [field ? controlOf(field) : control("json"), `fault-${index}`];
    input.parentElement?.after(html("p", { class: "error", id }, text));
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-describedby", `${id} ${input.getAttribute("aria-describedby") ?? ""}`.trim());
    if (!field) byId("json-view").setAttribute("open", "");
  }
}
