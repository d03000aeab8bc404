// The entry of the form in which a person plays the model. Its other end is widget/form.py.

import { asker, restoreHearing } from "./channel.js";
import { button, make } from "./dom.js";
import { drawField } from "./fields.js";

export default {
  // Not in `render`, which waits until the cell has been scrolled into view.
  initialize({ model }) {
    const greet = () => model.get("form").field && asker(model)("hello");
    model.on("change:form", greet);
    greet();
    restoreHearing(model);
  },

  async render({ model, el }) {
    if (!model.get("form").field) await new Promise((resolve) => model.on("change:form", resolve));
    const ask = asker(model);
    const form = model.get("form");
    const field = drawField(form.field, form.entered, form.field.kind === "group" ? "" : "reply");
    const problem = make("div.ak-problem", { role: "alert" }, form.problem);
    const send = () => ask("send", { entered: field.read() }).catch((error) => (problem.textContent = error.message));
    const sendButton = button("Send", send);
    sendButton.classList.add("ak-primary");
    const asked = make("div.ak-asked", { html: form.asked_html });
    const onkeydown = (event) => {
      event.stopPropagation(); // Jupyter's shortcuts must not take keys that are meant for the form
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      send();
    };
    const note = make("span.ak-note", {}, "Or Ctrl+Enter. The cell waits for you: to stop it, interrupt the kernel.");
    const pane = make(
      "section.ak-pane",
      {},
      make("div.ak-head", {}, make("b", {}, form.title), make("span", {}, form.job)),
      asked,
      make("div.ak-fields", {}, field.element),
      problem,
      make("div.ak-controls.ak-row", {}, sendButton, note),
    );
    const properties = { "data-lm-suppress-shortcuts": "true", onkeydown };
    el.append(make("div.ak.ak-form.tex2jax_ignore.mathjax_ignore", properties, pane));
  },
};
