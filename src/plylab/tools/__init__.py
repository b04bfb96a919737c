"""What an agent may consult during a ply."""
