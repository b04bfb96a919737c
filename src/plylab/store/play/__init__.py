"""What is written while experiments and visitors' games are played."""
