"""`hindsight`: the LP over a whole trace, prices on its capacity, and the bound that they give."""
