// Conveniences only: every page works without them.
"use strict";

document.addEventListener("change", ({ target }) => {
  // <input type="checkbox" data-check-all="NAME"> ticks every box of that name in its form.
  if (target.dataset.checkAll) {
    for (const box of target.form.elements) {
      if (box.name === target.dataset.checkAll) box.checked = target.checked;
    }
  }
});

// <button data-print> prints the page.
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) window.print();
});
