"""Plylab's players that have no stations. They are written as a user's would be."""
