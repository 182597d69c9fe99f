"""What other libraries bring: their attributions, their metrics, and the hubs' models."""
