// What the reader has chosen in a panel. Python draws the panel, and is told the choices after its title.
//
//   <input data-choice="NAME">      its value; a slider at its end is no choice, so it follows the run
//   <any data-pick="NAME=VALUE">    a click or Enter picks it, and another unpicks it
//   <any data-redrawn>              the part that a choice changes, so that a slider survives being dragged

export class Choices {
  constructor(element, onchange) {
    this.byTitle = new Map();
    const set = (name, value) => {
      if (value === undefined) this.chosen.delete(name);
      else this.chosen.set(name, value);
      onchange();
    };
    const pick = (event) => {
      const [name, value] = event.target.closest("[data-pick]")?.dataset.pick.split("=") ?? [];
      if (!name) return;
      event.preventDefault();
      set(name, this.chosen.get(name) === value ? undefined : value);
    };
    element.addEventListener("click", pick);
    element.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && pick(event));
    element.addEventListener("input", ({ target: { dataset, value, max } }) => {
      if (dataset.choice) set(dataset.choice, value === max ? undefined : value);
    });
  }

  /** Turn to a panel, and give its title with its choices. */
  of(title) {
    if (!this.byTitle.has(title)) this.byTitle.set(title, new URLSearchParams());
    this.chosen = this.byTitle.get(title);
    return this.chosen.size ? `${title}?${this.chosen}` : title;
  }
}

export function redraw(element, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.pick;
  element.querySelector("[data-redrawn]").replaceWith(fresh.content.querySelector("[data-redrawn]"));
  if (focused) element.querySelector(`[data-pick="${focused}"]`)?.focus({ preventScroll: true });
}
