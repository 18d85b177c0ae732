"""The budget-first pipeline: plan, read, recall, write once, check the citations."""
