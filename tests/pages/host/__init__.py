"""A host with its own user model, admin site and base template, and no login page. Running it visits the pages."""
