"""Output for print: figures one column wide, and the report as a PDF that needs no TeX."""
