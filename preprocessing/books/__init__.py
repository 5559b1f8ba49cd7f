"""Order-book files to days of events, and events to a description of the book.

1. ``files`` finds a source's files and tells their layouts apart, and ``text`` streams their rows.
2. ``lobster``, ``databento``, ``lean`` and ``tables`` turn rows into ``events``, with the help of ``orders``
   (which follows order ids), ``snapshots`` (books of several levels) and ``quotes`` (best prices).
3. ``read`` puts them on a grid of ticks (``units``) and cuts them into ``days``.
4. ``rebuild`` gives the book at any time, and ``state`` the indicators that describe it.
"""
