// The buttons that steer a run, and the box to talk to the team.

import { button, make } from "./dom.js";
import { MessageBox } from "./message_box.js";

const PROMPTS = {
  decision: "A message, or a reason for Deny",
  answer: "Answer the team",
  done: "Ask a follow-up",
};

export class Controls {
  /** `run` has id, act(verb, details), which promises whether it went well, and open(id). */
  constructor(run) {
    const { act } = run;
    this.id = run.id;
    this.box = new MessageBox(run.id, { onenter: () => send(), onchange: () => this.view && this.draw() });
    const withText = async (verb, details) => {
      const text = this.box.take();
      this.isStepping = verb === "step";
      if (!(await act(verb, { ...details, text }))) this.box.putBack(text);
    };
    const say = (pause) => this.box.text && withText("say", { pause });
    const send = () => say(this.isPaused);
    this.buttons = {
      approve: button("Approve", () => withText("approve")),
      deny: button("Deny", () => withText("deny")),
      run: button("Run", () => withText("run")),
      step: button("Step", () => withText("step")),
      pause: button("Pause", () => act("pause")),
      extend: button("10 more rounds", () => withText("extend")),
      manual: button("Write the replies yourself", () => act("switch", { live: false })),
      live: button("", () => act("switch", { live: true })),
      holder: button("", () => run.open(this.state.holding.id)),
      release: button("End cell", () => act("release"), { title: "Leave the run as it is, and free the kernel" }),
    };
    for (const name of ["run", "extend", "manual"]) this.buttons[name].classList.add("ak-primary");
    this.sendAndPause = button("Send and pause", () => say(true));
    this.talk = make("div.ak-talk", {}, this.box.element, button("Send", send), this.sendAndPause);
    this.row = make("div.ak-row", { tabIndex: -1 }, ...Object.values(this.buttons), this.talk);
    this.holding = make("p.ak-note.ak-holding");
    this.line = make("code");
    this.python = make("div.ak-python", { hidden: true }, make("span", {}, "In Python"), this.line);
    this.element = make("div.ak-controls", {}, this.holding, this.row, this.python);
  }

  /** Whether the run stays where it is until Run or Step is pressed. A message does not change that. */
  get isPaused() {
    const { working, pausing } = this.state;
    return working ? Boolean(pausing || this.isStepping) : this.view.status === "ready";
  }

  update(view, state) {
    this.view = view;
    this.state = state;
    this.draw();
  }

  draw() {
    const { view, buttons } = this;
    const { working, pausing, holding, python } = this.state;
    const left = !working && view.left_recording;
    const canGo = !working && !left && !view.read_only && ["ready", "failed"].includes(view.status);
    const decides = !working && view.waits_for === "decision";
    const heldByOther = !working && holding && holding.id !== this.id;
    const offered = {
      approve: decides,
      deny: decides,
      run: canGo,
      step: canGo,
      pause: working,
      extend: !working && view.status === "gave_up" && view.goes_on,
      manual: left,
      live: left?.live,
      holder: heldByOther,
      release: !working && holding,
    };
    const focused = document.activeElement;
    for (const [name, element] of Object.entries(buttons)) element.hidden = !offered[name];
    this.sendAndPause.hidden = this.isPaused || !this.box.text;
    // The keyboard stays here when its button goes. It never lands on Approve, where a stray key would decide.
    if (focused?.hidden && this.row.contains(focused)) this.row.focus({ preventScroll: true });
    buttons.approve.classList.toggle("ak-danger", view.is_risky);
    buttons.deny.classList.toggle("ak-primary", view.is_risky);
    buttons.pause.textContent = pausing ? "Pausing…" : "Pause";
    buttons.live.textContent = `Ask a live model (${left?.live})`;
    buttons.holder.textContent = `Open ${holding?.name}`;
    this.holding.hidden = !offered.release;
    this.holding.textContent = heldByOther
      ? `The cell is still running, because ${holding.name} is unfinished. Go on with that, or end the cell.`
      : "The cell keeps running, and later cells wait, until this run ends or you end the cell.";
    this.box.element.placeholder = PROMPTS[view.waits_for ?? view.status] ?? `Tell the ${view.who} something`;
    this.box.element.ariaLabel = `Message to the ${view.who}`;
    const hasEnded = ["done", "gave_up"].includes(view.status) && !view.goes_on;
    const ignoresMessages = Boolean(left) || view.read_only || hasEnded;
    this.talk.hidden = ignoresMessages && !this.box.text;
    this.row.hidden = [...this.row.children].every((child) => child.hidden);
    this.element.hidden = this.row.hidden && !python;
    this.python.hidden = !python;
    if (this.line.textContent !== python) this.line.textContent = python ?? "";
  }
}
