"""Events and users' files, turned into the model."""
