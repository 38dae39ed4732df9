"""What every layer shares: facts, answers, limits, times, settings and secrets."""
