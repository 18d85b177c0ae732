"""Finding the lines of any tool's output that matter: causes, totals, logged errors, odd lines."""
