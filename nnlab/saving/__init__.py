"""One file for a model and all that goes with it. Opening the file runs no code from it."""

from nnlab.saving.container import load, save
from nnlab.saving.pickles import upgrade

__all__ = ["load", "save", "upgrade"]
