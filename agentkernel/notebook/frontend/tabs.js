// The timeline's tab and the panels' tabs. A panel is fetched when it is on show and has changed.

import { Choices, redraw } from "./choices.js";
import { button, make } from "./dom.js";

const STEPS_TAB = "Steps";

export class Tabs {
  constructor(run, timeline) {
    this.run = run;
    this.timeline = timeline;
    this.tabs = new Map();
    this.bar = make("div.ak-tabs", { role: "tablist", onkeydown: (event) => this.moveFocus(event) });
    this.panel = make("div.ak-panel", { role: "tabpanel", tabIndex: 0, hidden: true });
    this.choices = new Choices(this.panel, () => this.followChoices());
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
    this.choose(this.chosen ?? view.panels.find((panel) => panel.opens)?.title ?? STEPS_TAB);
  }

  choose(title) {
    this.chosen = title;
    for (const [name, tab] of this.tabs) {
      tab.setAttribute("aria-selected", name === title);
      tab.tabIndex = name === title ? 0 : -1;
    }
    this.timeline.hidden = title !== STEPS_TAB;
    this.panel.hidden = title === STEPS_TAB;
    const query = this.choices.of(title);
    const wanted = JSON.stringify(this.panels.find((panel) => panel.title === title));
    if (title === STEPS_TAB || wanted === this.fetched) return;
    this.fetched = wanted;
    this.run.attempt(async () => {
      const html = await this.run.panel(query);
      if (wanted === this.fetched) this.fill(html);
    });
  }

  /** One request at a time, however fast a slider moves. */
  async followChoices() {
    if (this.isRedrawing) return;
    this.isRedrawing = true;
    await this.run.attempt(async () => {
      const title = this.chosen;
      for (let drawn; title === this.chosen && drawn !== this.choices.of(title); ) {
        const html = await this.run.panel((drawn = this.choices.of(title)));
        if (title === this.chosen) redraw(this.panel, html);
        else this.fetched = undefined;
      }
    });
    this.isRedrawing = false;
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
