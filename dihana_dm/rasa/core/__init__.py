"""The dialog state, and the prediction of the next action from rules and stories."""
