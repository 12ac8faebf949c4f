// Unfold's menus and its filter button answer only to a mouse, and it marks no main landmark.
document.getElementById("main")?.setAttribute("role", "main");

const isShown = (element) => element.getClientRects().length > 0;

function press(control) {
  const closed = [...document.querySelectorAll("[x-show]")].filter((panel) => !isShown(panel));
  control.click();
  // What opens can stand far from its control in the page, so the focus follows it there.
  setTimeout(() => closed.find(isShown)?.querySelector("a, button, input")?.focus(), 100);
}

for (const control of document.querySelectorAll(":is(a:not([href]), div, span)[x-on\\:click]:not(:empty)")) {
  control.tabIndex = 0;
  if (!control.querySelector("a[href]")) control.setAttribute("role", "button");
  control.addEventListener("keydown", (event) => {
    if (event.target === control && (event.key === "Enter" || event.key === " ")) {
      event.preventDefault();
      press(control);
    }
  });
}

// A table that is wider than the screen scrolls by arrow key once it can take the focus.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) if (target.scrollWidth > target.clientWidth) target.tabIndex = 0;
});
for (const area of document.querySelectorAll(".cf-scroll")) overflows.observe(area);
