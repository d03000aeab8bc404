// The buttons that steer a run, and the box to talk to the team.

import { button, make } from "./dom.js";

const PROMPTS = {
  decision: "A message, or a reason for Deny",
  answer: "Answer the team",
  done: "Ask a follow-up",
};

export class Controls {
  constructor(act) {
    this.box = make("textarea", {
      rows: 1,
      onkeydown: (event) => {
        if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
        event.preventDefault();
        say();
      },
    });
    const withText = async (verb) => {
      const text = this.box.value;
      if ((await act(verb, { text })) && this.box.value === text) this.box.value = "";
    };
    const say = () => this.box.value.trim() && withText("say");
    this.buttons = {
      approve: button("Approve", () => act("approve")),
      deny: button("Deny", () => withText("deny")),
      run: button("Run", () => act("run")),
      step: button("Step", () => act("step")),
      pause: button("Pause", () => act("pause")),
      extend: button("10 more rounds", () => act("extend")),
      manual: button("Write the replies yourself", () => act("switch", { live: false })),
      live: button("", () => act("switch", { live: true })),
      release: button("End cell", () => act("release"), { title: "Leave the run as it is, and free the kernel" }),
    };
    for (const name of ["approve", "run", "extend", "manual"]) this.buttons[name].classList.add("ak-primary");
    this.talk = make("div.ak-talk", {}, this.box, button("Send", say));
    this.row = make("div.ak-row", { tabIndex: -1 }, ...Object.values(this.buttons), this.talk);
    this.line = make("code");
    this.python = make("div.ak-python", { hidden: true }, make("span", {}, "In Python"), this.line);
    this.element = make("div.ak-controls", {}, this.row, this.python);
  }

  update(view, { working, pausing, holding, python }) {
    const left = !working && view.left_recording;
    const canGo = !working && !left && ["ready", "failed"].includes(view.status);
    const decides = !working && view.waits_for === "decision";
    const offered = {
      approve: decides,
      deny: decides,
      run: canGo,
      step: canGo,
      pause: working,
      extend: !working && view.status === "gave_up" && view.goes_on,
      manual: left,
      live: left?.live,
      release: !working && holding,
    };
    const focused = document.activeElement;
    for (const [name, element] of Object.entries(this.buttons)) element.hidden = !offered[name];
    // The keyboard stays here when its button goes. It never lands on Approve, where a stray key would decide.
    if (focused?.hidden && this.row.contains(focused)) this.row.focus({ preventScroll: true });
    this.buttons.pause.textContent = pausing ? "Pausing…" : "Pause";
    this.buttons.live.textContent = `Ask a live model (${left?.live})`;
    this.box.placeholder = PROMPTS[view.waits_for ?? view.status] ?? `Tell the ${view.who} something`;
    this.box.ariaLabel = `Message to the ${view.who}`;
    this.talk.hidden = Boolean(left) || (["done", "gave_up"].includes(view.status) && !view.goes_on);
    this.row.hidden = [...this.row.children].every((child) => child.hidden);
    this.element.hidden = this.row.hidden && !python;
    this.python.hidden = !python;
    if (this.line.textContent !== python) this.line.textContent = python ?? "";
  }
}
