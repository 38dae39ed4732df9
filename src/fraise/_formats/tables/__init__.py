"""Readers of tables: CSV, TSV, and JSON objects whose keys are like columns."""
