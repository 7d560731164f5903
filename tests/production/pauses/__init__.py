"""An app for workers under test, which holds them at a chosen point so that a test can strike there."""
