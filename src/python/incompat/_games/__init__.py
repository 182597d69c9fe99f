"""Each kind of input as a game for the core: a tensor, a frame, text, or several inputs."""
