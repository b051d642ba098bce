"""What the report says of each kind of problem."""
