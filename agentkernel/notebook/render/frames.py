"""Shows charts and scripted HTML in isolated frames, which reach neither the notebook's page nor the network.

A frame carries its chart's library, taken from the Python package, so that it draws offline.
"""

import gzip
import json
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agentkernel.core.run import Run, journal_of
from agentkernel.notebook.render import assets, markup
from agentkernel.world.kernel.interactive import Chart, chart_of, page_of, script_element

FRAME_CLASS = "ak-frame"
WIDGET = "application/vnd.jupyter.widget-view+json"

_LIBRARY_FILES = {
    "plotly": ["package_data/plotly.min.js"],
    "bokeh": [f"server/static/js/bokeh{part}.min.js" for part in ("", "-gl", "-widgets", "-tables")],
}
_DRAW = {
    "plotly": 'Plotly.newPlot("chart", {...spec, config: {responsive: true, ...spec.config}})',
    "vega": 'vegaEmbed("#chart", spec, {actions: {source: false, compiled: false, editor: false}})',
}
_HEIGHT = re.compile(r'"height": ?(\d{2,4})\b')
_USUAL_HEIGHTS = {"plotly": 450, "vega": 300, "bokeh": 600, "": 400}
_MARGINS = {"vega": 120}  # a Vega chart's height leaves out its axes and title
_ADDRESS = re.compile(r'"(url|href)":|https?:|(?<!"bdata)": "\s*[/\\]', re.IGNORECASE)
_FRAME_STYLE = """
html, body { height: 100%; }
body { display: flex; flex-direction: column; margin: 0; background: #fff; }
iframe { flex: 1; min-height: 0; border: 0; }
p { margin: 0; padding: 6px 8px; font: 13px system-ui, sans-serif; color: #222; background: #fdf0d5; }
"""


@dataclass(frozen=True)
class _Content:
    html: str
    library: str = ""


def is_interactive(bundle: Mapping[str, Any]) -> bool:
    return not markup.picture(bundle) and bool(page_of(bundle) or chart_of(bundle))


def stand_in(bundle: Mapping[str, Any]) -> str:
    """What shows where no frame can, as in a notebook that is not trusted."""
    html = None if chart_of(bundle) or _is_bokeh(page_of(bundle)) else bundle.get("text/html")
    words = str(bundle.get("text/plain", ""))
    shown = markup.sanitised(html) if isinstance(html, str) else markup.note(words)
    return f'<div class="ak-stand-in">{shown}</div>'


def native(bundle: Mapping[str, Any], run: Run) -> dict[str, Any]:
    """The forms of an output that the notebook's own renderers may be given, which draw in its page.

    So a run that was confined or made elsewhere has none, nor has a chart that could load from an address.
    """
    journal = journal_of(run)
    if not journal.trusted or journal.record.trial or journal.record.settings.get("sandbox"):
        return {}
    if chart := chart_of(bundle):
        is_needed = chart.library == "plotly" or not _packed("vega")
        return {_native_mime(chart): chart.spec} if is_needed and not _has_address(chart) else {}
    if WIDGET in bundle and journal.home is not None:  # a reopened run's widgets ended with their kernel
        return {WIDGET: bundle[WIDGET]}
    is_formula = isinstance(bundle.get("text/latex"), str) and "text/html" not in bundle
    return {"text/latex": bundle["text/latex"]} if is_formula and not markup.picture(bundle) else {}


def needs_native(bundle: Mapping[str, Any], run: Run) -> bool:
    """Whether only the notebook's own renderer can draw this chart offline."""
    chart = chart_of(bundle)
    return bool(chart and not _packed(chart.library) and native(bundle, run))


class Frames:
    """Makes the frames of one cell or page. Only the first that needs a library stores it."""

    def __init__(self) -> None:
        self._stored: set[tuple[str, bool]] = set()

    def html(self, bundle: Mapping[str, Any], may_be_passed_over: bool = False) -> str:
        """A frame, or nothing for a chart whose library is not to be had.

        A front end may pass over a frame for a native form, so other frames cannot rely on its library.
        """
        if (content := _content(bundle)) is None:
            return ""
        data = {"html": content.html, "library": content.library}
        if content.library and (key := (content.library, may_be_passed_over)) not in self._stored:
            self._stored.add(key)
            data["packed"] = _packed(content.library)
        document = (
            f"<!doctype html><meta charset='utf-8'><style>{_FRAME_STYLE}</style>"
            "<p hidden><span></span><button>Allow</button></p>"
            f"<script type='application/json' id='output'>{_as_script(data)}</script>"
            f"{script_element(assets.script('frame.js'))}"
        )
        return (
            f'<iframe class="{FRAME_CLASS}" title="Interactive output" width="100%" frameborder="0" '
            f'height="{_height(content)}" sandbox="allow-scripts allow-downloads" '
            f'srcdoc="{markup.text(document)}"></iframe>'
        )

    def output(self, bundle: Mapping[str, Any], run: Run, classes: str = "") -> dict[str, Any]:
        """The MIME bundle for a notebook's cell, or nothing if the step's own HTML shows all there is."""
        forms = native(bundle, run)
        # JupyterLab would prefer the HTML to its own Vega renderer.
        if is_interactive(bundle) and WIDGET not in forms and not needs_native(bundle, run):
            frame = self.html(bundle, may_be_passed_over=bool(forms))
            hiding = "<style>.ak-frame + .ak-stand-in { display: none; }</style>"
            classes = f"ak-interactive {classes} tex2jax_ignore mathjax_ignore"
            forms["text/html"] = f'<div class="{classes}">{frame}{stand_in(bundle)}{hiding}</div>'
        return forms and {**forms, "text/plain": str(bundle.get("text/plain", ""))}


def _content(bundle: Mapping[str, Any]) -> _Content | None:
    chart, page = chart_of(bundle), page_of(bundle)
    if chart and _packed(chart.library):
        script = f"const spec = {_as_script(chart.spec)}; {_DRAW[chart.library]}"
        errors = ".catch((error) => (document.body.textContent = error))"
        return _Content(
            f'<div id="chart" style="width: 100%"></div><script>{script}{errors}</script>', chart.library
        )
    return _Content(page, "bokeh" if _is_bokeh(page) and _packed("bokeh") else "") if page else None


def _is_bokeh(page: str) -> bool:
    return "root.Bokeh.embed.embed_items_notebook" in page


def _height(content: _Content) -> int:
    """A guess, for where no script can fit the frame to its content."""
    named = _HEIGHT.search(content.html) if content.library else None
    return (int(named[1]) if named else _USUAL_HEIGHTS[content.library]) + _MARGINS.get(content.library, 20)


def _as_script(data: object) -> str:
    return json.dumps(data, default=str).replace("<", "\\u003c")


def _native_mime(chart: Chart) -> str:
    """JupyterLab knows Vega and Vega-Lite only up to version 5, which draws nearly all of 6."""
    return re.sub(r"\.v[6-9][+.]json$", ".v5+json", chart.mime)


def _has_address(chart: Chart) -> bool:
    spec = {key: value for key, value in chart.spec.items() if key != "$schema"}
    return bool(_ADDRESS.search(json.dumps(spec, default=str)))


def _packed(library: str) -> str:
    """A library's script element, compressed, or nothing if its package is not installed."""
    found = find_spec("vl_convert" if library == "vega" else library)
    return _pack(library, Path(found.origin).parent) if found and found.origin else ""


@cache
def _pack(library: str, package: Path) -> str:
    try:
        if library == "vega":
            source = import_module("vl_convert").javascript_bundle()
        else:
            source = ";\n".join((package / name).read_text("utf-8") for name in _LIBRARY_FILES[library])
    except (AttributeError, ImportError, OSError):  # a version that keeps it elsewhere
        return ""
    return b64encode(gzip.compress(script_element(source).encode(), 6, mtime=0)).decode()
