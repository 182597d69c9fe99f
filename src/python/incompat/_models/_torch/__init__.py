"""PyTorch's modules and files. Importing any module here imports torch."""
