"""Labelled lines of text, rendered for training."""

from edgeocr.training.synthetic.render import Rendered, render_lines

__all__ = ["Rendered", "render_lines"]
