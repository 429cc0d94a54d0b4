"""The full report as one self-contained HTML page."""

import re
from base64 import b64encode
from hashlib import sha256
from itertools import cycle
from pathlib import Path

import numpy as np

from dihana_dm.errors import import_optional
from dihana_dm.evaluation.nlu_measures import find_worst_turns
from dihana_dm.evaluation.records import EvaluationData
from dihana_dm.evaluation.reports import error_analysis, formatting
from dihana_dm.evaluation.summary import Summary

_MAX_WORST_TURNS = 30
_TEMPLATE_DIRECTORY = Path(__file__).parent


def render_html(data: EvaluationData, summary: Summary) -> str:
    """Render the report.

    Args:
        data: The evaluation records.
        summary: The statistics of `data`.

    Returns:
        An HTML document with inline styles, script and charts.

    Raises:
        DihanaError: The `report` extra is not installed.
    """
    jinja2 = import_optional("jinja2", "report")
    import_optional("matplotlib", "report")
    from dihana_dm.evaluation.reports import charts

    plots = {"exact": charts.plot_exact_scores, "calibration": charts.plot_calibration}
    if summary["curve"]:
        plots |= {"curve": charts.plot_learning_curve, "unseen_share": charts.plot_unseen_share}
    answers_by_policy = {name: answers.as_given for name, answers in data.policies.items()}
    out_of_domain = data.turns["out_of_domain"]
    histograms = {
        name: charts.render_data_url(charts.plot_domain_scores, answers, out_of_domain)
        for name, answers in answers_by_policy.items()
        if out_of_domain.any() and not np.isnan(answers["domain_score"]).all()
    }
    script = (_TEMPLATE_DIRECTORY / "page.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters["format_count"] = "{:,}".format
    environment.filters["split_acts"] = re.compile(r"\((.*?)(?::Nil)?\)", re.DOTALL).findall
    page: str = environment.get_template("page.html").render(
        summary=summary,
        formatting=formatting,
        colors=dict(zip(data.policies, cycle(charts.COLORS))),
        charts={name: charts.render_data_url(plot, summary) for name, plot in plots.items()},
        histograms=histograms,
        paths=error_analysis.find_common_paths(data),
        confusions={
            name: error_analysis.find_common_confusions(data, name) for name in data.policies
        },
        error_counts={
            name: int((~answers["exact"]).sum()) for name, answers in answers_by_policy.items()
        },
        decisions=error_analysis.collect_explained_errors(data),
        corpus=data.corpus,
        worst_turns=find_worst_turns(data.parsed_turns, _MAX_WORST_TURNS),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return page
