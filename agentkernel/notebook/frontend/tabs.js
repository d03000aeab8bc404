// The timeline's tab and the panels' tabs. A panel is fetched when it is on show and has changed.

import { button, make } from "./dom.js";

const STEPS_TAB = "Steps";

export class Tabs {
  constructor(run, timeline) {
    this.run = run;
    this.timeline = timeline;
    this.chosen = STEPS_TAB;
    this.tabs = new Map();
    this.bar = make("div.ak-tabs", { role: "tablist", onkeydown: (event) => this.moveFocus(event) });
    this.panel = make("div.ak-panel", { role: "tabpanel", tabIndex: 0, hidden: true });
  }

  update(view) {
    this.panels = [{ title: STEPS_TAB, badge: view.length.toLocaleString("en") }, ...view.panels];
    this.panels.forEach(({ title, badge }, position) => {
      if (!this.tabs.has(title)) {
        const onclick = () => this.choose(title);
        const tab = make("button.ak-tab", { type: "button", role: "tab", onclick }, title, " ", make("small"));
        this.tabs.set(title, tab);
        this.bar.insertBefore(tab, this.bar.children[position] ?? null);
      }
      this.tabs.get(title).lastChild.textContent = badge;
    });
    this.choose(this.chosen);
  }

  choose(title) {
    this.chosen = title;
    for (const [name, tab] of this.tabs) {
      tab.setAttribute("aria-selected", name === title);
      tab.tabIndex = name === title ? 0 : -1;
    }
    this.timeline.hidden = title !== STEPS_TAB;
    this.panel.hidden = title === STEPS_TAB;
    const wanted = JSON.stringify(this.panels.find((panel) => panel.title === title));
    if (title === STEPS_TAB || wanted === this.fetched) return;
    this.fetched = wanted;
    this.run.attempt(async () => {
      const html = await this.run.panel(title);
      if (wanted === this.fetched) this.fill(html);
    });
  }

  fill(html) {
    this.panel.innerHTML = html;
    for (const leaf of this.panel.querySelectorAll("[data-run]")) {
      const id = leaf.dataset.run;
      if (id === this.run.id) leaf.setAttribute("aria-current", "true");
      else leaf.append(button("Open", () => this.run.open(id)), button("Compare", () => this.run.compare(id)));
    }
  }

  moveFocus(event) {
    const tab = { ArrowLeft: event.target.previousSibling, ArrowRight: event.target.nextSibling }[event.key];
    tab?.focus();
    tab?.click();
  }
}
