// The form works without this. It hides the fields that do not apply, and keeps the draft, the
// count, the previews and the errors up to date as someone types.
const builder = document.getElementById("builder");
const PAUSE_MS = 500;
let timer = null;
let saving = null;

function showWhatApplies() {
  for (const arm of builder.querySelectorAll("[data-arm]")) {
    const kind = arm.querySelector("[name$='-kind']:checked")?.value;
    for (const part of arm.querySelectorAll("[data-kinds]")) part.hidden = !part.dataset.kinds.split(" ").includes(kind);
    for (const part of arm.querySelectorAll("[data-mail]")) part.hidden = !arm.querySelector("[name$='-sends_mail']").checked;
  }
}

async function saveDraft() {
  // With the token in a header, the server does not take this for a form that must act only once.
  const body = new URLSearchParams(new FormData(builder));
  const headers = { "X-CSRFToken": body.get("csrfmiddlewaretoken") };
  body.delete("csrfmiddlewaretoken");
  const response = await fetch(builder.action, { method: "POST", body, headers });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of builder.querySelectorAll("[data-live]")) {
    const now = fresh.getElementById(part.id);
    if (now && now.innerHTML !== part.innerHTML) part.innerHTML = now.innerHTML;
  }
  for (const input of builder.querySelectorAll(".cf-field > [id]:is(input, select, textarea)")) {
    const error = fresh.getElementById(`${input.id}_error`);
    document.getElementById(`${input.id}_error`)?.remove();
    input.setAttribute("aria-invalid", Boolean(error));
    if (error) input.after(error);
  }
}

function stopTimer() {
  clearTimeout(timer);
  timer = null;
}

// Saves go one at a time, so that an older one never lands after a newer one or after a button.
function queueSave() {
  stopTimer();
  const turn = Promise.resolve(saving).then(saveDraft).catch(console.warn).then(() => {
    if (saving === turn) saving = null;
  });
  saving = turn;
}

builder.addEventListener("input", () => {
  showWhatApplies();
  stopTimer();
  timer = setTimeout(queueSave, PAUSE_MS);
});

builder.addEventListener("submit", (event) => {
  stopTimer();
  if (!saving) return;
  event.preventDefault();
  saving.then(() => builder.requestSubmit(event.submitter));
});

// The browser asks before it leaves with typing that is not in the draft yet, which gives the save time.
window.addEventListener("beforeunload", (event) => {
  if (timer) queueSave();
  if (saving) event.preventDefault();
});

for (const part of builder.querySelectorAll("[data-mail]:has(textarea)")) {
  let target = part.querySelector("textarea");
  part.addEventListener("focusin", (event) => {
    if (event.target.matches("input, textarea")) target = event.target;
  });
  for (const button of part.querySelectorAll("[data-insert]")) {
    button.addEventListener("click", () => {
      target.setRangeText(button.textContent, target.selectionStart, target.selectionEnd, "end");
      target.focus();
      target.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
}

// A new form's address does not name its draft yet, and a reload or the back button needs that.
history.replaceState(null, "", builder.action + location.hash);
showWhatApplies();
builder.querySelector("[aria-invalid='true']")?.focus();
