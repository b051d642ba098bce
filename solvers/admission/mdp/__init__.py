"""`mdp`: the states of the link, policy iteration on them, and playing the table that it gives."""
