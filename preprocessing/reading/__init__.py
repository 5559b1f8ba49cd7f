"""Files, as people save them, to tables. Each step has its own modules:

1. ``files`` (with ``delimited``, ``workbooks`` and ``parquet``) turns bytes into a ``grid`` of text cells.
2. ``layout`` and ``headings`` find the tables in a grid, and ``blocks`` picks one.
3. ``stamps`` (with ``dates``, ``days`` and ``zones``) reads its times, and ``numerals`` its numbers.
4. ``tables`` returns them as they are. ``prices`` (with ``fields``, ``symbols``, ``vendors`` and ``repeats``)
   makes bars of them.
5. ``stocks`` (with ``wide``) gives the bars of every stock in some files and folders.
"""
