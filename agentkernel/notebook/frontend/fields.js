// The fields of a form. widget/form_fields.py describes them, and reads what is entered.

import { button, make } from "./dom.js";

/** Gives the field's element, and read(), which gives what is entered in it now. */
export function drawField(field, entered, label) {
  return KINDS[field.kind](field, entered, label);
}

function box(selector, rows, placeholder) {
  return (field, entered, label) => {
    const hint = [placeholder, field.optional && "optional"].filter(Boolean).join(", ");
    const properties = { rows, value: entered ?? "", ariaLabel: label, placeholder: hint };
    const element = make(selector, { ...properties, spellcheck: field.kind === "text" });
    return { element, read: () => element.value };
  };
}

function dropDown(labels, entered, label) {
  const options = labels.map((value) => make("option", { value, selected: value === entered }, value));
  const element = make("select", { ariaLabel: label }, ...options);
  return { element, read: () => element.value };
}

function captioned(name, element, help) {
  const note = help && make("span.ak-note", {}, help);
  const caption = make("b", {}, name.replaceAll("_", " "));
  return element.type === "checkbox"
    ? make("label.ak-field.ak-flag", {}, caption, make("span", {}, element, note))
    : make("div.ak-field", {}, caption, make("div", {}, element, note));
}

const KINDS = {
  text: box("textarea", 1),
  number: box("textarea", 1, "a number"),
  json: box("textarea.ak-code", 2, "JSON"),
  code: box("textarea.ak-code", 5, "Python"),

  flag(field, entered, label) {
    const element = make("input", { type: "checkbox", checked: Boolean(entered), ariaLabel: label });
    return { element, read: () => element.checked };
  },

  choice(field, entered, label) {
    const none = field.optional || field.blank.length ? [""] : [];
    return dropDown([...none, ...Object.keys(field.options)], entered, label);
  },

  group(field, entered, label) {
    const parts = field.fields.map((inner) => {
      const part = drawField(inner, entered?.[inner.name], [label, inner.name].filter(Boolean).join(" "));
      return { ...part, name: inner.name, element: captioned(inner.name, part.element, inner.help) };
    });
    return {
      element: make("div.ak-group", {}, ...parts.map((part) => part.element)),
      read: () => Object.fromEntries(parts.map((part) => [part.name, part.read()])),
    };
  },

  rows(field, entered, label) {
    const rows = new Set();
    const list = make("div");
    let count = 0;
    const add = (value) => {
      const row = drawField(field.fields[0], value, `${label} ${++count}`);
      const remove = () => {
        rows.delete(row);
        line.remove();
        more.hidden = false;
        more.focus();
      };
      const line = make("div.ak-line", {}, row.element, button("×", remove, { ariaLabel: `Remove ${label} ${count}` }));
      rows.add(row);
      list.append(line);
      more.hidden = rows.size === field.most;
      return line;
    };
    const addBlank = () => add().querySelector("select, textarea, input")?.focus();
    const more = button("Add a row", addBlank, { ariaLabel: `Add a row to ${label}` });
    for (const value of entered?.length ? entered : [undefined]) add(value);
    return { element: make("div.ak-rows", {}, list, more), read: () => [...rows].map((row) => row.read()) };
  },

  either(field, entered) {
    const names = field.fields.map((group) => group.name);
    const action = dropDown(names, entered?.chosen, "action");
    const groups = field.fields.map((group) => {
      const fields = group.fields.filter((inner) => inner.name !== "action");
      return drawField({ ...group, fields }, group.name === entered?.chosen ? entered.entered : undefined, "");
    });
    const chosen = () => groups[action.element.selectedIndex];
    const place = make("div", {}, chosen().element);
    action.element.onchange = () => place.replaceChildren(chosen().element);
    return {
      element: make("div.ak-group", {}, captioned("action", action.element), place),
      read: () => ({ chosen: action.read(), entered: chosen().read() }),
    };
  },
};
