"""What each model library does its own way."""
