"""How good an ensemble is, how sure, and why: all from held-out predictions, with no further learner fitted."""
