import { LabIcon } from "@jupyterlab/ui-components";

/** A run, with a fork. It is parsed as XML, so it needs its namespace. */
export const icon = new LabIcon({
  name: "agentkernel-lab:runs",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="16">
    <g class="jp-icon3" fill="none" stroke="#616161" stroke-width="2" stroke-linecap="round">
      <circle cx="7" cy="4.5" r="2.5"/><circle cx="7" cy="19.5" r="2.5"/><circle cx="18" cy="19.5" r="2.5"/>
      <path d="M7 7v10M7 8c0 6 11 2 11 9"/>
    </g>
  </svg>`,
});
