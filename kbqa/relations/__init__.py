"""Relation detectors."""
