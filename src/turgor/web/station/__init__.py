"""What the page does, free of HTTP: taking readings into a history, learning from their labels, and exports."""
