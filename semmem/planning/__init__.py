"""Choosing settings: what a deployment needs, and what each quantization gives up."""
