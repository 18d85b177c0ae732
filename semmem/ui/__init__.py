"""`semmem ui`: a local page on a store. Its routes serve that page, and are not an interface."""
