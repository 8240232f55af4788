"""A model's report as HTML."""

from __future__ import annotations

from html import escape

from autoens.core.insights import Insights
from autoens.core.run import Summary
from autoens.table.schema import Schema
from autoens.table.target import Target


def render(summary: Summary, insights: Insights, target: Target, schema: Schema, compact: bool) -> str:
    return f"<p>{escape(f'{summary.name}: {summary.metric} {summary.score:.4g}')}</p>"
