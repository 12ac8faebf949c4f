// A key presses the control that names it in aria-keyshortcuts, once for each page.
let pressed = false;
addEventListener("pageshow", () => { pressed = false; });
addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, select, textarea, [contenteditable]");
  if (pressed || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toLowerCase())}"]`);
  if (control) {
    event.preventDefault();
    pressed = true;
    control.click();
  }
});
