"""Study files: a comparison written down, with sweeps over problems, budgets and options."""
