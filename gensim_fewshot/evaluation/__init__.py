"""Scores and plots for new words."""
