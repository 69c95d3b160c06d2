"""The pytest plugins. They run in the user's interpreter, so they import only the standard library and pytest."""
