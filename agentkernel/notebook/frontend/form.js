// The entry of the form in which a person plays the model. Its other end is widget/form.py.

import { asker, restoreMessaging } from "./channel.js";
import { withDock } from "./dock.js";
import { button, make } from "./dom.js";
import { drawField } from "./fields.js";

function formElement(form, entered, ask) {
  const field = drawField(form.field, entered, form.field.kind === "group" ? "" : "reply");
  const problem = make("div.ak-problem", { role: "alert" }, form.problem);
  const tell = (question) => ask(question, { form: form.id, entered: field.read() });
  const send = () => tell("send").catch((error) => (problem.textContent = error.message));
  const sendButton = button("Send", send);
  sendButton.classList.add("ak-primary");
  const onkeydown = (event) => {
    event.stopPropagation(); // Jupyter's shortcuts must not take keys that are meant for the form
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.repeat) return;
    event.preventDefault();
    send();
  };
  // The kernel keeps the entries, which therefore outlive a pause and a reload. A click adds or removes a row.
  const keep = () => void tell("draft");
  const note = make("span.ak-note", {}, "Or Ctrl+Enter. The cell waits for you: to stop it, interrupt the kernel.");
  const pane = make(
    "section.ak-pane",
    {},
    make("div.ak-head", {}, make("b", {}, form.title), make("span", {}, form.job)),
    make("div.ak-asked", { html: form.asked_html }),
    make("div.ak-fields", { oninput: keep, onchange: keep, onclick: keep }, field.element),
    problem,
    make("div.ak-controls.ak-row", {}, sendButton, note),
  );
  const properties = { "data-lm-suppress-shortcuts": "true", onkeydown };
  return make("div.ak.ak-form.tex2jax_ignore.mathjax_ignore", properties, pane);
}

function drawForms(model, element) {
  const ask = asker(model);
  const draw = async () => {
    const form = model.get("form");
    element.replaceChildren();
    if (!form.field) return;
    const entered = (await ask("hello")) ?? form.entered;
    if (form === model.get("form")) element.replaceChildren(formElement(form, entered, ask));
  };
  model.on("change:form", draw);
  model.on("comm_live_update", () => element.replaceChildren());
  restoreMessaging(model).then(draw);
  return () => model.off("change:form", draw);
}

export default () => {
  const { watch, render } = withDock(drawForms, (ask) => ask("is_needed"));
  return {
    // Not in `render`, which waits until the cell has been scrolled into view.
    initialize({ model }) {
      const ask = asker(model);
      const greet = () => model.get("form").field && ask("hello");
      model.on("change:form", greet);
      restoreMessaging(model).then(() => {
        greet();
        watch(model);
      });
    },
    render,
  };
};
