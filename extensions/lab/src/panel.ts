// The side panel: the runs and forks of the notebook in front, and the others in its kernel's working directory.

import { PathExt, Time, URLExt } from "@jupyterlab/coreutils";
import { INotebookTracker, NotebookActions, NotebookPanel } from "@jupyterlab/notebook";
import { ServerConnection } from "@jupyterlab/services";
import { Poll } from "@lumino/polling";
import { Widget } from "@lumino/widgets";

import { insertCell, sources } from "./cells";
import { icon } from "./icon";
import { callKernel, isPython } from "./kernel";
import { belongsTo, Listing, listRuns, reopening, Tree, trees } from "./runs";

const POLL_MS = 4000;
const STATUSES: Record<string, string> = { ready: "unfinished", gave_up: "gave up" };

function make(selector: string, ...children: (Node | string)[]): HTMLElement {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children);
  return element;
}

export class RunsPanel extends Widget {
  private readonly body = make("div.ak-runs-body");
  private readonly poll: Poll;
  /** Each kernel's working directory, as it last reported it. */
  private readonly folders = new WeakMap<NotebookPanel, string>();
  private readonly asking = new WeakSet<NotebookPanel>();

  constructor(
    private readonly notebooks: INotebookTracker,
    private readonly settings: ServerConnection.ISettings,
  ) {
    super();
    this.id = "agentkernel-runs";
    this.title.icon = icon;
    this.title.caption = "Agent runs";
    this.addClass("ak-runs");
    const href = URLExt.join(settings.baseUrl, "agentkernel/");
    const browse = Object.assign(make("a", "Browse all"), { href, target: "_blank", rel: "noopener" });
    this.node.append(make("header", make("h2", "Agent runs"), browse), this.body);

    this.poll = new Poll({ factory: () => this.refresh(), frequency: { interval: POLL_MS, backoff: false } });
    const followKernel = () => void this.followKernel();
    notebooks.currentChanged.connect(followKernel, this);
    NotebookActions.executed.connect(followKernel, this);
    notebooks.widgetAdded.connect((_, panel) => panel.sessionContext.kernelChanged.connect(followKernel, this), this);
  }

  dispose(): void {
    this.poll.dispose();
    super.dispose();
  }

  protected onAfterShow(): void {
    void this.followKernel();
  }

  /** Refresh now, and again once the kernel has said where it works. The poll never asks, so idle kernels stay idle. */
  private async followKernel(): Promise<void> {
    const refreshed = this.poll.refresh().then(() => this.poll.tick);
    const panel = this.notebooks.currentWidget;
    if (!this.isVisible || !panel || !isPython(panel) || this.asking.has(panel)) return;
    this.asking.add(panel);
    const folder = await callKernel(panel, "folder").catch(() => null); // a restart cancels it
    this.asking.delete(panel);
    if (typeof folder !== "string" || folder === this.folders.get(panel)) return;
    this.folders.set(panel, folder);
    await refreshed; // a poll that is under way ignores a second request
    void this.poll.refresh();
  }

  /** The notebook's own folder stands in for a working directory that is unknown, or outside the server's root. */
  private listing(panel: NotebookPanel): Promise<Listing> {
    const beside = () => listRuns(PathExt.dirname(panel.context.localPath), this.settings);
    const folder = this.folders.get(panel);
    return folder ? listRuns(folder, this.settings).catch(beside) : beside();
  }

  private async refresh(): Promise<void> {
    if (!this.isVisible) return;
    const current = this.notebooks.currentWidget;
    const content = await this.content().catch((error: Error) => [make("p", error.message)]);
    const fresh = make("div", ...content);
    // Unchanged rows stay, and so does the keyboard's place among them.
    if (current !== this.notebooks.currentWidget || fresh.innerHTML === this.body.innerHTML) return;
    const focused = this.body.querySelector<HTMLElement>(":focus")?.dataset.run;
    this.body.replaceChildren(...content);
    if (focused) this.body.querySelector<HTMLElement>(`[data-run="${CSS.escape(focused)}"]`)?.focus();
  }

  private async content(): Promise<HTMLElement[]> {
    const panel = this.notebooks.currentWidget;
    if (!panel) return [make("p", "Open a notebook to see its runs.")];
    const { runs, total, problems } = await this.listing(panel);
    const all = trees(runs);
    const isOwn = belongsTo(sources(panel.content));
    const [own, others] = [all.filter(isOwn), all.filter((tree) => !isOwn(tree))];
    const notes = total > runs.length ? [`These are the latest ${runs.length} of ${total} runs.`] : [];
    return [
      make("h3", panel.title.label),
      own.length ? this.list(own) : make("p", "No runs yet. Start a cell with %%agent, and say what you want."),
      ...(others.length ? [make("h3", "Others in this folder"), this.list(others)] : []),
      ...[...notes, ...problems].map((text) => make("p", text)),
    ];
  }

  private list(branches: Tree[], areForks = false): HTMLElement {
    const items = branches.map((tree) =>
      make("li", this.row(tree, areForks), ...(tree.forks.length ? [this.list(tree.forks, true)] : [])),
    );
    return make("ul", ...items);
  }

  private row(run: Tree, isFork: boolean): HTMLElement {
    const status = make("span.ak-runs-status", STATUSES[run.status] ?? run.status);
    status.dataset.status = run.status;
    const steps = `${run.steps} step${run.steps === 1 ? "" : "s"}`;
    const age = Time.formatHuman(new Date(run.created * 1000), "narrow");
    const facts = isFork ? [`from step ${run.forked_at}`] : [run.name, steps, age];
    const row = make(
      "button",
      make("span.ak-runs-title", isFork ? (run.name ?? run.id) : run.task),
      make("span.ak-runs-facts", status, make("span", facts.filter(Boolean).join(" · "))),
    );
    row.dataset.run = run.id;
    row.title = "Insert a cell that reopens this run";
    row.onclick = () => {
      const notebook = this.notebooks.currentWidget?.content;
      if (notebook) insertCell(notebook, notebook.activeCellIndex + 1, reopening(run));
    };
    return row;
  }
}
