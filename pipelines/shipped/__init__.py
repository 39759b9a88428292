"""Rebuilds the shipped ranker: `python -m kbqa.pipelines.shipped DATA`."""
