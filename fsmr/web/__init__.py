"""The build report as one HTML page."""
