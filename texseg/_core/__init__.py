"""Private: what the methods share. Nothing here is promised to stay."""
