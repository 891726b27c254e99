"""Measure the papers' claims on real images, by docs/protocol.md, into data/scores/."""
