"""Playing many deals: the play loop, workers, and the folder that a run resumes from."""
