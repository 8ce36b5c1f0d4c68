"""Why a model says what it says. It is found by altering inputs, and so works for every method."""
