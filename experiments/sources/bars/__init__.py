"""The usual source: a file of price bars."""
