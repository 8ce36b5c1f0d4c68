"""The papers' rules for making labels of gas exchange and water potential."""
