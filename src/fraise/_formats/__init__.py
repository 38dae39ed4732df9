"""Files in and out: one module for each format. Nothing here knows the store."""
