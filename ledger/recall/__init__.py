"""Reading and searching what a session may see."""
