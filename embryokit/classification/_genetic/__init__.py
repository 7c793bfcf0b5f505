"""The networks and the genetic search of ``GAMLPClassifier``."""
