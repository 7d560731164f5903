// Follows a worker's progress on an upload, and moves on when it has finished.
"use strict";

const panel = document.querySelector("[data-progress]");

async function follow() {
  try {
    const { finished, step, done, silent } = await (await fetch(panel.dataset.progress)).json();
    if (finished) return location.reload();
    const label = panel.querySelector("[role=status]");
    const bar = panel.querySelector("progress");
    // Setting the same text again would have a screen reader repeat it.
    if (label.textContent !== step) label.textContent = step;
    if (done) bar.value = done;
    else bar.removeAttribute("value");
    panel.querySelector("form").hidden = !silent;
  } catch {
    // The server may be restarting, so the next round asks again.
  }
  setTimeout(follow, 700);
}

follow();
