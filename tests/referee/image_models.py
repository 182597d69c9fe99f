"""timm's and Hugging Face's image models."""

CASES = {}  # by name, a function that makes a Case
