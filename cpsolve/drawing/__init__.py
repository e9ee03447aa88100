"""Pictures of nets and of the dominance order of their outcomes."""

lazy from cpsolve.drawing.picture import Picture, draw, render_notebook_svg

__all__ = ["Picture", "draw", "render_notebook_svg"]
