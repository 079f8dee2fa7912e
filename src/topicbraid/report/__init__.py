"""Tables and figures in, one HTML file out."""

from .rendering import prepare_report, render_report

__all__ = ["prepare_report", "render_report"]
