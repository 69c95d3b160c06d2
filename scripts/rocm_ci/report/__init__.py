"""Results for people: text, Markdown and annotations."""
