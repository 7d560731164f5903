"""Measures the product, with each baseline measured in the same run. Every table is printed as Markdown."""
