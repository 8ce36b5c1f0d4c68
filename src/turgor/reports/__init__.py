"""Results in, one HTML file out. It works offline and computes no metric."""

from turgor.reports.comparison import write_comparison
from turgor.reports.reproduction import write_reproduction
from turgor.reports.run import write_explanation, write_run

__all__ = ["write_comparison", "write_explanation", "write_reproduction", "write_run"]
