"""The HTML report. It reads saved figures and never imports `degbench.report.figures`."""
