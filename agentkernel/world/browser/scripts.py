"""JavaScript that runs in pages. None of it is built from a page's or a model's text."""

from importlib.resources import files

_MODULES = ("dom", "listeners", "targets", "fields", "forms", "scroll", "survey", "aim")
_EXPORTS = """aim, aimedSurface, allFields, clickStrayed, encode, isPassword, noteRoot, onlySubmits,
  readField, readOptions, scrollOn, seek, startTyping, survey, tryValue, wasPassedOn, wasSubmitted,
  watchedRefusal, watchForm"""
_SOURCE = "\n".join((files(__package__) / "js" / f"{name}.js").read_text("utf-8") for name in _MODULES)
_HOME = 'window[Symbol.for("agentkernel")]'

LIBRARY = f"""(() => {{ if ({_HOME}) return;
{_SOURCE}
Object.defineProperty(window, Symbol.for("agentkernel"), {{value: Object.freeze({{{_EXPORTS}}})}});
}})()"""
"""The files of js/, which share one scope. It runs before a page's own scripts."""

# Results travel as JSON, which is several times faster than Playwright's own encoding.
CALL = f"async (element, [name, ...rest]) => {_HOME}.encode(await {_HOME}[name](element, ...rest))"
SURVEY = f"limit => {_HOME}?.encode({_HOME}.survey(limit))"
AIMED_SURFACE = f"() => {_HOME}.aimedSurface()"
NOTE_ROOT = f"function () {{ {_HOME}?.noteRoot(this); }}"
OPEN_ROOT = """function () {
  const define = (owner, name, value) => Object.defineProperty(owner, name, {value, configurable: true});
  define(this.host, "shadowRoot", this);
  for (const slot of this.querySelectorAll("slot"))
    for (const node of slot.assignedNodes()) define(node, "assignedSlot", slot);
}"""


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
  // A lazy list loads when its end comes into sight, which no event tells of.
  window.IntersectionObserver = new Proxy(IntersectionObserver, {
    construct: (type, [work, ...rest], subtype) => Reflect.construct(type, [function (...args) {
      inherited = now() + PATIENCE;
      try { return work.apply(this, args); } finally { inherited = 0; }
    }, ...rest], subtype),
  });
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

REPLACEMENT = """old => {
  const twins = [...document.getElementsByTagName(old.localName)].filter(field =>
    (old.id || old.name) && field.id === old.id && field.name === old.name && field.type === old.type);
  return twins.length === 1 ? twins[0] : null;
}"""

PLAIN_TEXT = "limit => document.documentElement.innerText.slice(0, limit)"

INSPECT = """element => {
  const near = element.closest("button, input, select, textarea, label");
  const control = near?.control ?? near, form = control?.form;
  const submits = ["submit", "image"].includes(control?.type);
  const link = element.closest("a")?.href ?? "";
  const isPassword = window[Symbol.for("agentkernel")]?.isPassword ?? (field => field.type === "password");
  const type = control && isPassword(control) ? "password" : control?.type ?? "";
  const facts = {type, name: control?.name ?? "", link, form: null};
  if (!form) return facts;
  // A field can shadow any property of its form, as one named "action" often does.
  const own = name => Reflect.get(HTMLFormElement.prototype, name, form);
  const fields = [...own("elements")];
  const button = submits ? control : fields.find(field => field.type === "submit");
  const secret = new Set(fields.filter(isPassword).map(field => field.name));
  const changesEachLoad = /csrf|xsrf|token|nonce|^__/i;
  const values = [...new FormData(form)]
    .filter(([name]) => !changesEachLoad.test(name))
    .map(([name, value]) => [name, secret.has(name) && value ? "[secret]" : value.name ?? value]);
  const method = button?.formMethod || own("method");
  const action = button?.hasAttribute("formaction") ? button.formAction : own("action");
  return {...facts, form: {method, action, values}};
}"""

SAVE = """() => {
  const stateOf = field => field.options ? [...field.options].map(option => option.selected)
    : ["checkbox", "radio"].includes(field.type) ? field.checked : field.value;
  const library = window[Symbol.for("agentkernel")], all = library?.allFields() ?? [];
  const fields = all
    .map((field, index) => ({index, name: field.name, type: field.type, state: stateOf(field)}))
    .filter(({type}) => !["file", "hidden", "submit", "button"].includes(type))
    .filter(({index}) => !library.isPassword(all[index]));
  try { return {fields, session: Object.entries(sessionStorage)}; } catch { return {fields, session: []}; }
}"""

REFILL = """saved => {
  const fields = window[Symbol.for("agentkernel")]?.allFields() ?? [];
  for (const {index, name, type, state} of saved) {
    const field = fields[index];
    if (field?.name !== name || field.type !== type) continue;
    const changes = field.options ? [...field.options].map((option, i) => [option, "selected", !!state[i]])
      : [[field, typeof state === "boolean" ? "checked" : "value", state]];
    const needed = changes.filter(([owner, key, value]) => owner[key] !== value);
    // Through the prototype, because React ignores a value that is assigned directly.
    for (const [owner, key, value] of needed) Reflect.set(Object.getPrototypeOf(owner), key, value, owner);
    if (needed.length)
      for (const event of ["input", "change"])
        field.dispatchEvent(new Event(event, {bubbles: true, composed: true}));
  }
}"""

FILL_SESSION = "entries => entries.forEach(([name, value]) => sessionStorage.setItem(name, value))"

DOWNLOAD_SELF = """() => Object.assign(document.createElement("a"), {href: location, download: ""}).click()"""
