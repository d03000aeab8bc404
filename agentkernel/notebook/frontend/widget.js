// The widget's entry: a source whose other end is widget/run_widget.py.

import { asker, restoreMessaging } from "./channel.js";
import { withDock } from "./dock.js";
import { make } from "./dom.js";
import { mount } from "./mount.js";
import { notebookDocument } from "./notebook_document.js";

function connect(model) {
  const listeners = new Set();
  const ask = asker(model, (news) => listeners.forEach((listener) => listener(news)));
  return {
    hello: () => ask("hello"),
    view: (run, start, stop) => ask("view", { run, start, stop }),
    detail: (run, index) => ask("detail", { run, index }),
    frame: (run, index, output) => ask("frame", { run, index, output }),
    panel: (run, title) => ask("panel", { run, title }),
    comparison: (run, other) => ask("comparison", { run, other }),
    act: (run, verb, details) => ask("act", { run, verb, details }),
    review: (run, cells) => ask("review", { run, cells }),
    decide: (run, key, decision) => ask("decide", { run, key, decision }),
    undoProposal: (run, key) => ask("undo_proposal", { run, key }),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

/** The saved copy follows the widget: its sections, and in JupyterLab the figures between them. */
function hideSavedCopy(marker) {
  const [live, saved] = [`.ak-live-${marker}`, `.ak-saved-${marker}`];
  const later = `.jp-OutputArea-child:has(${live}) ~ .jp-OutputArea-child`;
  const hidden = `${saved}, ${later}:has(${saved}), ${later}:has(.jp-RenderedImage, .jp-RenderedPlotly):has(~ * ${saved})`;
  return make("style", {}, `${hidden} { display: none !important; }`);
}

function drawRun(model, element) {
  // With no kernel behind the model there is no answer, and the saved copy stays on show.
  const source = connect(model);
  const greeting = restoreMessaging(model).then(source.hello);
  const mounted = greeting.then(async ({ marker, ...first }) => {
    const unmount = await mount(element, { ...source, ...first, document: notebookDocument(element, model) });
    const classes = ["ak-live", `ak-live-${marker}`];
    const hiding = element.appendChild(hideSavedCopy(marker));
    element.classList.add(...classes);
    return () => {
      unmount();
      hiding.remove();
      element.classList.remove(...classes);
    };
  });
  const erase = () => void mounted.then((unmount) => unmount());
  // After a restart no button would work, and the saved copy says how to reopen the run.
  model.on("comm_live_update", erase);
  return erase;
}

export default () => {
  const { watch, render } = withDock(drawRun, (ask) => ask("is_needed"), { stays: true });
  return { initialize: ({ model }) => void restoreMessaging(model).then(() => watch(model)), render };
};
