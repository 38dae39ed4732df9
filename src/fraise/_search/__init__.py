"""Search on arrays in memory. No I/O, and the clock is an argument."""
