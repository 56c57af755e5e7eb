"""Records real Spark's answers, in the conformance corpus's format, to compare mlv against."""
