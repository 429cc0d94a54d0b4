"""Training: task inference, replay of logged dialogs, and model fitting."""
