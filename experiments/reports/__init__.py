"""Self-contained HTML pages: of a run, or of any evaluation."""
