"""What every operation runs with: its scope, the shared store, background work and billing."""
