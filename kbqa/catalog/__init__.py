"""The SQL catalog of a workspace: names, schema, models, runs and feedback."""

from kbqa.catalog.catalog import Catalog, Feedback, Run

__all__ = ["Catalog", "Feedback", "Run"]
