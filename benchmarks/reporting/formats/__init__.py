"""Blocks as files and text: HTML, PDF, SVG, LaTeX and the terminal."""
