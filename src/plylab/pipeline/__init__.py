"""The pipeline, its nine stations and its memory. They are written as a user's would be."""
