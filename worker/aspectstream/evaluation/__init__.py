"""Scores a model and a strategy on labelled reviews."""
