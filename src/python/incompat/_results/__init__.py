"""A report as typed results, tables and figures."""
