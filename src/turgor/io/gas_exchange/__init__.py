"""Gas-exchange logs and tables, from any instrument."""
