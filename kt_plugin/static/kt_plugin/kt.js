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

// A second click sends nothing more. What was typed is kept for this tab, in case the next page needs it again.
const SENT = "kt-sent";
const typedIn = (form) => [...form.querySelectorAll("input[name], select[name], textarea[name]")].filter(
  (field) => !["hidden", "file", "password"].includes(field.type) && field.name !== "sure",
);
const isTick = (field) => ["checkbox", "radio"].includes(field.type);

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post" || !form.closest(".kt")) return;
  if (Date.now() - form.dataset.sentAt < 2000) return event.preventDefault();
  form.dataset.sentAt = Date.now();
  const edited = typedIn(form).filter((field) => (isTick(field) ? field.checked : field.value !== field.defaultValue));
  const saved = event.submitter?.name === "save_note" ? `note-${event.submitter.value}` : "";
  const fields = edited.filter((field) => field.name !== saved).map((field) => [field.name, field.value]);
  sessionStorage.setItem(SENT, JSON.stringify({ action: new URL(form.getAttribute("action") ?? "", location).pathname, fields }));
});

// After a refusal all of it comes back. Otherwise only the fields marked data-draft do, such as another row's note.
const sent = JSON.parse(sessionStorage.getItem(SENT));
sessionStorage.removeItem(SENT);
const wasRefused = document.querySelector("#kt-page > .kt-error");
for (const form of sent ? document.querySelectorAll(".kt form[action]") : []) {
  if (new URL(form.getAttribute("action"), location).pathname !== sent.action) continue;
  for (const field of typedIn(form).filter((field) => wasRefused || "draft" in field.dataset)) {
    const [, value] = sent.fields.find(([name, value]) => name === field.name && (!isTick(field) || value === field.value)) ?? [];
    if (value === undefined) continue;
    if (isTick(field)) field.checked = true;
    else field.value = value;
    field.closest("details")?.setAttribute("open", "");
  }
}
