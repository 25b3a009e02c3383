"""Why a model does not learn: measurements suggest causes, and short runs on copies prove one."""

from nnlab.diagnosis.causes import diagnose
from nnlab.diagnosis.report import Finding, Report

__all__ = ["Finding", "Report", "diagnose"]
