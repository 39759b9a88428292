"""The Zooming Network (Yan et al. 2018), which labels long spans of long documents, and its BiLSTM-CRF baseline."""

from kbqa.datasets.labelled_spans import LabelledText, Span, read_labelled
from kbqa.text.zooming.labeller import Labeller

__all__ = ["LabelledText", "Labeller", "Span", "read_labelled"]
