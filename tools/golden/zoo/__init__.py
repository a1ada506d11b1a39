"""Small models of each kind that users bring. A model writes its files into a folder, and returns its calls."""
