// "Fix with agent" under a cell's error.

import { Cell, CodeCell } from "@jupyterlab/cells";
import { INotebookTracker, Notebook, NotebookActions, NotebookPanel } from "@jupyterlab/notebook";
import { PanelLayout, Widget } from "@lumino/widgets";

import { AGENT_CELL, insertCell, sources } from "./cells";
import { icon } from "./icon";
import { callKernel, isPython } from "./kernel";

const LOADS = /^\s*%(re)?load_ext\s+agentkernel\b/m;
const NO_BUGS = ["KeyboardInterrupt", "Interrupted"];
const MAX_CHARACTERS = 300;

/** The cell whose error each notebook's kernel still has, and will show to the team. */
const lastFailed = new WeakMap<Notebook, Cell>();

export function offerFixes(notebooks: INotebookTracker): void {
  NotebookActions.executed.connect((_, { notebook, cell, success, error }) => {
    if (!success && error) lastFailed.set(notebook, cell); // cells that were only cancelled have no error
  });
  notebooks.forEach(follow);
  notebooks.widgetAdded.connect((_, panel) => follow(panel));
}

function follow(panel: NotebookPanel): void {
  const followed = new WeakSet<Cell>();
  const followCells = () => {
    for (const cell of panel.content.widgets) {
      if (cell instanceof CodeCell && !followed.has(cell)) void offerFix(panel, cell);
      followed.add(cell);
    }
  };
  panel.content.modelContentChanged.connect(followCells);
  void panel.context.ready.then(followCells);
  const forget = () => lastFailed.delete(panel.content);
  panel.sessionContext.kernelChanged.connect(forget);
  panel.sessionContext.statusChanged.connect((_, status) => status.endsWith("restarting") && forget());
}

async function offerFix(panel: NotebookPanel, cell: CodeCell): Promise<void> {
  await cell.ready; // a cell that is out of sight has no layout yet
  if (cell.isDisposed) return;
  let row: Widget | undefined;
  const update = () => {
    const wanted = isPython(panel) && errorOf(cell) && !AGENT_CELL.test(cell.model.sharedModel.getSource());
    if (wanted && !row) {
      (cell.layout as PanelLayout).addWidget((row = fixRow(panel, cell)));
    } else if (!wanted) {
      row?.dispose();
      row = undefined;
    }
  };
  cell.model.outputs.changed.connect(update, cell);
  update();
}

function fixRow(panel: NotebookPanel, cell: CodeCell): Widget {
  const row = new Widget();
  row.addClass("ak-fix");
  const start = button(async () => {
    start.disabled = true;
    try {
      const download = await callKernel(panel, "pending_download");
      if (download && !(await allowsDownload(row.node, String(download)))) return;
      if (!cell.isDisposed && errorOf(cell)) await fix(panel, cell);
    } finally {
      start.disabled = false;
    }
  }, icon.element({ tag: "span" }), "Fix with agent");
  row.node.append(start);
  return row;
}

function allowsDownload(row: HTMLElement, description: string): Promise<boolean> {
  return new Promise((resolve) => {
    const question = Object.assign(document.createElement("p"), { role: "alert", textContent: description });
    const choice = (label: string, isAllowed: boolean) =>
      button(() => {
        question.remove();
        resolve(isAllowed);
      }, label);
    question.append(choice("Download and fix", true), choice("Cancel", false));
    row.append(question);
  });
}

/** The second click of a double click does nothing. */
function button(action: () => unknown, ...content: (Node | string)[]): HTMLButtonElement {
  const onclick = (event: MouseEvent) => void (event.detail > 1 || action());
  const element = Object.assign(document.createElement("button"), { type: "button", onclick });
  element.append(...content);
  element.dataset.lmSuppressShortcuts = "true"; // else Enter would edit the cell
  return element;
}

function errorOf(cell: CodeCell): string | undefined {
  const { outputs } = cell.model;
  for (let index = outputs.length - 1; index >= 0; index--) {
    if (outputs.get(index).type !== "error") continue;
    const { ename, evalue } = outputs.get(index).toJSON();
    if (NO_BUGS.includes(String(ename))) return undefined;
    return `${ename}: ${evalue}`.split("\n")[0].slice(0, MAX_CHARACTERS);
  }
}

async function fix(panel: NotebookPanel, cell: CodeCell): Promise<void> {
  const notebook = panel.content;
  const kernel = panel.sessionContext.session?.kernel;
  const isFresh = lastFailed.get(notebook) === cell;
  const source = cell.model.sharedModel.getSource();
  const task = isFresh
    ? `Fix the error in the cell that failed: ${errorOf(cell)}`
    : `Fix this code, which failed with ${errorOf(cell)}\n\n\`\`\`python\n${source}\n\`\`\``;
  let index = notebook.widgets.indexOf(cell) + 1;
  if (!sources(notebook).some((each) => LOADS.test(each))) insertCell(notebook, index++, "%load_ext agentkernel");
  const request = `%%agent\n${task}`;
  const existing = sources(notebook).slice(index, index + 2).indexOf(request); // from an earlier click
  if (existing < 0) insertCell(notebook, index, request);
  else notebook.activeCellIndex = index + existing;
  notebook.deselectAll();
  kernel?.requestExecute({ code: "%load_ext agentkernel", silent: true, stop_on_error: false });
  // An older error may have come with a downloaded notebook, so the person reads that task before it runs.
  if (isFresh) await NotebookActions.run(notebook, panel.sessionContext);
}
