"""The HTML pages, and the code that writes them to disk. Start at `all_pages.py`."""
