"""Hugging Face text models, with their own tokenizers."""

CASES = {}  # by name, a function that makes a Case
