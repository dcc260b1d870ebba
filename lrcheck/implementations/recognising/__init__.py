"""Which of those calls gives a cost, a gradient, a prediction or a step of training."""
