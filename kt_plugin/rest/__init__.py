"""The REST API. `urls` is the table of routes, `resources` what each does, and docs/rest.md the manual."""
