// Reading a notebook's cells, and adding one.

import { Notebook } from "@jupyterlab/notebook";

export const AGENT_CELL = /^\s*%%agent(\s|$)/;

export function sources(notebook: Notebook): string[] {
  return notebook.widgets.map((cell) => cell.model.sharedModel.getSource());
}

/** The new cell becomes the active one. */
export function insertCell(notebook: Notebook, index: number, source: string): void {
  notebook.model?.sharedModel.insertCell(index, { cell_type: "code", source, metadata: { trusted: true } });
  notebook.activeCellIndex = index;
  notebook.deselectAll();
  void notebook.scrollToItem(index);
  notebook.activate();
}
