"""The Python and Octave clients, against a real daemon."""
