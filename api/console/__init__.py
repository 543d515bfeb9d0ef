"""The web console. Like the API, it has no rule of its own: it calls the library as whoever is
signed in, and shows the answer."""
