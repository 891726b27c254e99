"""The two papers' claims, from real images to verdicts, by docs/protocol.md.

`measure_*` turn images into the tables of data/scores/, which `python -m replication.claims DATA`
rewrites. `judge_*` turn those into `findings`, and `report` shows them in the claims notebook.
"""
