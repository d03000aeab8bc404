// Stored runs, from the server extension, and which of them are a notebook's.

import { URLExt } from "@jupyterlab/coreutils";
import { ServerConnection } from "@jupyterlab/services";

const MAX_RUNS = 500;
const NO_EXTENSION = "The server has no agentkernel extension. Install agentkernel where JupyterLab runs.";

export interface Run {
  id: string;
  name: string | null;
  task: string;
  parent: string | null;
  forked_at: number | null;
  status: string;
  steps: number;
  created: number;
}

export interface Tree extends Run {
  forks: Tree[];
}

export interface Listing {
  runs: Run[];
  total: number;
  problems: string[];
}

export async function listRuns(folder: string, settings: ServerConnection.ISettings): Promise<Listing> {
  // Looking must not keep an idle server from being culled.
  const query = new URLSearchParams({ path: folder, depth: "0", limit: `${MAX_RUNS}`, no_track_activity: "1" });
  const address = `${URLExt.join(settings.baseUrl, "agentkernel/api/runs")}?${query}`;
  const response = await ServerConnection.makeRequest(address, {}, settings);
  const reply = await response.json().catch(() => ({ message: NO_EXTENSION }));
  if (!response.ok) throw new Error(reply.message);
  return reply;
}

/** `runs` come newest first. So do the trees, and each one's forks are in the order of their making. */
export function trees(runs: Run[]): Tree[] {
  const byId = new Map(runs.map((run): [string, Tree] => [run.id, { ...run, forks: [] }]));
  const roots: Tree[] = [];
  for (const tree of byId.values()) {
    const parent = byId.get(tree.parent ?? "");
    if (parent) parent.forks.unshift(tree);
    else roots.push(tree);
  }
  return roots;
}

/** A run does not record its notebook, so it is known by its task or its id in a cell. */
export function belongsTo(cells: string[]): (tree: Tree) => boolean {
  const text = cells.join(" ").replace(/\s+/g, " ");
  const isNamed = (tree: Tree): boolean => text.includes(tree.id) || tree.forks.some(isNamed);
  return (tree) => text.includes(tree.task.replace(/…$/, "")) || isNamed(tree);
}

/** The variable is named after the id, because the run's own name may hold something else by now. */
export function reopening(run: Run): string {
  const id = run.id.replace(/\W/g, "");
  const name = `run_${id.slice(0, 6)}`;
  return `import agentkernel as ak\n\n${name} = ak.load("${id}")\nak.view(${name})`;
}
