"""`qdesk act`."""
