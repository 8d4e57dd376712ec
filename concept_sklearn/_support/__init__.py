"""Small tools with no knowledge of graphs, data or models."""
