"""A study's outputs: tidy tables, a ranking that admits ties, figures and one HTML page."""

from fieldcast.research.study.report.files import StudyReport, write_study_report

__all__ = ["StudyReport", "write_study_report"]
