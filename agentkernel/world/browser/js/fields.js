// What a field holds, and what it will take.

const FORMATS = {
  date: "YYYY-MM-DD", time: "HH:MM", "datetime-local": "YYYY-MM-DDTHH:MM", month: "YYYY-MM", week: "YYYY-Www",
  color: "#rrggbb",
};
const TAKES_TEXT = ["text", "search", "email", "url", "tel", "password", "textarea"];
// Whether each field took the focus as it was added to the page, as an editor does that closes when it is left.
const openedWithFocus = new WeakMap();

const fieldOf = element =>
  (element.matches("input, select, textarea") || element.isContentEditable ? null : element.closest("label")?.control) ?? element;
const hasFocus = element => element.getRootNode().activeElement === element;
// "new-password" is no sign, as ordinary fields use it to turn autofill off.
const isPassword = field => field.localName === "input"
  && (field.type === "password" || /current-password/.test(field.autocomplete) || getComputedStyle(field).webkitTextSecurity === "disc");
const formatOf = field => FORMATS[field.type] ?? (/yy|dd\W|hh:|__|##/i.test(field.placeholder ?? "") ? field.placeholder : "");
const descriptionsOf = field => [...field.ariaDescribedByElements ?? [], ...field.ariaErrorMessageElements ?? []].map(textOf);
const valueOf = field => (field.isContentEditable ? field.innerText : field.value);

/** A field's patch for the tree, if it needs one. */
function describeField(field) {
  if (field.isContentEditable) return {text: oneLine(field.innerText)};
  if (field.localName === "select") return {native: true};
  if (field.localName !== "input" && field.localName !== "textarea") return null;
  if (!openedWithFocus.has(field) && isDrawn(field)) openedWithFocus.set(field, wasSurveyed && hasFocus(field));
  if (field.readOnly && !isTickable(field)) return {hint: "read-only"};
  return !field.value && formatOf(field) ? {hint: `takes ${formatOf(field)}`} : null;
}

/** Whether a script looks at a field when it is left: one of its own, or one around it that reads values. */
const reactsToLeaving = field => listensFor(field, ...LEAVING) || [...ancestry(field), document].some(around =>
  [...handlersOf(around, LEAVING), ...boundByJQuery(around, LEAVING).map(each => each.handler)]
    .some(handler => /\.value\b|\.val\(/.test(sourceOf(handler))));

/** The facts of `Field` in fields.py, or null if the element has left the page. */
function readField(element) {
  if (!element.isConnected) return null;
  const field = fieldOf(element), type = field.isContentEditable ? "editor" : isPassword(field) ? "password" : field.type ?? "";
  const suggests = field.matches("[role=combobox], [role=combobox] *, [aria-autocomplete], [list], [type=search]");
  const reacts = reactsToLeaving(field);
  return {
    type,
    value: String(valueOf(field) ?? ""),
    editable: type === "editor" || type in FORMATS || [...TAKES_TEXT, "number", "range"].includes(type),
    read_only: Boolean(field.readOnly),
    max_length: TAKES_TEXT.includes(type) ? field.maxLength : -1,
    format: formatOf(field),
    example: [field.placeholder, field.title, ...descriptionsOf(field)].filter(Boolean).join("; "),
    limits: Object.fromEntries(["min", "max", "step"].filter(name => field[name]).map(name => [name, String(field[name])])),
    complaint: field.validationMessage ?? "",
    in_form: Boolean(field.form),
    suggests,
    checks_on_leaving: reacts && !openedWithFocus.get(field),
    page_length: reacts ? document.body.innerText.length : 0,
  };
}

/** `readField`, and start to watch the form, which typing alone may send. One call saves a round trip. */
function startTyping(element) {
  watchForm(element);
  return readField(element);
}

/** Whether a field has handed its text on: to the next boxes of a code, or to a list of tags. */
function wasPassedOn(element, text) {
  const field = fieldOf(element), boxes = [...field.parentElement?.parentElement?.querySelectorAll("input") ?? []];
  const rest = boxes.slice(boxes.indexOf(field), boxes.indexOf(field) + text.length).map(box => box.value);
  if (rest.length > 1 && rest.join("") === text) return true;
  const tags = text.split(/[,;]/).map(oneLine), unfinished = tags.pop();
  const shown = ancestry(field).slice(0, 4).at(-1).innerText;
  return tags.length > 0 && oneLine(valueOf(field)) === unfinished && tags.every(tag => shown.includes(tag));
}

/** The document's fields, and after them those in its shadow roots. */
function allFields(root = document) {
  const inner = [...root.querySelectorAll("*")].map(rootOf).filter(Boolean);
  return [...root.querySelectorAll("input, select, textarea"), ...inner.flatMap(each => allFields(each))];
}

/** What a field of this kind would hold if it were given the text. The field itself is not touched. */
function tryValue(element, text) {
  const field = fieldOf(element), copy = document.createElement("input");
  for (const name of ["type", "min", "max", "step"]) if (field[name]) copy[name] = field[name];
  copy.value = text;
  return copy.value;
}

/** Whether a list is a menu of commands: it shows a prompt such as "Move to…", and no form needs its value. */
function isMenu(select) {
  const shown = select.selectedOptions[0];
  if (select.multiple || select.required) return false;
  return !shown?.value || shown.disabled || shown.hidden || /^[-–—]|^(select|choose)\b|\bactions?$|(…|\.\.\.|:)$/i.test(shown.label);
}

/** The options of a native list, or null for any other element. */
function readOptions(select) {
  if (select.localName !== "select" || !select.isConnected) return null;
  const options = [...select.options].map(option => (
    {label: option.label, value: option.value, selected: option.selected, disabled: option.matches(":disabled")}));
  return {options, multiple: select.multiple, is_menu: isMenu(select)};
}
