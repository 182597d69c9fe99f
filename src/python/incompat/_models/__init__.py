"""Each kind of model behind one interface: a function, an estimator, an ONNX file or a PyTorch module."""
