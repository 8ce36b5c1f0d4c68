"""The two papers' experiments, under their protocols and under ours. `result.py` describes what comes out."""
