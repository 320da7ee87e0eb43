"""Dixon studies with known answers, for training, tests and the demo."""
