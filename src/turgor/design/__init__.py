"""Which plant, day and treatment each row is of, as the headings and the options state it."""
