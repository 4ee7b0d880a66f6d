"""What is mailed, to whom, and how it reaches the mail server. Start at `sending.py`."""
