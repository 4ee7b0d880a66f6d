"""The HTML pages, and the code that puts them on disk. Start at `whole_report.py`."""
