"""Labelled lines, pages and forms, rendered for training."""

from edgeocr.training.synthetic.materials import Rendered
from edgeocr.training.synthetic.pages import render_pages
from edgeocr.training.synthetic.render import render_lines

__all__ = ["Rendered", "render_lines", "render_pages"]
