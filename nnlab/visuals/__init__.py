"""Arrays as coloured tables, plots in one style, and explorers. Nothing heavy loads until it is drawn."""

from nnlab.visuals import explorers
from nnlab.visuals.arrays import show
from nnlab.visuals.figures import figure
from nnlab.visuals.palette import BLUE, COLORS, GREEN, GREY, ORANGE, PINK, RED, SKY
from nnlab.visuals.plots import groups, images, plot_history, points, regions
from nnlab.visuals.tables import Table, table

__all__ = [
    "BLUE",
    "COLORS",
    "GREEN",
    "GREY",
    "ORANGE",
    "PINK",
    "RED",
    "SKY",
    "Table",
    "explorers",
    "figure",
    "groups",
    "images",
    "plot_history",
    "points",
    "regions",
    "show",
    "table",
]
