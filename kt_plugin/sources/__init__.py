"""Each source translates what it reads into the calls of `services`."""
