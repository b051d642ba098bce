"""Mathematical programming: relaxations in Pyomo, solved by HiGHS."""
