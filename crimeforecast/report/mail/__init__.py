"""Decides what is mailed to whom, writes it, and hands it to the mail server. Start at `sending.py`."""
