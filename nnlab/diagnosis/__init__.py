"""Why a model does not learn: measured on one batch, and tried out in short runs on copies."""

from nnlab.diagnosis.causes import diagnose
from nnlab.diagnosis.report import Finding, Report

__all__ = ["Finding", "Report", "diagnose"]
