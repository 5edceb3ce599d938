"""What every layer uses: errors, settings, the clock, text and tables."""
