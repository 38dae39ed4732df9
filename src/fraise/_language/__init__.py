"""What search knows about words and dates. No I/O, and no clock."""
