"""A run as one HTML page that needs nothing else."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath

from layerloom.analysis.analyse import analyse
from layerloom.analysis.places import every_place
from layerloom.figures.kinds import Figure, Table
from layerloom.figures.layout import INK, MUTED_INK, RULE
from layerloom.figures.pages import escaped, to_html
from layerloom.layers.blocks import BlockUse
from layerloom.project.document import Project
from layerloom.results.diagram import diagram
from layerloom.results.history_charts import PARTS, Look, history_chart
from layerloom.results.methods import methods
from layerloom.results.stored import Results
from layerloom.results.summary import answer
from layerloom.results.wording import format_setting, headline
from layerloom.runs.curves import Curves
from layerloom.runs.folder import Report, Run
from layerloom.runtime.base.errors import counted

_STYLE = f"""
body {{ font: 14px/1.5 system-ui, sans-serif; color: {INK}; background: white; max-width: 1000px;
  margin: 32px auto; padding: 0 16px; }}
h2 {{ border-bottom: 1px solid {RULE}; margin-top: 32px; }}
h3 {{ font-size: 14px; margin: 8px 0 0; }}
section {{ display: flex; flex-wrap: wrap; gap: 16px 32px; }}
figure {{ margin: 0; max-width: 100%; max-height: 640px; overflow: auto; }}
figure p {{ color: {MUTED_INK}; margin: 0; }}
svg {{ max-width: 100%; height: auto; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ text-align: left; padding: 3px 16px 3px 0; border-bottom: 1px solid {RULE}; }}
td img {{ height: 48px; image-rendering: pixelated; display: block; }}
"""


def report_page(
    run: Run,
    report: Report,
    results: Results | None,
    figures: Iterable[Figure],
    notes: Iterable[str],
) -> str:
    project, curves = run.project(), Curves(run.records())
    charts = (history_chart(name, curves, curves.epoch or 1, Look()) for name in PARTS)
    # The message of a run that failed may name paths and cells.
    outcome = answer(report, results) if report.metrics else [headline(report.replace(message=""))]
    remarks = [project.description, " ".join(outcome), *notes]
    sections = {
        "Diagnosis": [f"<p>{escaped(str(each))}</p>" for each in report.findings],
        "Methods": [f"<p>{escaped(methods(run, results))}</p>"],
        "Network": _network(project),
        "Results": map(to_html, figures),
        "Curves": [to_html(chart) for chart in charts if chart],
        "Data and recipe": map(to_html, [_data(project), _recipe(project, report)]),
        "Versions": [to_html(_versions(report))],
    }
    bodies = {heading: "\n".join(parts) for heading, parts in sections.items()}
    title = escaped(f"{project.title}, {run.folder.name}")
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>",
            *(f"<p>{escaped(each)}</p>" for each in remarks if each),
            *(f"<h2>{name}</h2><section>{body}</section>" for name, body in bodies.items() if body),
            "</body></html>\n",
        ]
    )


def _network(project: Project) -> Iterator[str]:
    analysis = analyse(project)
    size = counted(analysis.parameters, "parameter")
    key = "Each node ends with the shape that it gives, and its number of parameters."
    yield f"<div>{diagram(analysis, project.title)}<p>{size}. {key}</p></div>"
    uses = (place.step for place in every_place(analysis) if isinstance(place.step.layer, BlockUse))
    for title, step in {step.layer.title: step for step in reversed(list(uses))}.items():
        yield f"<div><h3>Inside {escaped(title)}</h3>{diagram(step.repeats[0], title)}</div>"


def _data(project: Project) -> Table:
    schema, rows = project.data_schema, []
    if project.data:
        origin = project.data.origin.model_dump(exclude={"kind"})
        # The page is made to be passed on, so it leaves out where the file is kept.
        source = PurePath(origin["path"]).name if "path" in origin else origin.get("name")
        rows.append(["Source", source or ", ".join(f"{k} {v}" for k, v in origin.items())])
    rows += [[f"{each.role.capitalize()} {each.name}", each.describe()] for each in schema.fields]
    rows += [[f"{part.capitalize()} samples", f"{count:,}"] for part, count in schema.samples]
    return Table("Data", "", ["", ""], rows)


def _recipe(project: Project, report: Report) -> Table:
    recipe = project.recipe
    rows = [
        [each.label, format_setting(getattr(recipe, n))] for n, each in recipe.described().items()
    ]
    rows += [[f"Rate from epoch {e:.3g}", f"{rate:g}"] for e, rate in report.rate_changes]
    if report.continues:
        rows.append(["Continues", report.continues])
    return Table("Recipe", "", ["", ""], rows)


def _versions(report: Report) -> Table:
    facts = {
        **report.versions,
        **dict(report.plan),
        "started": f"{report.started:%Y-%m-%d %H:%M %z}",
    }
    return Table("", "", ["", ""], [[name, str(value)] for name, value in facts.items()])
