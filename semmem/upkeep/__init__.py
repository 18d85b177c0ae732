"""Changes to stored facts: closing outdated ones, decay, erasure and consolidation."""
