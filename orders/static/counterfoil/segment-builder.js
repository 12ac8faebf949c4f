// Adds and removes the builder's rows, and has the server count after each change.
"use strict";

const form = document.getElementById("builder");
const counts = document.getElementById("counts");
const PAUSE_MS = 300;
const TEXT_OPERATORS = ["in", "contains"];
const HINTS = { text: "One, or several with commas", money: "Amount" };

let timer;
let isCounting = false;
let counted = "";

function fit(row) {
  const [field, op] = row.querySelectorAll("select");
  const [value, upper] = row.querySelectorAll("input");
  const kind = field.selectedOptions[0].dataset.kind;
  for (const option of op.options) {
    option.hidden = option.disabled = TEXT_OPERATORS.includes(option.value) !== (kind === "text");
  }
  if (op.selectedOptions[0].disabled) op.value = kind === "text" ? "in" : "gte";
  upper.hidden = row.querySelector("[data-upper]").hidden = op.value !== "between";
  value.inputMode = upper.inputMode = kind === "text" ? "text" : "decimal";
  value.placeholder = HINTS[kind] ?? "";
}

function addRow(button) {
  const taken = [...form.querySelectorAll(".cf-rule select")].map((select) => select.name);
  const next = Math.max(0, ...taken.map((name) => Number(name.split("-")[1]))) + 1;
  const template = button.previousElementSibling;
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll("-NEW-", `-${next}-`));
  template.previousElementSibling.querySelector("select").focus();
}

// One request at a time: the database would go on with a count that the browser had abandoned.
async function count() {
  const body = new URLSearchParams(new FormData(form));
  body.delete("name");
  // With its token in a header, a request is not taken for a form that may be sent only once.
  const headers = { "X-CSRFToken": body.get("csrfmiddlewaretoken") };
  body.delete("csrfmiddlewaretoken");
  if (isCounting || String(body) === counted) return;
  [isCounting, counted] = [true, String(body)];
  counts.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(form.dataset.counts, { method: "POST", headers, body, redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    counts.innerHTML = await response.text();
  } catch {
    counts.textContent = "The customers could not be counted. Change a rule to try again, or reload the page.";
  }
  counts.removeAttribute("aria-busy");
  isCounting = false;
  count();
}

function changed() {
  form.querySelectorAll(".cf-rule").forEach(fit);
  clearTimeout(timer);
  timer = setTimeout(count, PAUSE_MS);
}

form.addEventListener("input", changed);
form.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add]")) addRow(target);
  else if (target.matches("[data-remove]")) {
    target.closest("fieldset").querySelector("[data-add]").focus();
    target.closest(".cf-rule").remove();
  } else return;
  changed();
});
changed();
