"""JavaScript that runs in pages. None of it is built from a page's or a model's text."""

WATCH = """(() => {
  // Tracks the short timers and the requests that an event sets off, so that they can be waited for.
  const PATIENCE = 1000, busy = new Map(), now = () => performance.now();
  const {setTimeout: later, clearTimeout: cancel, fetch: request, requestAnimationFrame: frame} = window;
  const send = XMLHttpRequest.prototype.send;
  let inherited = 0;
  window.setTimeout = (work, delay, ...rest) => {
    const caused = window.event?.isTrusted || document.readyState === "loading";
    const deadline = inherited || (caused ? now() + PATIENCE : 0);
    if (typeof work !== "function" || now() + (+delay || 0) >= deadline) return later(work, delay, ...rest);
    const id = later(() => {
      busy.delete(id);
      inherited = deadline;
      try { work.apply(window, rest); } finally { inherited = 0; }
    }, delay);
    busy.set(id, deadline);
    return id;
  };
  window.clearTimeout = id => { busy.delete(id); cancel(id); };
  window.fetch = (...args) => {
    busy.set(args, now() + PATIENCE);
    return request(...args).finally(() => busy.delete(args));
  };
  XMLHttpRequest.prototype.send = function (...args) {
    busy.set(this, now() + PATIENCE);
    this.addEventListener("loadend", () => busy.delete(this));
    return send.apply(this, args);
  };
  const ending = animation =>
    animation.playState === "running" && animation.effect?.getComputedTiming().endTime <= PATIENCE;
  window[Symbol.for("agentkernel.quiet")] = async () => {
    let changed = false;
    const observer = new MutationObserver(() => { changed = true; });
    observer.observe(document, {subtree: true, childList: true, attributes: true, characterData: true});
    for (let calm = 0, deadline = now() + PATIENCE; calm < 2 && now() < deadline; changed = false) {
      await new Promise(done => { frame(done); later(done, 50); });
      const waiting = [...busy.values()].some(end => end > now()) || document.getAnimations().some(ending);
      calm = changed || waiting ? 0 : calm + 1;
    }
    observer.disconnect();
  };
})()"""

QUIET = """() => window[Symbol.for("agentkernel.quiet")]?.()"""

CHANGE = """milliseconds => new Promise(done => {
  const observer = new MutationObserver(() => { observer.disconnect(); done(); });
  observer.observe(document, {subtree: true, childList: true, attributes: true, characterData: true});
  setTimeout(done, milliseconds);
})"""

SURVEY = """() => {
  // The accessibility tree would show these controls as plain text.
  const pointer = element => getComputedStyle(element).cursor === "pointer";
  const size = document.getElementsByTagName("*").length;
  for (const element of [...document.querySelectorAll("span:not([role])")].slice(0, 5000))
    if (pointer(element) && !pointer(element.parentElement)) element.role = "link";
  const editors = [...document.querySelectorAll("[contenteditable]")].filter(e => e.isContentEditable);
  for (const editor of editors) editor.role ??= "textbox";
  const passwords = [...document.querySelectorAll("input[type=password]")].filter(f => f.checkVisibility());
  return {
    document: performance.timeOrigin, title: document.title, scrolled: scrollY > 0, size,
    passwords: passwords.map(field => field.value), editors: editors.length,
  };
}"""

PLAIN_TEXT = "limit => document.documentElement.innerText.slice(0, limit)"

INSPECT = """element => {
  const near = element.closest("button, input, select, textarea, label");
  const control = near?.control ?? near, form = control?.form;
  const submits = ["submit", "image"].includes(control?.type);
  const link = element.closest("a")?.href ?? "";
  const facts = {type: control?.type ?? "", name: control?.name ?? "", link, form: null};
  if (!form) return facts;
  // A field can shadow any property of its form, as one named "action" often does.
  const own = name => Reflect.get(HTMLFormElement.prototype, name, form);
  const fields = [...own("elements")];
  const button = submits ? control : fields.find(field => field.type === "submit");
  const secret = new Set(fields.filter(field => field.type === "password").map(field => field.name));
  const changesEachLoad = /csrf|xsrf|token|nonce|^__/i;
  const values = [...new FormData(form)]
    .filter(([name]) => !changesEachLoad.test(name))
    .map(([name, value]) => [name, secret.has(name) && value ? "[secret]" : value.name ?? value]);
  const method = button?.formMethod || own("method");
  const action = button?.hasAttribute("formaction") ? button.formAction : own("action");
  return {...facts, form: {method, action, values}};
}"""

OPTIONS = """select => select.options && [...select.options].map(
  ({label, value, selected}) => ({label, value, kept: selected && select.multiple}))"""

SAVE = """() => {
  const stateOf = field => field.options ? [...field.options].map(option => option.selected)
    : ["checkbox", "radio"].includes(field.type) ? field.checked : field.value;
  const fields = [...document.querySelectorAll("input, select, textarea")]
    .map((field, index) => ({index, name: field.name, type: field.type, state: stateOf(field)}))
    .filter(({type}) => !["password", "file", "hidden", "submit", "button"].includes(type));
  try { return {fields, session: Object.entries(sessionStorage)}; } catch { return {fields, session: []}; }
}"""

REFILL = """saved => {
  const fields = document.querySelectorAll("input, select, textarea");
  for (const {index, name, type, state} of saved) {
    const field = fields[index];
    if (field?.name !== name || field.type !== type) continue;
    const changes = field.options ? [...field.options].map((option, i) => [option, "selected", !!state[i]])
      : [[field, typeof state === "boolean" ? "checked" : "value", state]];
    const needed = changes.filter(([owner, key, value]) => owner[key] !== value);
    // Through the prototype, because React ignores a value that is assigned directly.
    for (const [owner, key, value] of needed) Reflect.set(Object.getPrototypeOf(owner), key, value, owner);
    if (needed.length)
      for (const event of ["input", "change"]) field.dispatchEvent(new Event(event, {bubbles: true}));
  }
}"""

FILL_SESSION = "entries => entries.forEach(([name, value]) => sessionStorage.setItem(name, value))"

DOWNLOAD_SELF = """() => Object.assign(document.createElement("a"), {href: location, download: ""}).click()"""
