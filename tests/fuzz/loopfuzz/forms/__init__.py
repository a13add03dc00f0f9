"""Each module writes one family of loop nests into a program."""
