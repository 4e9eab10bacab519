"""How good the optimizer's choices are, and how long they take."""
