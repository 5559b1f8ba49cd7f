"""How qdesk writes and reads its own files: whole or not at all, versioned, and with no code in them."""
