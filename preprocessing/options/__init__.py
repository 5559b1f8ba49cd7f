"""Option chains and volatility surfaces, from the tables that ``reading`` finds.

``sheet`` names a file's columns. ``chains`` and ``surfaces`` make tables of them, ``quotes`` and ``days``
check those, and ``read`` picks between them. ``positions`` reads a desk's own book.
"""
