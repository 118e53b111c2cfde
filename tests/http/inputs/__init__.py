"""Models as they come in: forms, files and templates."""
