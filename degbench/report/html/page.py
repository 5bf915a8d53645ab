"""Write the report as one self-contained HTML page."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from degbench.analysis.result import UNREPORTED_TABLES, ContrastTables
from degbench.common.versions import get_versions
from degbench.report import messages
from degbench.report.html import contrast_view, formatting, methods_text
from degbench.report.html.assets import Assets
from degbench.report.html.parts import ContrastPart, Section

# Above these counts, contrasts start collapsed, and then omit their longer tables.
MAX_EXPANDED_CONTRASTS = 6
MAX_DETAILED_CONTRASTS = 40


def write_report(
    path: Path,
    contrasts: Sequence[ContrastPart],
    failures: Sequence[tuple[str, str]],
    sections: Sequence[Section],
) -> None:
    """Write the page. Links are relative to `path`; `failures` are subjects with their causes."""
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    env = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, lstrip_blocks=True)
    env.globals.update(messages=messages, view=contrast_view, assets=Assets(path, len(contrasts)))
    env.globals.update(versions=get_versions(), failures=failures, sections=sections)
    env.globals["is_collapsed"] = len(contrasts) > MAX_EXPANDED_CONTRASTS
    env.filters.update(
        format_columns=formatting.format_columns,
        format_list=formatting.format_list,
        format_count=formatting.format_count,
        list_decisions=methods_text.list_decisions,
        list_settings=methods_text.list_settings,
        format_integer="{:,}".format,
        get_type_name=lambda block: type(block).__name__,
    )

    def render_template(name: str, **context: object) -> Markup:
        return Markup(env.get_template(name).render(context))

    # Sections embed their figures first, so that many contrasts cannot exhaust the budget.
    sections_html = render_template("sections.html")
    overviews, bodies = [], []
    for number, part in enumerate(contrasts, 1):
        tables = ContrastTables.load(part.results, skip=UNREPORTED_TABLES)
        overviews.append(contrast_view.build_overview(tables, part, f"contrast-{number}"))
        context = {"overview": overviews[-1], "is_detailed": number <= MAX_DETAILED_CONTRASTS}
        bodies.append(render_template("contrast.html", tables=tables, part=part, **context))
    page = render_template("page.html", overviews=overviews, bodies=[*bodies, sections_html])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8")
