"""A run as the JSON of its EvalRunResult."""

import json

from harnest.domain.evals.reports.report import Report


def as_json(report: Report) -> str:
    return (
        json.dumps(report.result.model_dump(mode="json"), indent=2, sort_keys=True, ensure_ascii=False) + "\n"
    )
