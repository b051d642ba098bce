"""DCTD3, MATD3 and MADDPG, on one TD3 core."""
