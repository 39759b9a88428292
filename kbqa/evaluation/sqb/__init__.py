"""Runs of relation detectors on SQB: training, scores, tables and plots."""
