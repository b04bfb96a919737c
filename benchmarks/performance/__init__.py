"""`make bench`: one module a part, each with a `measure(bench)` that yields its figures."""
