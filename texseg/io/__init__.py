"""Files in, SVG out."""
