"""The tagging service: each catalog's tagger and its suggestions."""
