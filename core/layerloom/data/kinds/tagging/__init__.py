"""Sentences with a tag for each word, from CoNLL and CoNLL-U files."""
