// "Select all" ticks rows that are on the page, and never asks the server for more.
for (const button of document.querySelectorAll("button[data-select]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    for (const box of button.form.querySelectorAll("input[type=checkbox]")) {
      box.checked = button.dataset.select === "all" && (box.checked || "routine" in box.dataset);
    }
  });
}
