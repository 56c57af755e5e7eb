"""Times mlv beside its peers. Run `python -m tests.bench --help` from the repository's root."""
