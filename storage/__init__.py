"""What every package builds on: checked settings, and files that are whole, versioned and free of code."""
