"""From a query to a prompt: candidates, ranking, packing, rendering."""
