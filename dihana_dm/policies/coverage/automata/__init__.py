"""The base of the bigram, trigram and MGGI classifiers: one weighted automaton for each class."""
