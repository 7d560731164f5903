"""Each kind of export, as a small mapping onto attempts."""
