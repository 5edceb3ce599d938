"""Classifies each interval between fixes as walking, foraging or resting."""
