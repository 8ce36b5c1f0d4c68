"""The two papers' experiments, under their protocols and under ours."""
