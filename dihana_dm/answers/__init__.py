"""Construction and completion of system answers, and the rules that judge them."""
