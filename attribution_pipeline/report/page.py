"""The report as one HTML page that needs no network."""

from base64 import b64encode
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from attribution_pipeline.analysis.stages import Analysis
from attribution_pipeline.report.chain_graph import channel_graph
from attribution_pipeline.report.charts import chart_data, node_names
from attribution_pipeline.report.content import Content
from attribution_pipeline.report.journey_facts import top_paths
from attribution_pipeline.report.plan_grid import plan_advice, plan_columns
from attribution_pipeline.report.rendering import render
from attribution_pipeline.report.top_channels import NO_CHANNEL, OTHER, PALETTE

_STATIC = Path(__file__).with_name("static")


def render_page(analysis: Analysis) -> str:
    return page_of(Content(analysis))


def page_of(content: Content) -> str:
    board, graph = content.board, None
    if content.has_chain:
        graph = channel_graph(content.analysis.chain, board.keys * content.converts, len(PALETTE))
    scripts = [_plotly(), _static("drawing.js", "charts.js", "page.js")]
    return render(
        "page.html",
        content=content,
        board=board,
        graph=graph,
        plan_columns=plan_columns(content.plan) if content.plan else [],
        advice=plan_advice(content.plan) if content.plan else [],
        node_names=node_names(content, graph) if graph else [],
        charts=chart_data(content, graph),
        paths=top_paths(content.evidence.paths),
        currencies=sorted({code for reading in content.evidence.readings for code in reading.currencies}),
        pinned=(OTHER, *NO_CHANNEL),
        style=_static("page.css", "tables.css", "print.css"),
        scripts=scripts,
        hashes=[b64encode(sha256(script.encode()).digest()).decode() for script in scripts],
    )


def _static(*names: str) -> str:
    return "\n".join((_STATIC / name).read_text("utf-8") for name in names)


def _plotly() -> str:
    """Read from the package's folder, since only its JavaScript is needed."""
    spec = find_spec("plotly")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("The report's charts need the plotly package.", name="plotly")
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_text("utf-8")
