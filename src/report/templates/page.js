"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function offerFilters(nav) {
  const search = nav.querySelector("input");
  const statuses = all("button[value]", nav);
  const unfold = nav.querySelector("#unfold");
  const sections = all("section").map((element) => {
    const title = element.querySelector("h2 .name")?.textContent ?? "";
    const textOf = (entry) => `${title} ${entry.textContent}`.toLowerCase();
    return { element, entries: all(".entry", element).map((entry) => [entry, textOf(entry)]) };
  });

  function filter() {
    const wanted = statuses.filter((button) => button.ariaPressed === "true");
    const words = search.value.toLowerCase().split(/\s+/);
    const hasStatus = (entry) => wanted.some((button) => entry.classList.contains(button.value));
    for (const { element, entries } of sections) {
      for (const [entry, text] of entries) {
        const shown = (!wanted.length || hasStatus(entry)) && words.every((w) => text.includes(w));
        entry.hidden = !shown;
      }
      element.hidden = entries.every(([entry]) => entry.hidden);
    }
    document.querySelector("#nothing").hidden = sections.some(({ element }) => !element.hidden);
  }

  search.addEventListener("input", filter);
  for (const button of statuses) {
    button.addEventListener("click", () => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      filter();
    });
  }
  unfold.addEventListener("click", () => {
    const open = unfold.classList.toggle("opened");
    unfold.textContent = open ? "Close all" : "Open all";
    for (const entry of all("details:not([hidden])")) entry.open = open;
  });
  nav.hidden = false;
}

all("nav").forEach(offerFilters);
