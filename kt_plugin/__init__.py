"""Knowledge tracing for Django: mastery, explained predictions and carelessness flags."""
