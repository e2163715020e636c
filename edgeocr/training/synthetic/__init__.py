"""Labelled lines, pages and forms, rendered for training."""

from edgeocr.training.synthetic.pages import render_pages
from edgeocr.training.synthetic.render import Rendered, render_lines

__all__ = ["Rendered", "render_lines", "render_pages"]
